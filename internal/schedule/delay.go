package schedule

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	firstRetry   = 200 * time.Millisecond
	longestRetry = 2 * time.Minute
)

// Retry returns the wait after so many failures in a row. The first are short,
// and widely jittered, so that operations which collided do not collide again.
func Retry(failures int) time.Duration {
	return wait.Jitter(min(firstRetry<<min(max(failures-1, 0), 20), longestRetry), 1)
}

// Check returns the wait until the next drift check.
func Check(interval time.Duration) time.Duration { return wait.Jitter(interval, 0.1) }

// CheckWith is Check for one of a batch, all of which come at the same times. Each batch has its own.
func CheckWith(batch string, interval time.Duration, now time.Time) time.Duration {
	sum := sha256.Sum256([]byte(batch))
	left := interval - time.Duration((uint64(now.UnixNano())+binary.BigEndian.Uint64(sum[:])>>1)%uint64(interval))
	if left < interval/10 {
		left += interval
	}
	return left
}
