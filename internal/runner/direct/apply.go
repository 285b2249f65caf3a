package direct

import (
	"context"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/tfplugin"
	"github.com/lota-operator/lota/internal/tfstate"
)

// savedPlan is the first call of an apply, ready to be made.
type savedPlan struct {
	operation
	action    runner.Action
	refreshed *tfstate.Instance
	// step is the whole plan, or the delete that begins a replacement.
	step step
}

// Discard implements runner.Saved.
func (p *savedPlan) Discard() { p.session.Close() }

// Apply implements runner.Saved.
func (p *savedPlan) Apply(ctx context.Context) (runner.Result, error) {
	tally := NewTally(p.Request, p.session, p.action, p.refreshed)
	err := p.apply(ctx, p.step, tally)
	if err == nil && p.action == runner.Replace {
		var create step
		if create, err = p.planStep(ctx, p.nothing(), p.Config); err == nil {
			err = p.apply(ctx, create, tally)
		}
	}
	return tally.Result(), err
}

func (o operation) apply(ctx context.Context, s step, tally *Tally) error {
	e := o.encoder()
	request := &tfplugin.ApplyResourceChange_Request{
		TypeName: o.Resource.Name, PriorState: e.encode(s.prior), PlannedState: e.encode(s.planned.value), Config: e.encode(s.config),
		PlannedPrivate: s.planned.private, PlannedIdentity: s.planned.identity, ProviderMeta: o.meta(),
	}
	if e.err != nil {
		return e.err
	}
	return tally.Add(o.session.Apply(ctx, request))
}
