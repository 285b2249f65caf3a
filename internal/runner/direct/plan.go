package direct

import (
	"context"

	"github.com/lota-operator/lota/internal/tfschema"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/tfplugin"
)

// step is one call's worth of change: a create, an update or a delete.
type step struct {
	// config is as the user wrote it: only a plan sees it with ignored changes undone.
	prior, config cty.Value
	planned       object
	// forcing is what the provider says cannot change in place.
	forcing []*tfplugin.AttributePath
}

func (o operation) plan(ctx context.Context) (*runner.Plan, error) {
	if o.Goal == runner.Converge || o.Goal == runner.Recreate {
		if err := o.validate(ctx); err != nil {
			return nil, err
		}
	}
	prior, err := o.load(ctx)
	if err != nil {
		return nil, err
	}
	if prior, err = o.refresh(ctx, prior); err != nil {
		return nil, err
	}
	refreshed, err := o.store(prior, o.State.Tainted())
	if err != nil {
		return nil, err
	}
	saved := &savedPlan{operation: o, refreshed: refreshed}
	plan := &runner.Plan{Action: runner.NoOp, Refreshed: refreshed, Saved: saved}
	switch {
	case o.Goal == runner.Refresh, o.Goal == runner.Destroy && refreshed == nil:
	case o.Goal == runner.Destroy:
		plan.Action = runner.Delete
		saved.step, err = o.planDelete(ctx, prior)
	case refreshed == nil:
		plan.Action, plan.After = runner.Create, o.Config
		if saved.step, err = o.planStep(ctx, o.nothing(), o.Config); o.Preview {
			plan.After = saved.step.planned.value
		}
	default:
		saved.step, err = o.planChange(ctx, prior, plan)
	}
	if err != nil {
		return nil, err
	}
	if saved.action = plan.Action; plan.Action.Creates() {
		plan.Identity = o.session.Identities[o.Resource.Name].From(o.Config)
	}
	return plan, nil
}

func (o operation) validate(ctx context.Context) error {
	e := o.encoder()
	if o.Resource.Mode == tfschema.Data {
		return o.ask(ctx, e, "ValidateDataResourceConfig",
			&tfplugin.ValidateDataResourceConfig_Request{TypeName: o.Resource.Name, Config: e.encode(o.Config)}, &tfplugin.ValidateDataResourceConfig_Response{})
	}
	return o.ask(ctx, e, "ValidateResourceConfig",
		&tfplugin.ValidateResourceConfig_Request{TypeName: o.Resource.Name, Config: e.encode(o.Config), ClientCapabilities: tfplugin.Capabilities},
		&tfplugin.ValidateResourceConfig_Response{})
}

// planChange fills in the plan for a resource that exists, and returns its first step.
func (o operation) planChange(ctx context.Context, prior object, plan *runner.Plan) (step, error) {
	fresh := o.nothing()
	if !o.State.Tainted() {
		update, err := o.planStep(ctx, prior, ignoreChanges(prior.value, o.Config, o.IgnoreChanges))
		if err != nil {
			return step{}, err
		}
		if plan.ReplacePaths, err = o.replacePaths(update); err != nil {
			return step{}, err
		}
		if len(plan.ReplacePaths) == 0 && o.Goal != runner.Recreate {
			if !same(prior.value, update.planned.value) {
				plan.Action, plan.After = runner.Update, update.planned.value
			}
			return update, nil
		}
		fresh.private = update.planned.private
	}
	// This plan is only for show. The create is planned anew, once the old resource is gone.
	create, err := o.planStep(ctx, fresh, o.Config)
	plan.Action, plan.After = runner.Replace, create.planned.value
	// The plugin SDK keeps timeouts in the private data, so this is how a raised one applies to the delete.
	prior.private = create.planned.private
	return o.deletion(prior), err
}

func (o operation) deletion(prior object) step {
	none := o.nothing().value
	return step{prior: prior.value, config: none, planned: object{value: none, private: prior.private, identity: prior.identity}}
}

func (o operation) planDelete(ctx context.Context, prior object) (step, error) {
	deletion := o.deletion(prior)
	if !o.session.Capabilities.GetPlanDestroy() {
		return deletion, nil
	}
	planned, err := o.askForPlan(ctx, prior, deletion.config, deletion.config)
	deletion.planned.private = planned.GetPlannedPrivate()
	return deletion, err
}

// planStep plans a create or an update, and holds the provider to the rules.
func (o operation) planStep(ctx context.Context, prior object, config cty.Value) (step, error) {
	block := o.Resource.Block
	answer, err := o.askForPlan(ctx, prior, propose(block, prior.value, config), config)
	if err != nil {
		return step{}, err
	}
	planned, err := decode(answer.GetPlannedState(), block.Type)
	if err != nil {
		return step{}, err
	}
	const invalid = "The provider produced an invalid plan"
	if planned.IsNull() || !planned.IsKnown() {
		return step{}, runner.Failure(invalid, "it is empty")
	}
	if err := o.blame(invalid+", which holds a write-only value", keptWriteOnly(block, planned)); err != nil {
		return step{}, err
	}
	if answer.GetLegacyTypeSystem() {
		// The old SDK departs from the configuration as it likes, in ignored places too.
		planned = ignoreChanges(prior.value, planned, o.IgnoreChanges)
	} else if err := o.blame(invalid+", which departs from the configuration", unfaithful(block, prior.value, config, planned)); err != nil {
		return step{}, err
	}
	return step{
		prior: prior.value, config: o.Config, forcing: answer.GetRequiresReplace(),
		planned: object{value: planned, private: answer.GetPlannedPrivate(), identity: answer.GetPlannedIdentity()},
	}, nil
}

func (o operation) askForPlan(ctx context.Context, prior object, proposed, config cty.Value) (*tfplugin.PlanResourceChange_Response, error) {
	e := o.encoder()
	var answer tfplugin.PlanResourceChange_Response
	return &answer, o.ask(ctx, e, "PlanResourceChange", &tfplugin.PlanResourceChange_Request{
		TypeName: o.Resource.Name, PriorState: e.encode(prior.value), ProposedNewState: e.encode(proposed), Config: e.encode(config),
		PriorPrivate: prior.private, PriorIdentity: prior.identity, ProviderMeta: o.meta(), ClientCapabilities: tfplugin.Capabilities,
	}, &answer)
}

// replacePaths keeps the paths at which something does change: providers list more.
func (o operation) replacePaths(update step) ([]cty.Path, error) {
	var paths []cty.Path
	for _, wire := range update.forcing {
		path := wire.Path()
		before, hadIt := valueAt(update.prior, path)
		after, hasIt := valueAt(update.planned.value, path)
		if !hadIt && !hasIt {
			return nil, o.blame("The provider produced an invalid plan, which replaces for a field that is not there", []cty.Path{path})
		}
		if location, _ := o.Resource.Locate(o.Resource.PathOf(path)); location.WriteOnly || !same(before, after) {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// valueAt returns null and false where there is nothing.
func valueAt(v cty.Value, path cty.Path) (cty.Value, bool) {
	found, problems := hcl.ApplyPath(v, path, nil)
	if problems.HasErrors() {
		return cty.NullVal(cty.DynamicPseudoType), false
	}
	return found, true
}
