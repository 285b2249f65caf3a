package report

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/lota-operator/lota/internal/problem"
)

// The outcomes of a run that need no status.
var (
	ErrGone = errors.New("the object is gone")
	// ErrNotNow is for what is another shard's, or waits for something brief. A restart must change no status.
	ErrNotNow = errors.New("there is nothing to report yet")
)

const (
	// AdviceRetry is for a failure that may pass by itself.
	AdviceRetry = "This is retried; fix the cause if it persists."
	// QuietRetries is how often in a row a request to the API server may fail before a status says so.
	// One failed request says nothing about an object, and would make all that depend on it wait.
	QuietRetries = 5
	// MostNamed is how many things a message lists.
	MostNamed = 5
	// progressDelay is how long work runs before a write is spent on saying so.
	progressDelay = 2 * time.Second
)

// AsProblem gives an error that has no reason, such as the API server's, the one that is passed.
func AsProblem(err error, reason string) *problem.Problem {
	if p, ok := errors.AsType[*problem.Problem](err); ok || err == nil {
		return p
	}
	return problem.New(reason, "%v", err).Advise(AdviceRetry)
}

// IsPlain reports whether err is an error that is no problem, such as the API server's.
func IsPlain(err error) bool {
	_, isProblem := errors.AsType[*problem.Problem](err)
	return err != nil && !isProblem
}

// NameSome lists the first of the items.
func NameSome[T fmt.Stringer](items []T) string {
	var names []string
	for _, item := range items[:min(len(items), MostNamed)] {
		names = append(names, item.String())
	}
	if len(items) > MostNamed {
		names = append(names, "and more")
	}
	return strings.Join(names, ", ")
}

// IfSlow calls show after a short while, unless cancel is called first. Cancel waits for a call that has begun.
func IfSlow(show func()) (cancel func()) {
	var once sync.Once
	timer := time.AfterFunc(progressDelay, func() { once.Do(show) })
	return func() {
		timer.Stop()
		once.Do(func() {})
	}
}
