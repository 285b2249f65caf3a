// Package resource is the subject of an object of a provider's kind: one resource, or one data source.
package resource

import (
	"context"
	"errors"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/subject"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Define returns an object's kind as a LotaProvider serves it. That is nil if it does
// not exist. Source is that of the provider which the kind was generated from.
func Define(env subject.Env, p *catalog.Provider, source string) subject.Definition {
	d := subject.Definition{Env: env, ReadOnly: env.Type.Mode == tfschema.Data, Words: wordsFor(env)}
	d.Schema, d.Refusal = env.Catalog.AdmitResource(env.Object, p, env.Type, source)
	if d.Driver = (driver{env, p, d.Schema}); p == nil {
		return d
	}
	d.Terms, d.Rules = catalog.TermsOfProvider(p.LotaProvider), p.Rules
	if !p.HasSettings() {
		d.NotReady = catalog.NotReady(state.Binding{Provider: env.Object.Provider()}, "is not Ready ("+p.Trouble+")")
	} else if known := p.ConnectionOf(env.Object.Namespace); known != nil {
		env.Redactor.Add(known.Secrets...)
	}
	return d
}

func wordsFor(env subject.Env) subject.Words {
	o := env.Object
	words := subject.Words{
		Ready: "The resource matches the spec.", Adopt: o.Key().PatchCommand("importID", `"THE-ID"`),
		ImportAdvice: "Check the id, whose form is in the provider's docs.",
	}
	if !o.Terminating() {
		words.ImportAdvice += " To let LOTA create the resource instead, remove importID or importIDFrom from spec.lifecycle."
	}
	if env.Type.Mode == tfschema.Data {
		words.Ready = "The data source has been read."
	} else if o.Observes() {
		words.Ready = "The resource is observed, and matches the spec."
	}
	return words
}

type driver struct {
	env      subject.Env
	provider *catalog.Provider
	schema   *tfschema.Resource
}

// Accepts implements subject.Driver. It refuses a downgrade that the provider could not follow, or that would drop a value.
func (d driver) Accepts(record state.Record) error {
	o, instance := d.env.Object, record.Instance(ledger.Current)
	if record.Provider != o.Provider() && record.Occupied() && !record.BelongsTo(o.UID, object.Lineage(o)) {
		return problem.New(v1alpha1.ReasonConflict, "An earlier object of this name left a state record that belongs to %s", record.Provider).
			Advise("Make the object anew with that provider, or under another name. To give up the old resource instead, " +
				"delete this object, and have an administrator forget its record with kubectl lota records.")
	}
	if instance == nil || d.schema == nil {
		return nil
	}
	current, tooNew := d.provider.Package.Version, instance.SchemaVersion > d.schema.Version
	if written, err := install.ParseVersion(record.Version); err == nil && written.GreaterThan(current) {
		document.Leaves(subject.Attributes(d.schema, instance), nil, func(at document.Path, _ document.Value) {
			_, err := d.schema.Locate(at)
			tooNew = tooNew || err != nil
		})
	}
	if !tooNew {
		return nil
	}
	return problem.New(v1alpha1.ReasonStateTooNew, "Version %s of the provider wrote this state, and %s cannot read all of it; it is left untouched", record.Version, current).
		Advise("Set spec.version of %s to %s or later.", o.Provider(), record.Version)
}

// Describe implements subject.Driver.
func (d driver) Describe(next v1alpha1.ObjectStatus, record *state.Record, _ bool) v1alpha1.ObjectStatus {
	if record != nil {
		next.ID = status.View{Mask: record.Mask(d.schema.Block), Redactor: d.env.Redactor}.ID(record.State().ID())
	}
	return next
}

// Bind implements subject.Driver.
func (d driver) Bind(ctx context.Context, _ ledger.Goal, in *inputs.Inputs, record state.Record) (subject.Subject, error) {
	o, pkg := d.env.Object, d.provider.Package
	call := subject.Call{Of: o.Provider(), Revision: pkg.Version.String(), Source: pkg.Source.String(), Version: pkg.Version.String()}
	if in != nil {
		call.Arguments = d.schema.Encode(in.Config)
		call.Digest = record.Digest(inputs.WithoutWriteOnly(d.schema, call.Arguments))
	}
	provider, err := d.env.Connect(ctx, state.Binding{Provider: o.Provider()}, d.provider, record)
	if call.Unreachable = err; err == nil {
		call.Providers, call.Settings = []subject.Provider{provider}, provider.Place
	}
	r := resource{subject.Type{Env: d.env, Provider: provider, Schema: d.schema}, call, in}
	if d.schema.Mode == tfschema.Data {
		return dataSource{r}, nil
	}
	if id := o.Spec.Lifecycle.ImportID; o.Imports() {
		if from := o.Spec.Lifecycle.ImportIDFrom; from != nil {
			id = string(document.Marshal(from))
		}
		r.call.Imports = map[string]string{ledger.Current.Resource: id}
	}
	return r, nil
}

// resource implements subject.Subject. Its inputs are nil in a deletion that cannot read them.
type resource struct {
	subject.Type
	call subject.Call
	in   *inputs.Inputs
}

func (r resource) Call() subject.Call                     { return r.call }
func (r resource) TypeOf(*tfstate.Instance) *subject.Type { return &r.Type }
func (r resource) IsCurrent() bool                        { return r.Env.AreCurrent(r.Provider) }

func (r resource) engine() runner.Engine { return r.Provider.Loaded.Engine }

// request returns a request about one of a record's instances, or with nil about a new one.
func (r resource) request(goal runner.Goal, instance *tfstate.Instance, record state.Record) runner.Request {
	request := r.Request(goal, instance)
	if r.in == nil || goal == runner.Destroy {
		return request
	}
	// It is routine if nothing has changed on LOTA's side since the resource was last found as it should be.
	unchanged := goal == runner.Refresh || goal == runner.Converge && record.Matches(r.call.Digest)
	request.Config, request.Routine = r.in.Config, instance != nil && unchanged && record.Version == r.call.Version
	for _, location := range r.in.IgnoreChanges {
		request.IgnoreChanges = append(request.IgnoreChanges, location.Wire)
	}
	return request
}

func (r resource) withDeadline(ctx context.Context, record state.Record) (context.Context, context.CancelFunc) {
	if r.Schema.Fields["timeouts"] == nil {
		return r.Env.WithDeadline(ctx)
	}
	return r.Env.WithDeadline(ctx, subject.Attributes(r.Schema, record.State())["timeouts"], r.call.Arguments["timeouts"])
}

func (r resource) Import(ctx context.Context, ids map[string]string, record state.Record) (tfstate.Instances, subject.Amend, error) {
	ctx, cancel := r.withDeadline(ctx, record)
	defer cancel()
	id := ids[ledger.Current.Resource]
	instance, err := r.engine().Import(ctx, r.Request(runner.Converge, nil), id)
	if err == nil {
		return tfstate.Instances{ledger.Current: instance}, nil, nil
	}
	failed := subject.PlanFailed(ctx, "Importing", err)
	if ctx.Err() != nil {
		return nil, nil, failed
	}
	// The id is to blame only if the provider refuses it, or finds nothing by it.
	_, err = r.Find(ctx, runner.Locator{ID: id})
	if _, refused := errors.AsType[runner.Unimportable](err); refused || err == nil {
		return nil, nil, failed.Advise("%s", wordsFor(r.Env).ImportAdvice)
	}
	return nil, nil, failed.Advise("The provider failed to reach or to read the resource, and its own words say why. " + problem.AdviceRetry)
}
