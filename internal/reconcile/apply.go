package reconcile

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/ownership"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/subject"
)

// apply carries out a plan that has passed the gate. From its first write on it runs to its end, whatever happens to ctx: shutdown waits for it.
func (e Executor) apply(ctx context.Context, proposal Proposal, r Result) (_ Result, err error) {
	if proposal.next == nil {
		return r, nil
	}
	j, p := *proposal.job, *proposal.next
	if err := e.checkStillWanted(ctx, j, p, r.record); err != nil {
		return r, err
	}
	if r, err = j.waitToApply(p, r); err != nil {
		return r, err
	}
	if p.Has(ledger.Change.Releases) {
		if r, err = e.release(ctx, j, p, r); err != nil {
			return r, err
		}
	}
	if p.Goal == ledger.Destroy && p.Settled { // there is nothing left but the record, which goes next
		return r, nil
	}
	details, err := p.cheapDetails(ctx)
	// The intent of a tenant's create needs the arguments, and the evidence of an approval what was approved.
	if p.approvedAs != "" || j.judge.isTenant() && p.Has(func(c ledger.Change) bool { return c.Action == runner.Create }) {
		details, err = p.details(ctx)
	}
	if err != nil {
		return r, err
	}
	if err := e.keepSettings(ctx, j, r.record, false); err != nil {
		return r, err
	}
	journal := e.newJournal(ctx, j, p, details, r.record)
	planning := j.Warnings.Take()
	outcome, failure := p.Apply(e.Life.Working, journal)
	applying := j.Warnings.Take()
	r = r.withWarnings(planning, applying, failure == nil && !p.Settled)
	if failure != nil && !journal.begun {
		return r, cmp.Or(journal.stopped, failure)
	}
	r.applied = true
	// An apply that a shutdown or the journal has stopped says nothing of its revision.
	r.record, err = journal.end(outcome, failure == nil, j.arrivalAfter(cmp.Or(journal.interruption(failure), failure), applying))
	if journal.begun {
		journal.evidence.end(outcome, cmp.Or(err, failure), applying, r.Memory.failedApply)
	}
	if err != nil {
		return r, err
	}
	r.Events = slices.Concat(r.Events, journal.events(outcome.Done))
	switch failed := problem.In(failure); {
	case failure == nil && r.record.InStore.Ahead > 0 && e.Records.HasStore(): // it is not Ready until the store has the result
		r.unfinished = true
		fallthrough
	case failure == nil:
		return r, e.keepSettings(e.Life.Saving, j, r.record, true)
	case journal.stopped != nil || failed == nil:
		return r, cmp.Or(journal.stopped, failure)
	default:
		j.adviseOnFailure(failed, p, outcome, r.record)
		r.Memory.failedApply = j.Redactor.Message(failed.Cause)
		if r.unfinished = p.Goal == ledger.Destroy && !j.StandIn; r.unfinished {
			r.failedDestroy = failed
		}
		return r, failed
	}
}

// release leaves to their other holders the resources that a plan does not destroy. Two must not both leave one to the other.
func (e Executor) release(ctx context.Context, j job, p plan, r Result) (Result, error) {
	var questions []ownership.Question
	for _, c := range p.Changes {
		if q, _ := j.questionOf(c, p.Place, r.record); c.Releases() && c.Holder != j.key().String() {
			questions = append(questions, q)
		}
	}
	record, err := e.saveIfStill(ctx, j.Request, r.record.With(ledger.Released{Plan: p.Plan.Plan, Requests: j.requests()}), questions, ledger.Same)
	if err != nil {
		return r, err
	}
	r.record, r.Events = record, append(slices.Clip(r.Events), Event{Warning: true, Reason: "Released", Message: j.Redactor.Message(p.releases())})
	return r, nil
}

