package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/ownership"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/rules"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/subject"
	"github.com/lota-operator/lota/internal/tfstate"
)

// job is an object with its inputs and its subject. It does not change once it is made.
type job struct {
	Request
	assessor Assessor
	// in is nil if the inputs cannot be read, which only a deletion can do without.
	in      *inputs.Inputs
	subject subject.Subject
	call    subject.Call
	place   ledger.Place
	judge   judge
	began   time.Time
}

// resolver returns one for the sources of the object, whose record is given.
func (r Request) resolver(record state.Record) *inputs.Resolver {
	resolver := r.Resolver
	resolver.TakeUnready, resolver.HasState = r.Object.Terminating(), record.Occupied()
	resolver.FedFromSecrets = record.SecretPaths
	return &resolver
}

// resolve reads the inputs, and notes in the record which of them are secret before any of them can reach the state.
func (r Request) resolve(ctx context.Context, f findings) (*inputs.Inputs, findings, error) {
	resolver := r.resolver(f.record)
	in, err := resolver.Resolve(ctx, r.Object, r.Schema)
	if err != nil {
		return nil, f, err
	}
	record := &f.record
	record.SecretPaths = inputs.PathTexts(in.SecretPaths, record.SecretPaths...)
	if sensitive := inputs.PathTexts(in.SensitivePaths); !slices.Equal(sensitive, record.SensitivePaths) {
		record.SensitivePaths, record.PlainItems = sensitive, nil // what was plain may not be so any more
	}
	record.PlainItems = in.PlainItems(record.OriginMask(r.Schema.Block), record.PlainItems)
	// Old references hold until the resource has stopped using them.
	for _, key := range r.Object.References() {
		if !slices.Contains(record.References, key) {
			record.References = append(slices.Clip(record.References), key)
		}
	}
	r.Redactor.Add(record.OriginMask(r.Schema.Block).Secrets(nil, r.Schema.Encode(in.Config))...)
	return in, f.noting(resolver.Notes...), nil
}

// bind returns the job for a goal. With an error, it has as much as could be had.
func (a Assessor) bind(ctx context.Context, r Request, goal ledger.Goal, f findings) (j job, _ findings, err error) {
	j = job{Request: r, assessor: a, began: r.Clock.Now()}
	if r.Schema != nil && !r.StandIn {
		if j.in, f, err = r.resolve(ctx, f); err != nil && goal != ledger.Destroy {
			return j, f, err
		}
	}
	if j.subject, err = r.Bind(ctx, goal, j.in, f.record); err != nil {
		return j, f, err
	}
	j.call = j.subject.Call()
	j.judge, err = r.newJudge(ctx, j.call.Arguments)
	j.place, f.record = f.record.PlaceOf(j.call.Settings), r.learn(f.record)
	return j, f, err
}

// prepare gathers all that the plan of a living object needs, and ties the record to that object.
func (a Assessor) prepare(ctx context.Context, r Request, f findings) (job, findings, error) {
	j, f, err := a.bind(ctx, r, ledger.Converge, f)
	if err != nil {
		return j, f, err
	}
	if err := cmp.Or(j.checkSpec(ctx, f.record), j.call.Unreachable); err != nil {
		return j, f, err
	}
	if err := j.checkNewProvider(ctx, f.record); err != nil {
		return j, f, err
	}
	if r.Terms.Deleted && !f.record.Occupied() {
		return j, f, catalog.NotReady(state.Binding{Provider: r.Object.Provider()}, "is being deleted, and takes no new objects")
	}
	f.record = f.record.ServedBy(r.Object.Provider()).With(
		ledger.Claimed{UID: r.Object.UID, Lineage: r.lineage(), Requests: r.requests(), ArgumentsDigest: j.call.Digest},
		ledger.Requested{Requests: r.requests()},
	)
	if f.record.Module.Pin.Module == "" && r.Ticket == nil && f.record.Provider == r.Object.Provider() { // it may be stored long before its first apply
		f.record.Module.Pin = r.Revision
	}
	return j, f, nil
}

