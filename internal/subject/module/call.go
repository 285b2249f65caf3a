package module

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/subject"
	"github.com/lota-operator/lota/internal/tfmodule"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// call implements subject.Subject. It is a module's files, its variables and its providers.
type call struct {
	driver
	about     subject.Call
	variables inputs.Call
	// tree is nil if a deletion has only the state to go by.
	tree   *install.Tree
	source v1alpha1.ModuleSource
}

func (c call) Call() subject.Call { return c.about }

func (c call) IsCurrent() bool {
	return c.served.IsCurrent(c.env.Catalog.Module(c.env.Object.Provider()), c.env.Object.Key()) && c.env.AreCurrent(c.about.Providers...)
}

func (c call) TypeOf(instance *tfstate.Instance) *subject.Type {
	return c.typeIn(func(p subject.Provider) bool { return p.Binding.Serves(instance) }, instance.Of.Name)
}

// typeIn returns a resource type of the first provider that fits, or nil.
func (c call) typeIn(fits func(subject.Provider) bool, name string) *subject.Type {
	for _, p := range c.about.Providers {
		if schema, err := p.Package.Resource(tfschema.TypeName{Mode: tfschema.Managed, Name: name}); err == nil && fits(p) {
			return &subject.Type{Env: c.env, Provider: p, Schema: schema}
		}
	}
	return nil
}

func (c call) needOf(b state.Binding) *tfmodule.Provider {
	if c.tree == nil {
		return nil
	}
	return catalog.NeedOf(c.tree, b)
}

func (c call) request(goal runner.Goal, record state.Record) runner.ModuleRequest {
	request := runner.ModuleRequest{
		Name: state.SecretName(record.Object), Tree: c.tree, Goal: goal, Inputs: c.variables.Inputs, SecretInputs: c.variables.Secret,
		State: record.Instances(), Files: record.Extras.Files, Data: record.Extras.Data, Unmarked: record.Module.Unmarked,
		Warnings: c.env.Warnings, Log: c.env.Log, Secrets: c.env.Redactor,
		Locates: func(name string) bool {
			return slices.ContainsFunc(c.about.Providers, func(p subject.Provider) bool { return p.Loaded.Spec.ExpectIDs[name] != "" })
		},
	}
	for _, p := range c.about.Providers {
		provider := runner.ModuleProvider{Provider: p.Provider, Name: p.Binding.Name, Source: p.Binding.Source}
		if need := c.needOf(p.Binding); need != nil {
			provider.Types = need.Types
		}
		request.Providers = append(request.Providers, provider)
	}
	return request
}

func (c call) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return c.env.WithDeadline(ctx, c.variables.Inputs["timeouts"])
}

func (c call) askEngine(ctx context.Context, request runner.ModuleRequest, doing string) (_ *runner.ModulePlan, err error) {
	ctx, cancel := c.withDeadline(ctx)
	defer cancel()
	if request.CLI, err = c.Installer.CLI(ctx); err != nil {
		return nil, err
	}
	plan, err := c.served.Engine.PlanModule(ctx, request)
	if _, bad := errors.AsType[runner.BadInput](err); bad {
		return nil, problem.Invalid("%v", err)
	} else if past, is := errors.AsType[runner.PastLimit](err); is {
		return nil, problem.New(v1alpha1.ReasonInvalidSpec, "%v, so nothing is changed", past).
			Advise("Correct the variable that makes it so large, or spread the resources over several objects. It is not tried again until something changes.")
	} else if err != nil {
		return nil, subject.PlanFailed(ctx, doing, err)
	}
	return plan, nil
}

func (c call) Import(ctx context.Context, ids map[string]string, record state.Record) (tfstate.Instances, subject.Amend, error) {
	request := c.request(runner.Converge, record)
	request.Imports, request.Locates = ids, nil
	named := func(at ledger.Address, _ *tfstate.Instance) bool { return ids[at.Resource] != "" && at.OldCopy == "" }
	maps.DeleteFunc(request.State, named)
	plan, err := c.askEngine(ctx, request, "Importing")
	if failed := problem.In(err); failed != nil && failed.Reason == v1alpha1.ReasonPlanFailed {
		return nil, nil, failed.Advise(importAdvice)
	} else if err != nil {
		return nil, nil, err
	}
	plan.Discard()
	found := maps.Clone(plan.Refreshed)
	maps.DeleteFunc(found, func(at ledger.Address, instance *tfstate.Instance) bool { return !named(at, instance) })
	return found, func(record state.Record) state.Record {
		record.Module.Unmarked = plan.Unmarked
		return c.noteRead(record)
	}, nil
}

// noteRead notes the providers that have read the resources. A deletion must not go by a version that still waits, so the rest of the call stays.
func (c call) noteRead(record state.Record) state.Record {
	if record.Module.Digest == "" && c.tree != nil {
		return c.noteApplied(record)
	}
	record.Module.Providers = nil
	for _, p := range c.about.Providers {
		record.Module.Providers = append(record.Module.Providers, p.Binding)
	}
	return record
}

// noteApplied notes what the resources are being made from, which is what will destroy them.
func (c call) noteApplied(record state.Record) state.Record {
	if m := &record.Module; c.tree != nil {
		m.Source, m.Digest, m.SecretInputs = c.source, c.tree.Digest, c.variables.SecretTexts()
		record.Extras.Inputs = document.Marshal(c.variables.Stored(c.tree.Module))
	}
	record.Provider = c.about.Of
	return c.noteRead(record)
}

// outputsOf returns outputs as the ledger keeps them. One that is unknown stays as the last apply left it.
func (c call) outputsOf(outputs runner.Outputs, before state.Record) (*tfstate.Instance, subject.Amend) {
	values := map[string]tfstate.Output{}
	maps.Copy(values, outputs.Values)
	var last map[string]tfstate.Output
	if before.State() != nil {
		last, _ = tfstate.ReadOutputs(before.State().Attributes) // OutputsInstance has made them
	}
	for _, name := range outputs.Unknown {
		if delete(values, name); last[name].Value != nil {
			values[name] = last[name]
		}
	}
	return tfstate.OutputsInstance(values), func(record state.Record) state.Record {
		// As echoes they are hidden whole, while their plain parts may still show elsewhere.
		record.Module.Outputs, record.EchoPaths = c.tree.OutputNames(), inputs.PathTexts(pathsOf(outputs.Secret), record.EchoPaths...)
		return c.noteApplied(record)
	}
}

func pathsOf(names []string) (paths []document.Path) {
	for _, name := range names {
		paths = append(paths, document.Path{}.Key(name))
	}
	return paths
}