// checkStillWanted catches an edit, a deletion, an heir, a new label of the namespace, or new provider settings that came while we planned. What is
// destroyed must rest on a live read: one watch can lag behind another, and miss the default that forbids it.
func (e Executor) checkStillWanted(ctx context.Context, j job, p plan, record state.Record) error {
	now, terms, err := e.Object.Reread(ctx, p.Has(func(c ledger.Change) bool { return c.Action.Destroys() }))
	switch {
	case err != nil || ctx.Err() != nil:
		return errors.Join(err, ctx.Err())
	case now.Generation != j.Object.Generation || !reflect.DeepEqual(now.Arguments, j.Object.Arguments):
		return problem.ErrStale
	case !terms.Same(j.Terms) || !j.subject.IsCurrent() || j.namespaceHasChanged(ctx) || !e.Life.Leading():
		return problem.ErrStale
	case !j.Object.Terminating():
		return nil
	}
	return e.checkNoHeir(ctx, j.Request, record)
}

// namespaceHasChanged goes by the labels, and by what templates give. Other controllers rewrite annotations all the time.
func (j job) namespaceHasChanged(ctx context.Context) bool {
	now, _ := j.NamespaceOf(ctx, j.Object.Namespace) // that of an object which is gone may be gone too
	if fits := j.call.FitsNamespace; fits != nil && !fits(now) {
		return true
	}
	return !maps.Equal(now.Labels, j.namespace.Labels) || slices.ContainsFunc(j.call.Providers, func(p subject.Provider) bool {
		return p.Loaded.Accounts != nil && !p.IsFor(p.Loaded.Accounts.Provider, now)
	})
}

// checkMayDestroy is checkStillWanted in the middle of an apply. It lets an edit pass, unless that says to destroy nothing.
func (e Executor) checkMayDestroy(ctx context.Context, j job, record state.Record) error {
	now, terms, err := e.Object.Reread(ctx, true)
	if err != nil {
		return err
	}
	suspended := now.Spec.Lifecycle.Suspend || terms.Suspended || slices.ContainsFunc(j.call.Providers, func(p subject.Provider) bool {
		current := j.Catalog.Get(p.Binding.Provider)
		return current != nil && current.Spec.Suspend
	})
	switch {
	case suspended || now.Observes() || now.Misspelt != nil && j.Object.Misspelt == nil:
		return problem.ErrStale
	case !now.Terminating():
		return nil
	case now.Policy(terms.Defaults).OnDelete != v1alpha1.OnDeleteDestroy:
		return problem.ErrStale
	}
	r := j.Request
	r.Object = now
	return e.checkNoHeir(ctx, r, record)
}

func (e Executor) checkNoHeir(ctx context.Context, r Request, record state.Record) error {
	inherited, err := hasHeir(ctx, e.Cluster, r, record)
	if inherited && err == nil {
		return problem.ErrStale
	}
	return err
}

// adviseOnFailure adds to the problem of a failed apply what follows from how far that got.
func (r Request) adviseOnFailure(failed *problem.Problem, p plan, outcome subject.Outcome, record state.Record) {
	refused := func(c ledger.Change) bool {
		return c.Action.Creates() && outcome.Done[c.Address] == "" && !slices.Contains(outcome.InFlight, c.Address.Resource)
	}
	gone := slices.DeleteFunc(slices.Clone(p.Changes), func(c ledger.Change) bool {
		return c.Action != runner.Replace || outcome.Done[c.Address] != runner.Delete
	})
	switch keepsOld := p.Has(func(c ledger.Change) bool { return refused(c) && c.KeepsOld }); {
	case len(gone) > 0:
		failed.Cause = "The old resource is destroyed" + r.named(addressesOf(gone)...) + ". " + failed.Cause
	case keepsOld && len(record.OldCopies()) > 0 && p.Has(func(c ledger.Change) bool { return len(c.Forcing) > 0 }):
		failed.Or("if its name is taken: a resource that was replaced earlier is still there. Undo the change until the object is Ready, and then make it again.")
	case keepsOld:
		failed.Or("if its name is taken: the old resource is still there, so the new one needs another name. To destroy the old one first: " + r.key().PatchCommand("createBeforeDestroy", "false"))
	case p.Has(func(c ledger.Change) bool { return refused(c) && c.Action == runner.Create }):
		failed.Or("if it exists already, to adopt it: " + r.Words.Adopt)
	}
}
