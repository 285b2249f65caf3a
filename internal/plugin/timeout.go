package plugin

import (
	"context"
	"fmt"
	"time"
)

// withTimeout ends ctx after --timeout. It sets no deadline, because the Kubernetes client
// gives up just ahead of one, with an error about its rate limiter that would hide the cause.
func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("--timeout of %s has passed", timeout)) })
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}
