package sim

import (
	"context"
	"errors"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfstate"
)

// engine implements runner.Engine and runner.ModuleEngine. Worlds share their catalog with their clones, so it finds the world in the context.
type engine struct{}

type worldKey struct{}

func worldOf(ctx context.Context) *World { return ctx.Value(worldKey{}).(*World) }

func (engine) Validate(context.Context, *runner.Provider) (runner.Diagnostics, error) {
	return nil, nil
}
func (engine) Retire(*runner.Provider) {}

func (engine) Plan(ctx context.Context, request runner.Request) (plan *runner.Plan, err error) {
	s, schema := worldOf(ctx).serverOf(request.Provider), request.Resource
	found := s.read(schema.Name, request.State)
	plan = &runner.Plan{Action: runner.NoOp, Refreshed: found}
	if request.Goal == runner.Destroy && found != nil {
		plan.Action = runner.Delete
	} else if request.Goal == runner.Converge || request.Goal == runner.Recreate {
		wanted := schema.Encode(request.Config)
		for _, path := range request.IgnoreChanges {
			if name := path[0].(cty.GetAttrStep).Name; found != nil {
				have, _ := schema.Attributes(found.Attributes) // instance has made them
				wanted[name] = have[name]
			}
		}
		if plan, err = planOf(schema, found, wanted, request.Goal == runner.Recreate); err != nil {
			return nil, err
		}
	}
	plan.Saved = saved{s, request, plan}
	return plan, nil
}

type saved struct {
	server  server
	request runner.Request
	plan    *runner.Plan
}

func (saved) Discard() {}

func (p saved) Apply(context.Context) (runner.Result, error) {
	if p.request.Preview {
		p.server.T.Error("the plan of a preview is applied")
	}
	name, values := p.request.Resource.Name, valuesOf(p.request.Resource.Encode(p.plan.After))
	switch p.plan.Action {
	case runner.Create:
		return p.server.create(name, values)
	case runner.Update:
		return p.server.update(name, p.plan.Refreshed, values)
	}
	result, err := p.server.destroy(name, p.plan.Refreshed)
	if err != nil || p.plan.Action == runner.Delete {
		return result, err
	}
	if result, err = p.server.create(name, values); result.Outcome == runner.Refused {
		result.Outcome = runner.Partial
	}
	result.Destroyed = true
	return result, err
}

func (engine) Import(ctx context.Context, request runner.Request, id string) (*tfstate.Instance, error) {
	if found := worldOf(ctx).serverOf(request.Provider).find(request.Resource.Name, id); found != nil {
		return found.instance(), nil
	}
	return nil, errors.New("the provider found nothing")
}

func (engine) Find(ctx context.Context, request runner.Request, at runner.Locator) (*tfstate.Instance, error) {
	s := worldOf(ctx).serverOf(request.Provider)
	if s.meets(FailedLook) {
		return nil, errors.New("the server does not answer")
	}
	if found := s.find(request.Resource.Name, at.ID); found != nil && !worldOf(ctx).IDsAreLabels {
		return found.instance(), nil
	}
	return nil, nil
}

func (e engine) Read(ctx context.Context, request runner.Request) (*tfstate.Instance, error) {
	return e.Import(ctx, request, valuesOf(request.Resource.Encode(request.Config))["name"])
}
