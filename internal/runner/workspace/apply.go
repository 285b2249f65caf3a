package workspace

import (
	"cmp"
	"context"
	"errors"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/direct"
)

// savedPlan is a workspace with a plan file in it.
type savedPlan struct {
	*workspace
	judged *runner.Plan
}

// Apply implements runner.Saved. The outcome comes from what the relay saw: a CLI that
// fails may have been killed or have had no room to write, so its state file proves nothing.
func (p *savedPlan) Apply(ctx context.Context) (runner.Result, error) {
	r := p.run(ctx, "apply", "-json", "-lock=false", "-backup=-", planFile)
	tally := direct.NewTally(p.Request, p.session, p.judged.Action, p.judged.Refreshed)
	var failure error
	for _, change := range r.Changes {
		failure = cmp.Or(tally.Add(change), failure)
	}
	result := tally.Result()
	switch {
	case failure != nil:
		return result, failure
	case result.Outcome != runner.Done && r.err == nil:
		return result, errors.New("the CLI ended without making the change that it had planned")
	case result.Outcome != runner.Done:
		return result, cmp.Or(context.Cause(ctx), r.explain())
	case r.err != nil:
		p.Warnings.Add(runner.Diagnostics{{Summary: "The CLI failed, but the provider had made the change, and it is saved", Detail: r.explain().Error()}})
		return result, nil //nolint:nilerr // the change is made, and only the CLI's bookkeeping failed
	}
	// The CLI's own state also has its marks of what is sensitive.
	if state, err := p.readState(); err == nil && (state == nil) == (result.State == nil) {
		result.State = state
	}
	return result, nil
}
