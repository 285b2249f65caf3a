package workspace

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/pool"
	"github.com/lota-operator/lota/internal/runner/relay"
)

// heldCreate is one run of the CLI that plans and applies a new resource. The start of the CLI is most of a create's cost,
// and without a state the plan can be nothing else. The relay keeps the change from the provider until Apply is called.
type heldCreate struct {
	*workspace
	// running outlives the context of the plan, and stop ends it.
	running context.Context
	stop    context.CancelCauseFunc
	// planned is closed when the CLI asks for the change, allowed by Apply, and ended once finished is set.
	planned, allowed, ended chan struct{}
	notePlanned             func()
	finished                *run

	mu      sync.Mutex
	changes []pool.Exchange
}

// planCreate returns once the CLI has planned the resource and waits to create it.
func (w *workspace) planCreate(ctx context.Context) (*runner.Plan, error) {
	if _, err := w.prepare(); err != nil {
		return nil, err
	}
	c := &heldCreate{workspace: w, planned: make(chan struct{}), allowed: make(chan struct{}), ended: make(chan struct{})}
	c.notePlanned = sync.OnceFunc(func() { close(c.planned) })
	c.running, c.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	detach := c.stopWith(ctx)
	go func() {
		defer close(c.ended)
		c.finished = w.runCommand(c.running, relay.Command{Args: planAndApply, Watcher: c})
	}()
	select {
	case <-c.planned:
	case <-c.ended:
		detach()
		c.end()
		return nil, c.finished.explainNoChange()
	}
	if !detach() {
		c.end()
		return nil, context.Cause(ctx)
	}
	return &runner.Plan{Action: runner.Create, After: w.Config, Identity: w.plannedIdentity(), Saved: c}, nil
}

func (c *heldCreate) stopWith(ctx context.Context) (detach func() bool) {
	return context.AfterFunc(ctx, func() { c.stop(stopped{context.Cause(ctx), ctx.Err()}) })
}

// stopped keeps a context's own error beside its cause. The pool replaces a process whose call has run past a deadline.
type stopped struct{ cause, err error }

func (s stopped) Error() string   { return s.cause.Error() }
func (s stopped) Unwrap() []error { return []error{s.cause, s.err} }

func (c *heldCreate) end() {
	c.stop(nil)
	<-c.ended
}

// Before implements relay.Watcher.
func (c *heldCreate) Before(call relay.Call) error {
	c.notePlanned()
	select {
	case <-c.allowed:
		return nil
	case <-c.running.Done():
		return context.Cause(c.running)
	case <-call.Ended:
		return cmp.Or(context.Cause(c.running), errors.New("the CLI ended between its plan and the create"))
	}
}

// After implements relay.Watcher.
func (c *heldCreate) After(_ relay.Call, exchange pool.Exchange, reply func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changes = append(c.changes, exchange)
	reply()
}

// Apply implements runner.Saved.
func (c *heldCreate) Apply(ctx context.Context) (runner.Result, error) {
	defer c.stopWith(ctx)()
	if ctx.Err() == nil {
		close(c.allowed)
	}
	<-c.ended
	c.finished.Changes = c.changes
	return c.resultOfApply(ctx, c.finished, runner.Create, nil)
}

// Discard implements runner.Saved. A change that is still held never reaches the provider.
func (c *heldCreate) Discard() {
	c.end()
	c.workspace.Discard()
}
