// Package module is the subject of an object of a LotaModule's kind: one call of a Terraform module.
package module

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/subject"
)

// Installer has the CLI, and the files of modules.
type Installer interface {
	CLI(ctx context.Context) (install.CLI, error)
	CachedModule(ctx context.Context, digest string) (*install.Tree, error)
	FetchModule(ctx context.Context, source install.ModuleSource) (*install.Tree, error)
}

// Parts are what a module needs beside a subject.Env.
type Parts struct {
	Installer Installer
	// IsLoading reports whether a LotaProvider that the catalog lacks is about to be there.
	IsLoading func(context.Context, object.Key) bool
}

const importAdvice = "Check the address, and the id, whose form is in the provider's docs. To let LOTA create the resource instead, remove it from spec.lifecycle.imports."

// Define returns an object's kind as a LotaModule serves it. That is zero if it does not exist.
func Define(env subject.Env, m catalog.Serving, parts Parts) subject.Definition {
	o := env.Object
	env.Resolver.PlanReadsData = m.Version != nil && m.Version.Tree.ReadsData
	d := subject.Definition{Env: env, Driver: driver{env, parts, m}, Refusal: env.Catalog.AdmitModule(o, m.Module), Words: subject.Words{
		Ready: "The module's resources match the spec.", Adopt: o.Key().PatchCommand("imports", `{"THE-ADDRESS":"THE-ID"}`), ImportAdvice: importAdvice,
	}}
	if m.Module == nil {
		return d
	}
	d.Terms, d.Rules, d.Assumed, d.Ticket = catalog.TermsOfModule(m.LotaModule), m.Rules, m.Pin.Revision, m.Ticket
	if m.Version == nil {
		d.NotReady = notReady(env, m)
	} else if d.Refusal == nil {
		d.Schema = m.Version.Schema
		d.Revision = state.Pin{Module: o.Provider().Ref(), Named: o.Spec.ModuleRef != "", Revision: m.Version.Revision, Number: m.Version.Number}
		d.Behind = m.Revisions != nil && m.Version.Revision != m.Revisions.To
		d.AfterFailedCheck = m.Pin.Arrival == state.ArrivalCheckFailed && m.Pin.Revision != m.Version.Revision && m.Excuses != nil && !m.Excuses(o.Key().Ref())
	}
	return d
}

func notReady(env subject.Env, m catalog.Serving) error {
	switch server := (state.Binding{Provider: env.Object.Provider()}); {
	case m.Trouble == "":
		return problem.ErrNotNow
	case m.Module.Version != nil:
		return catalog.NotReady(server, "cannot serve the revision that this object is on ("+m.Trouble+")")
	default:
		return catalog.NotReady(server, "is not Ready ("+m.Trouble+")")
	}
}

type driver struct {
	env subject.Env
	Parts
	served catalog.Serving
}

// Accepts implements subject.Driver. A record names the providers of its resources, so any LotaModule of the kind can take it up.
func (driver) Accepts(state.Record) error { return nil }

// Describe implements subject.Driver.
func (d driver) Describe(next v1alpha1.ObjectStatus, record *state.Record, planned bool) v1alpha1.ObjectStatus {
	if m := d.served; m.Version != nil && d.env.Catalog.AdmitModule(d.env.Object, m.Module) == nil {
		next.Module, next.ModuleRevision = d.env.Object.Provider().Ref(), fmt.Sprint(m.Version.Number)
	}
	if record != nil && record.Module.Pin.Number > 0 {
		next.Revision = fmt.Sprint(record.Module.Pin.Number)
	}
	if record != nil && (planned || !record.MayHoldResources()) {
		next.Resources = status.Resources(record.Instances(), d.env.Redactor)
	}
	return next
}

// Bind implements subject.Driver.
func (d driver) Bind(ctx context.Context, goal ledger.Goal, in *inputs.Inputs, record state.Record) (subject.Subject, error) {
	present, err := d.present(ctx, in, record)
	switch {
	case goal == ledger.Destroy && record.Module.Digest != "":
		return d.lastApplied(ctx, present, record), ctx.Err()
	case d.served.Version == nil:
		return nil, notReady(d.env, d.served)
	case err != nil && goal != ledger.Destroy:
		return nil, err
	}
	// The providers of an earlier version are needed for as long as resources belong to them.
	bindings := slices.Clone(d.served.Version.Bindings)
	for _, holding := range record.Holdings() {
		serves := func(b state.Binding) bool { return b.Serves(holding.Instance) }
		if earlier := record.Module.Providers; !slices.ContainsFunc(bindings, serves) {
			bindings = append(bindings, earlier[slices.IndexFunc(earlier, serves)])
		}
	}
	slices.SortFunc(bindings, func(a, b state.Binding) int { return strings.Compare(a.Name, b.Name) })
	return present.connected(ctx, bindings, record), nil
}

