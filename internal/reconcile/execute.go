package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/ownership"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/publish"
	"github.com/lota-operator/lota/internal/state"
)

// Handle is the object of one run, in the cluster.
type Handle interface {
	// Reread returns it as it is now, with the terms of its LotaProvider or LotaModule. Live asks the API server, and no cache.
	Reread(ctx context.Context, live bool) (*object.Object, catalog.Terms, error)
	// Mark gives it LOTA's finalizer or takes that away, and sets its lineage. It fails with problem.ErrStale after an edit.
	Mark(ctx context.Context, finalizer bool, lineage string) error
	// Slipped returns the event of its removal past its finalizer, or nil.
	Slipped() *ledger.Slipped
	// Pause keeps another object's run from starting. It fails with problem.ErrStale if one is under way.
	Pause(other object.Key) (release func(), err error)
	// Show says what the run is doing, once that has taken a while. Trouble says that it has met some, which must show even in a retry.
	Show(p *problem.Problem, trouble bool)
	// Announce emits an Event at once.
	Announce(ctx context.Context, event Event)
}

// Life says for how long work may go on.
type Life struct {
	// Working outlasts a run's own context, so that shutdown waits for an apply. Saving outlasts Working.
	Working, Saving context.Context
	// Leading reports whether no other operator can have taken over.
	Leading func() bool
}

// Executor is the only writer: of records, of an object's marks and Secret, and through subjects of resources.
type Executor struct {
	Object  Handle
	Cluster Cluster
	Records *state.Records
	Secrets publish.Writer
	Owners  ownership.Owners
	Claims  *ownership.Claims
	Runs    Runs
	Life    Life
}

// writeTimeout bounds a write that the next run can make again.
const writeTimeout = 30 * time.Second

// Execute carries a proposal out, as far as that goes.
func (e Executor) Execute(ctx context.Context, p Proposal) Result {
	defer p.Discard()
	result := resultOf(p)
	if p.move != nil {
		events, err := e.makeMove(ctx, p.Request, *p.move)
		return Result{Request: p.Request, Events: events, Err: err, unfinished: err == nil}
	}
	for _, step := range []func(context.Context, Proposal, Result) (Result, error){e.store, e.publishInOrder, e.apply, e.dispose, e.tidy} {
		next, err := step(ctx, p, result)
		if result = next; err != nil || result.unfinished {
			result.Err = err
			break
		}
	}
	if result.Err == nil || p.inOrder != nil && problem.In(result.Err) != nil { // the drift matters more than what keeps an old copy
		result.Err = cmp.Or(p.futile, result.Err)
	}
	if why := problem.In(result.Err); why != nil && !result.unfinished {
		return e.meanwhile(ctx, p, result, why)
	}
	return result
}

// store writes what the assessment has found out, unless an apply is about to write it anyway.
func (e Executor) store(ctx context.Context, p Proposal, r Result) (_ Result, err error) {
	if p.newPlanKey != nil {
		if err := e.Records.KeepPlanKey(ctx, p.newPlanKey); err != nil {
			return r, err
		}
	}
	appliesNext := p.stop == nil && p.next != nil && p.inOrder == nil && len(p.taken) == 0
	if !p.claims || appliesNext || !r.record.Stored() && !r.record.Occupied() {
		return r, nil
	}
	var questions []ownership.Question
	for _, t := range p.taken {
		questions = append(questions, t.question)
	}
	// Two objects that import one resource at once must not both find it free.
	r.record, err = e.saveIfStill(ctx, p.Request, r.record, questions, ledger.Different)
	if err != nil {
		r.loaded = false // it has what is not stored
		return r, err
	}
	r.Events = slices.Concat(r.Events, p.eventsOfTakeovers())
	return r, nil
}

// saveIfStill saves a record while no other can take or release some resources, if the answer about each of them is still as it was.
func (e Executor) saveIfStill(ctx context.Context, r Request, record state.Record, questions []ownership.Question, answer ledger.Likeness) (state.Record, error) {
	questions = slices.DeleteFunc(questions, func(q ownership.Question) bool { return q.Type == nil })
	var names []string
	for _, q := range questions {
		names = append(names, cmp.Or(state.NameOf(q.Instance), q.ImportID))
	}
	defer e.Claims.Lock(names...)()
	for _, q := range questions {
		if holder, err := e.Owners.Closest(ctx, q); err != nil || holder.Likeness != answer {
			return record, cmp.Or(err, problem.ErrStale)
		}
	}
	return e.saveAndMark(ctx, r, record)
}

// publishInOrder hands resources that need no change to those who use them. That comes before the end of any old copy.
func (e Executor) publishInOrder(ctx context.Context, p Proposal, r Result) (Result, error) {
	if p.inOrder == nil {
		return r, p.stop
	}
	if err := e.keepSettings(ctx, *p.job, r.record, true); err != nil {
		return r, err
	}
	r, err := e.publish(ctx, *p.job, r)
	if wait := spared(r.record, r.Memory, r.Clock.Now()); err == nil && p.next != nil && wait > 0 {
		r.Again, err = wait, oldCopyStays()
	}
	return r, cmp.Or(err, p.stop)
}

