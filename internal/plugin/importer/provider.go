package importer

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/crdgen"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/direct"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Provider is a provider at the version that wrote the state.
type Provider struct {
	// Source is the full address.
	Source, Version string
	Kinds           map[tfschema.TypeName]string
	Schema          func(tfschema.TypeName) (*tfschema.Resource, error)
	// Check and Foresee are as on a direct.Engine. They are given no request.Provider.
	Check   func(context.Context, runner.Request) error
	Foresee func(context.Context, runner.Request) (before, after cty.Value, err error)

	// crashed says that it has crashed in a plan, as some do without their settings. It is then asked for no more.
	crashed bool
}

// Running returns the Provider that an engine runs.
func Running(engine *direct.Engine, provider *runner.Provider) *Provider {
	p, kinds := provider.Package, map[tfschema.TypeName]string{}
	for t, names := range crdgen.NamesOf(p.Types) {
		kinds[t] = names.Kind
	}
	return &Provider{
		Source: p.Source.String(), Version: p.Version.String(), Kinds: kinds, Schema: p.Resource,
		Check: func(ctx context.Context, request runner.Request) error {
			request.Provider = provider
			return engine.Check(ctx, request)
		},
		Foresee: func(ctx context.Context, request runner.Request) (cty.Value, cty.Value, error) {
			request.Provider = provider
			return engine.Foresee(ctx, request)
		},
	}
}

// verdict is what the provider says of some arguments.
type verdict struct {
	objections []string
	// planned says that there is a plan for the resource as it is, and changes are the paths that it would change.
	planned bool
	changes []document.Path
}

// compare is negative if v is the better.
func (v verdict) compare(other verdict) int {
	cost := func(v verdict) int {
		if !v.planned {
			return math.MaxInt
		}
		return len(v.changes)
	}
	return cmp.Or(cmp.Compare(len(v.objections), len(other.objections)), cmp.Compare(cost(v), cost(other)))
}

func (v verdict) isPerfect() bool { return v.planned && len(v.changes) == 0 }

// judge has the provider check some arguments, and with plan, plan them if it accepts them.
func (it *item) judge(ctx context.Context, arguments document.Object, plan bool) (v verdict, err error) {
	config, err := it.schema.DecodePartial(arguments)
	if err != nil {
		return v, err
	}
	err = it.provider.Check(ctx, runner.Request{Resource: it.schema, Config: config})
	if _, unanswered := errors.AsType[runner.Unanswered](err); unanswered {
		return v, err
	}
	if refusals, refused := errors.AsType[runner.Diagnostics](err); refused {
		return verdict{objections: refusals.Texts()}, nil
	}
	if err != nil || !plan {
		return v, err
	}
	before, after, planned := it.foresee(ctx, arguments, it.instance)
	for _, difference := range document.Diff(before, after) {
		if it.written == nil || !it.written.Ignores(difference.Path) {
			v.changes = append(v.changes, difference.Path)
		}
	}
	v.planned = planned
	return v, ctx.Err()
}

// foresee plans some arguments for an instance, or with nil for a new resource.
func (it *item) foresee(ctx context.Context, arguments document.Object, instance *tfstate.Instance) (before, after document.Object, planned bool) {
	config, err := it.schema.DecodePartial(arguments)
	if err != nil || it.provider.crashed {
		return nil, nil, false
	}
	prior, value, err := it.provider.Foresee(ctx, runner.Request{Resource: it.schema, Config: config, State: instance})
	if _, it.provider.crashed = errors.AsType[runner.Unanswered](err); err != nil {
		return nil, nil, false
	}
	return it.schema.Encode(prior), it.schema.Encode(value), true
}
