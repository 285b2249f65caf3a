// Package direct is the engine that speaks to a pooled provider itself, doing
// around each call what Terraform would do.
package direct

import (
	"context"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/pool"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Engine implements runner.Engine.
type Engine struct{ pool *pool.Pool }

// New returns an engine that uses the pool's providers.
func New(providers *pool.Pool) *Engine { return &Engine{providers} }

// Validate implements runner.Engine.
func (e *Engine) Validate(ctx context.Context, provider *runner.Provider) (runner.Diagnostics, error) {
	return e.pool.Validate(ctx, provider)
}

// Retire implements runner.Engine.
func (e *Engine) Retire(provider *runner.Provider) { e.pool.Retire(provider) }

// Plan implements runner.Engine.
func (e *Engine) Plan(ctx context.Context, request runner.Request) (*runner.Plan, error) {
	o, err := e.begin(ctx, request)
	if err != nil {
		return nil, err
	}
	plan, err := o.plan(ctx)
	if err != nil {
		o.session.Close()
	}
	return plan, err
}

// Import implements runner.Engine.
func (e *Engine) Import(ctx context.Context, request runner.Request, id string) (*tfstate.Instance, error) {
	found, err := e.Find(ctx, request, runner.Locator{ID: id})
	if found == nil && err == nil {
		err = runner.Failure("Cannot import a non-existent resource", "the provider found nothing with this id")
	}
	return found, err
}

// Find implements runner.Engine.
func (e *Engine) Find(ctx context.Context, request runner.Request, at runner.Locator) (*tfstate.Instance, error) {
	o, err := e.begin(ctx, request)
	if err != nil {
		return nil, runner.Unanswered{Err: err}
	}
	defer o.session.Close()
	return o.find(ctx, at)
}

// Read implements runner.Engine.
func (e *Engine) Read(ctx context.Context, request runner.Request) (*tfstate.Instance, error) {
	o, err := e.begin(ctx, request)
	if err != nil {
		return nil, err
	}
	defer o.session.Close()
	return o.readData(ctx)
}

// operation is one request, with its way to the provider.
type operation struct {
	runner.Request
	session *pool.Session
}

func (e *Engine) begin(ctx context.Context, request runner.Request) (operation, error) {
	session, err := e.pool.Open(ctx, pool.UseFor(request, ""))
	return operation{request, session}, err
}
