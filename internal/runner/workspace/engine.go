// Package workspace is the engine that runs Terraform or OpenTofu itself, in a
// private directory for each operation, with a pooled provider relayed to it.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/direct"
	"github.com/lota-operator/lota/internal/runner/pool"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Options configure an Engine.
type Options struct {
	// Pool runs the providers. Required.
	Pool *pool.Pool
	// Dir holds the workspaces, and so secrets. Required.
	Dir string
	// Sandbox confines the CLI.
	Sandbox bool
}

// Engine implements runner.Engine and runner.ModuleEngine.
type Engine struct {
	options Options
	// warm answers the routine checks that find nothing, for which the CLI would cost far more than the provider.
	warm *direct.Engine
	// named has, for each directory that is in use, a channel that is closed when it is free again.
	named sync.Map
}

// New returns an engine.
func New(options Options) *Engine { return &Engine{options: options, warm: direct.New(options.Pool)} }

// Validate implements runner.Engine.
func (e *Engine) Validate(ctx context.Context, provider *runner.Provider) (runner.Diagnostics, error) {
	return e.options.Pool.Validate(ctx, provider)
}

// Retire implements runner.Engine.
func (e *Engine) Retire(provider *runner.Provider) { e.options.Pool.Retire(provider) }

// Import implements runner.Engine.
func (e *Engine) Import(ctx context.Context, request runner.Request, id string) (*tfstate.Instance, error) {
	w, err := e.open(ctx, request)
	if err != nil {
		return nil, err
	}
	defer w.Discard()
	if err := w.writeEmptyResource(); err != nil {
		return nil, err
	}
	// An id can be a password, and every process can read a command line. The CLI also takes shell words from this variable.
	w.spec.Env["TF_CLI_ARGS_import"] = fmt.Sprintf("-no-color -lock=false %s '%s'", w.address(), strings.ReplaceAll(id, "'", `'"'"'`))
	return w.resultOf(w.run(ctx, "import"))
}

// Find implements runner.Engine. It changes nothing, and only the CLI's English tells "not there" from an error.
func (e *Engine) Find(ctx context.Context, request runner.Request, at runner.Locator) (*tfstate.Instance, error) {
	found, err := e.warm.Find(ctx, request, at)
	return asTheCLIKeeps(request, found), err
}

// Read implements runner.Engine.
func (e *Engine) Read(ctx context.Context, request runner.Request) (*tfstate.Instance, error) {
	if request.Routine || request.Preview { // a second read by the CLI could only say the same, and some data sources issue a credential at each
		return e.warm.Read(ctx, request)
	}
	w, err := e.open(ctx, request)
	if err != nil {
		return nil, err
	}
	defer w.Discard()
	if err := w.writeResource(); err != nil {
		return nil, err
	}
	return w.resultOf(w.run(ctx, planAndApply...))
}

// resultOf returns the state that a run has written.
func (w *workspace) resultOf(r *run) (*tfstate.Instance, error) {
	if r.err != nil {
		return nil, r.explain()
	}
	state, err := w.readState()
	if errors.Is(err, os.ErrNotExist) || err == nil && state == nil {
		return nil, errors.New("the provider found nothing")
	}
	return state, err
}