// checkSpec returns a problem if a rule denies the arguments, with the id that the object's own resource is to be imported by.
func (j job) checkSpec(ctx context.Context, record state.Record) (err error) {
	request := rules.Request{Arguments: j.call.Arguments}
	if own := ledger.Current.Resource; len(j.Rules) > 0 && j.call.Imports[own] != "" {
		if request.ImportID, err = j.importID(ctx, own, record); problem.IsPlain(err) { // if its source is gone, nothing can be imported either
			return err
		}
	}
	return j.judge.ask(request, "this")
}

// checkNewProvider guards an object that has been given another LotaProvider or LotaModule. Under other settings
// its ids may name someone else's resources, so keeping them counts as importing them.
func (j job) checkNewProvider(ctx context.Context, record state.Record) error {
	if err := j.checkNotLaxer(ctx, record); err != nil || record.Provider == j.call.Of || record.WasSeenAt(j.place) {
		return err
	}
	for _, holding := range record.Holdings() {
		t := j.subject.TypeOf(holding.Instance)
		if t == nil || holding.Provider == t.Provider.Binding.Provider { // this one is reached as it was before
			continue
		}
		err := j.judge.checkImport(t.Schema.Name, cmp.Or(holding.Instance.ID(), "(no id)")) // an id that is empty would pass for no import
		if err == nil && !j.Object.Terminating() {
			err = j.checkFree(ctx, holding.At, ownership.Question{Type: t, Instance: holding.Instance, TakenOver: true})
		}
		if p := problem.In(err); p != nil {
			p.Cause = "Going over to other settings counts as an import. " + p.Cause
			p.Or(fmt.Sprintf("name %s again.", record.Provider))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkNotLaxer keeps an object from getting past what is enforced by naming another LotaProvider or LotaModule.
func (j job) checkNotLaxer(ctx context.Context, record state.Record) error {
	if record.Provider == j.Object.Provider() || !record.Occupied() {
		return nil
	}
	j.Watch.Watch(record.Provider)
	former, err := j.assessor.Cluster.Terms(ctx, record.Provider, true)
	if err != nil || !j.Terms.Authority.IsLaxerThan(former.Authority) {
		return err
	}
	return problem.New(v1alpha1.ReasonDenied, "The resources are under %s, which enforces approvals that %s does not", record.Provider, j.Object.Provider()).
		Advise("Name the former again, or ask their owners to give both the same spec.enforce.")
}

// checkMayChange holds a change while a provider is served as it last worked, and not as its spec says. A deletion needs no more than that.
func (j job) checkMayChange() error {
	for _, p := range j.call.Providers {
		if p.Loaded.Trouble != "" && !j.Object.Terminating() {
			return catalog.NotReady(p.Binding, "has a mistake in its spec ("+p.Loaded.Trouble+"). The resource is still checked, and a change to it waits")
		}
	}
	return nil
}

// written returns a record whose instances have just come from the job's providers.
func (j job) written(record state.Record) state.Record {
	record.Source, record.Version = j.call.Source, j.call.Version
	return j.learn(record)
}

// madeFromInputs returns a record that tells what its resources are made from, now that they are as the inputs say.
func (j job) madeFromInputs(record state.Record) state.Record {
	record.References, record.SecretParts, record.MadeFrom = j.Object.References(), j.in.SecretParts, j.origins(record)
	record.PlainItems = j.in.PlainItems(record.OriginMask(j.Schema.Block), nil)
	if spec := j.Object.Spec.WriteSecret; spec != nil && record.Output == "" {
		record.Output = spec.Name // now, to spare publishing a write of its own
	}
	return record
}

func (j job) origins(record state.Record) status.Origins {
	return status.Origins{
		Spec:      record.Digest(inputs.WithoutWriteOnly(j.Schema, inputs.OwnArguments(j.Object, j.Schema.Block)), j.Object.Spec.ValuesFrom)[:12],
		Source:    record.Digest(j.Object.Provider(), j.call.Revision)[:12],
		Arguments: j.call.Digest[:12],
	}
}

// typeAt returns the name of the resource type at an address.
func (r Request) typeAt(address string) string { return cmp.Or(tfstate.TypeAt(address), r.Type.Name) }

// propose returns the job's proposal so far.
func (j job) propose(f findings, stop error) Proposal {
	return Proposal{Request: j.Request, findings: f, loaded: true, job: &j, claims: true, stop: stop}
}
