package workspace

import (
	"cmp"
	"context"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/direct"
	"github.com/lota-operator/lota/internal/tfstate"
)

// savedPlan is a workspace with a plan file in it.
type savedPlan struct {
	*workspace
	judged *runner.Plan
}

// planAndApply are the arguments of a run that needs no saved plan.
var planAndApply = []string{"apply", "-json", "-lock=false", "-backup=-", "-auto-approve"}

// Apply implements runner.Saved.
func (p *savedPlan) Apply(ctx context.Context) (runner.Result, error) {
	r := p.run(ctx, "apply", "-json", "-lock=false", "-backup=-", planFile)
	return p.resultOfApply(ctx, r, p.judged.Action, p.judged.Refreshed)
}

// resultOfApply takes the outcome from what the relay saw: a CLI that fails may
// have been killed or have had no room to write, so its state file proves nothing.
func (w *workspace) resultOfApply(ctx context.Context, r *run, action runner.Action, before *tfstate.Instance) (runner.Result, error) {
	tally := direct.NewTally(w.Request, w.session, action, before)
	var failure error
	for _, change := range r.Changes {
		failure = cmp.Or(tally.Add(change), failure)
	}
	result := tally.Result()
	switch {
	case failure != nil:
		return result, failure
	case result.Outcome != runner.Done:
		return result, cmp.Or(context.Cause(ctx), r.explainNoChange())
	case r.err != nil:
		w.Warnings.Add(runner.Diagnostics{{Summary: "The CLI failed, but the provider had made the change, and it is saved", Detail: r.explain().Error()}})
		return result, nil //nolint:nilerr // the change is made, and only the CLI's bookkeeping failed
	}
	// The CLI's own state also has its marks of what is sensitive.
	if state, err := w.readState(); err == nil && (state == nil) == (result.State == nil) {
		result.State = state
	}
	return result, nil
}