// present returns the call that the spec asks for. Without inputs, or with an error, that has no files.
func (d driver) present(ctx context.Context, in *inputs.Inputs, record state.Record) (_ call, err error) {
	o, v := d.env.Object, d.served.Version
	c := call{driver: d, about: subject.Call{Of: o.Provider()}}
	if in == nil {
		return c, nil
	}
	var last inputs.Call
	if record.State() != nil { // until an apply has ended well, a value that is ignored can still be corrected
		last = inputs.Call{Inputs: record.LastInputs(), Secret: record.SecretInputs()}
	}
	place := inputs.Place{Name: o.Name, Namespace: object.Namespace{Name: o.Namespace}}
	if v.Fixed.ReadsNamespace {
		if place.Namespace, err = d.env.Namespace(ctx); err != nil {
			return c, err
		}
		c.about.FitsNamespace = func(now object.Namespace) bool {
			return v.Fixed.AreAlike(place, inputs.Place{Name: o.Name, Namespace: now})
		}
	}
	variables, err := in.Call(place, v.Variables, v.Fixed, last)
	imports, importsErr := inputs.Imports(o.Spec.Lifecycle)
	if err = cmp.Or(err, importsErr); err != nil {
		return c, err
	}
	d.env.Redactor.Add(variables.Secrets(v.Tree.Module)...)
	c.variables, c.tree, c.source = variables, v.Tree, v.Source
	c.about.Revision, c.about.Arguments, c.about.Imports = v.Revision, variables.Inputs, imports
	c.about.Origin = Origin(v.Source, v.Tree.Digest)
	c.about.Digested = document.List{v.Tree.Digest, variables.Stored(v.Tree.Module)}
	c.about.Digest = record.Digest(c.about.Digested...)
	return c, nil
}

// Origin says for people where some files come from. It leaves out what an address may have for a login.
func Origin(source v1alpha1.ModuleSource, digest string) string {
	return strings.Join(strings.Fields(login.ReplaceAllString(source.Address, "$1$2")+" "+source.Version+" "+digest), " ")
}

var login = regexp.MustCompile(`(://)[^/]*@|([?&](?:sshkey|[^=&]*(?:key|token|secret|sig)[^=&]*)=)[^&]*`)

// lastApplied returns the call that made the resources, so that prevent_destroy holds. Only its ephemeral variables come from the present one.
func (d driver) lastApplied(ctx context.Context, present call, record state.Record) call {
	c := call{driver: d, variables: inputs.Call{Inputs: record.LastInputs(), Secret: record.SecretInputs()}, source: record.Module.Source, tree: d.lastFiles(ctx, record)}
	c.about = subject.Call{Of: record.Provider, Arguments: c.variables.Inputs, Origin: Origin(c.source, record.Module.Digest)}
	if c.tree != nil {
		for name, variable := range c.tree.Variables {
			if value := present.variables.Inputs[name]; variable.Ephemeral && (value != nil || variable.Default == "") {
				c.variables.Inputs[name] = value
			}
		}
		d.env.Redactor.Add(c.variables.Secrets(c.tree.Module)...)
	}
	// The rules of another LotaModule cannot allow an import through the providers of this one.
	if c.tree != nil && record.Provider == d.env.Object.Provider() {
		c.about.Imports, _ = inputs.Imports(d.env.Object.Spec.Lifecycle) // a deletion needs no valid spec
	}
	return c.connected(ctx, record.Module.Providers, record)
}

// lastFiles returns the files that were last applied, or nil if they cannot be had any more.
func (d driver) lastFiles(ctx context.Context, record state.Record) *install.Tree {
	last, resolver := record.Module, d.env.Resolver
	if tree, _ := d.Installer.CachedModule(ctx, last.Digest); tree != nil || last.Source.Address == "" {
		return tree
	}
	source, err := resolver.ModuleSource(ctx, record.Provider.Namespace, last.Source)
	if err != nil {
		return nil
	}
	if tree, err := d.Installer.FetchModule(ctx, source); err == nil && tree.Digest == last.Digest {
		return tree
	}
	return nil
}

// connected returns the call with its providers, and with their settings as one.
func (c call) connected(ctx context.Context, bindings []state.Binding, record state.Record) call {
	var providers []subject.Provider
	var all, endpoint, server document.List
	for _, b := range bindings {
		p, err := c.connect(ctx, b, record)
		if c.about.Unreachable = err; err != nil {
			return c
		}
		providers, all = append(providers, p), append(all, b.Name, p.Place.Arguments, p.Place.Env)
		endpoint, server = append(endpoint, b.Name, p.Place.Endpoint), append(server, b.Name, p.Place.ServerAndAccount())
	}
	c.about.Providers, c.about.Settings = providers, ledger.Settings{Arguments: document.Marshal(all), Endpoint: endpoint, Server: server}
	return c
}

func (c call) connect(ctx context.Context, b state.Binding, record state.Record) (subject.Provider, error) {
	c.env.Watch.Watch(b.Provider)
	p := c.env.Catalog.Get(b.Provider)
	if p == nil && c.IsLoading(ctx, b.Provider) {
		return subject.Provider{}, problem.ErrNotNow
	} else if p == nil {
		return subject.Provider{}, catalog.NotReady(b, "does not exist, or is on another shard")
	}
	if unfit := c.env.Catalog.Fits(p, b, c.about.Of.Namespace, c.needOf(b)); unfit != nil {
		return subject.Provider{}, problem.New(v1alpha1.ReasonProviderNotReady, "%s", unfit.Cause).Advise("%s", unfit.Advice)
	}
	return c.env.Connect(ctx, b, p, record)
}
