package direct

import (
	"context"
	"encoding/json"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/lota-operator/lota/internal/runner"
)

// These are what the plugin asks of a provider. None of them changes anything.

// Check has the provider validate a request's Config. What it has against that is a runner.Diagnostics.
func (e *Engine) Check(ctx context.Context, request runner.Request) error {
	o, err := e.begin(ctx, request)
	if err != nil {
		return err
	}
	defer o.session.Close()
	return o.validate(ctx)
}

// Foresee returns a request's State as the provider takes it, and the value that it plans for that. It does not read the resource first.
func (e *Engine) Foresee(ctx context.Context, request runner.Request) (before, after cty.Value, err error) {
	o, err := e.begin(ctx, request)
	if err != nil {
		return before, after, err
	}
	defer o.session.Close()
	prior, err := o.load(ctx)
	if err != nil {
		return before, after, err
	}
	planned, err := o.planStep(ctx, prior, o.Config)
	return prior.value, planned.planned.value, err
}

// List returns the identity of each resource of the request's type, up to a limit.
func (e *Engine) List(ctx context.Context, request runner.Request, limit int) ([]json.RawMessage, error) {
	o, err := e.begin(ctx, request)
	if err != nil {
		return nil, err
	}
	defer o.session.Close()
	events, err := o.session.List(ctx, o.Resource.Name, limit)
	if err != nil {
		return nil, err
	}
	shape := o.session.Identities[o.Resource.Name].Type
	identities := make([]json.RawMessage, len(events))
	for i, event := range events {
		identity, err := decode(event.GetIdentity().GetIdentityData(), shape)
		if err == nil {
			identities[i], err = ctyjson.Marshal(identity, shape)
		}
		if err != nil {
			return nil, err
		}
	}
	return identities, nil
}