// publish writes spec.writeSecret, and removes the Secret of an earlier spec.
func (e Executor) publish(ctx context.Context, j job, r Result) (_ Result, err error) {
	name := j.Object.Output().Name
	if name != "" {
		changed, err := e.Secrets.Write(ctx, j.Definition, r.record, j.in)
		if err != nil {
			return r, err // and so the earlier Secret stays for those who use it
		} else if changed {
			r.Memory.published = j.Clock.Now()
		}
	}
	if r.record.Output == name {
		return r, nil
	}
	if err := e.Secrets.Remove(ctx, j.key(), r.record.Output); err != nil {
		return r, err
	}
	r.record.Output = name
	r.record, err = e.save(ctx, r.Request, r.record)
	return r, err
}

// tidy ends the run of a living object whose resources are as its spec says.
func (e Executor) tidy(ctx context.Context, p Proposal, r Result) (_ Result, err error) {
	if p.inOrder == nil {
		if r, err = e.publish(ctx, *p.job, r); err != nil {
			return r, err
		}
	}
	if len(r.record.OldCopies()) > 0 && !r.Object.Observes() {
		if wait := spared(r.record, r.Memory, r.Clock.Now()); wait > 0 {
			r.Again = wait
			return r, oldCopyStays()
		}
		r.unfinished = true
		return r, nil
	}
	r.record, err = e.save(ctx, r.Request, r.record.With(ledger.MovedOff{OldCopies: p.job.in.OldCopies}))
	return r, err
}

// dispose lets a deleted object go, once its resources have been dealt with.
func (e Executor) dispose(ctx context.Context, p Proposal, r Result) (_ Result, err error) {
	switch {
	case !r.Object.Terminating():
		return r, nil
	case p.disposal == nil: // the spec has been applied, so that the destroy can be tried again
		r.failedDestroy, r.unfinished = nil, true
		return r, nil
	case *p.disposal == ledger.Retain:
		if r.record, err = e.save(ctx, r.Request, r.record.With(ledger.Retained{MovedTo: r.Object.MovedTo().Ref()})); err != nil {
			return r, err
		}
		stays := "The resource and its record stay" + r.destroyedSoFar(r.record) + ". Applying the object again, or one with movedFrom, takes them up."
		r.Events = append(slices.Clip(r.Events), Event{Reason: "Retained", Message: r.Redactor.Message(stays)})
		return r, cmp.Or(e.Object.Mark(ctx, false, r.lineage()), problem.ErrGone)
	case *p.disposal == ledger.LetGo:
		return r, cmp.Or(e.Object.Mark(ctx, false, r.lineage()), problem.ErrGone)
	}
	if err := e.Secrets.Remove(ctx, r.key(), r.record.Output); err != nil {
		return r, err
	}
	// The lineage goes first, so that a crash on the way never looks like lost state.
	if err := e.Object.Mark(ctx, true, ""); err != nil {
		return r, err
	}
	if err := e.deleteRecord(ctx, r.key(), r.record, r.loaded); err != nil {
		return r, err
	}
	return r, cmp.Or(e.Object.Mark(ctx, false, ""), problem.ErrGone)
}

// meanwhile does what can be done for an object that has a problem.
func (e Executor) meanwhile(ctx context.Context, p Proposal, r Result, why *problem.Problem) Result {
	if r.StandIn {
		return e.abandon(ctx, r, why)
	}
	// A foreground deletion, which is Argo CD's default, takes the Secret first.
	fit := r.record.ServesWhile(why.Reason)
	if r.Object.Terminating() && why.Reason != v1alpha1.ReasonSuspended && why.Reason != v1alpha1.ReasonStoreUnavailable {
		why.Or("to delete the object and leave its resource: " + r.key().PatchCommand("onDelete", `"Orphan"`))
		fit = r.record.HasAttributes()
	}
	return e.keepSecret(ctx, p, r, fit)
}

// keepSecret writes the Secret of an object that waits, if its record is fit for that. The Secret may be newer than one that was restored.
func (e Executor) keepSecret(ctx context.Context, p Proposal, r Result, fit bool) Result {
	fit = fit && !r.record.MayBeOld()
	if name := r.Object.Output().Name; fit && p.job != nil && r.loaded && r.Schema != nil && name != "" && r.record.Output == name && r.owns(r.record.Ledger) {
		// The status is about the wait, and the namespace may be going too.
		if changed, _ := e.Secrets.Keep(ctx, r.Definition, r.record, p.job.in, p.job.call.Digest); changed {
			r.Memory.published = r.Clock.Now()
		}
	}
	return r
}

// keepSettings keeps those of the job's providers, for a deletion that comes after their sources are gone. Used says that they have just worked.
func (e Executor) keepSettings(ctx context.Context, j job, record state.Record, used bool) error {
	for _, p := range j.call.Providers {
		proven := used && (len(j.call.Providers) == 1 || slices.ContainsFunc(record.Holdings(), func(h state.Holding) bool { return h.Provider == p.Binding.Provider }))
		if err := p.Keep(ctx, e.Records, proven); err != nil {
			return fmt.Errorf("keeping the provider's settings: %w", err)
		}
	}
	return nil
}

// isSilent is true of the outcomes that need no status.
func isSilent(err error) bool {
	return errors.Is(err, problem.ErrGone) || errors.Is(err, problem.ErrStale) || errors.Is(err, problem.ErrNotNow) || errors.Is(err, state.ErrChanged)
}
