package reconcile

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/go-logr/logr"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/subject"
)

// journal implements subject.Journal. It keeps the record of one apply up to date.
type journal struct {
	chronicle
	executor Executor
	evidence *evidence
	// ctx is the run's. It gives the logger, and ends nothing here.
	ctx context.Context
	// progressed is the event of each save, less its progress and its time.
	progressed ledger.Progressed
	// vanished are the addresses whose resources are made anew. Once the apply has begun, the record no longer tells of those.
	vanished []ledger.Address

	mu     sync.Mutex
	record state.Record
	// begun says that the record tells of the apply, and stopped why the journal has not let it go on.
	begun   bool
	stopped error
}

func (e Executor) newJournal(ctx context.Context, j job, p plan, details map[ledger.Address]subject.Detail, record state.Record) *journal {
	vanished := slices.DeleteFunc(slices.Clone(p.Changes), func(c ledger.Change) bool { return !record.Recreates(c) })
	started := &journal{
		chronicle: chronicle{job: j, plan: p, details: details, cause: j.causeOf(p, record), earlier: record.History},
		executor:  e, ctx: ctx, vanished: addressesOf(vanished),
		progressed: ledger.Progressed{Plan: p.Plan.Plan, Requests: j.requests(), IntentID: j.Clock.NewID(), Started: j.Clock.Now(), Arguments: textsIn(details)},
		record:     record.With(ledger.Began{Plan: p.Plan.Plan, Requests: j.requests()}),
	}
	if started.revision = j.Revision.Number; j.Object.Terminating() {
		started.revision = record.Module.Pin.Number
	}
	started.evidence = e.newEvidence(started.chronicle, started.progressed.IntentID, started.revision)
	return started
}

// textsIn returns, by address, the plain texts that a plan gives to top-level arguments.
func textsIn(details map[ledger.Address]subject.Detail) map[string]map[string]string {
	texts := map[string]map[string]string{}
	for at, detail := range details {
		texts[at.Resource] = map[string]string{}
		for _, change := range detail.Changes {
			if text, isText := change.After.(string); isText && len(change.Path) == 1 {
				texts[at.Resource][change.Path[0].Key] = text
			}
		}
	}
	return texts
}

func (j *journal) note(progress subject.Progress) {
	progressed := j.progressed
	progressed.Progress, progressed.Now = progress.Progress, j.Clock.Now()
	j.record = j.arrived(j.written(progress.Amend.To(j.record.With(progressed))), state.ArrivalBegun)
	j.record.History = j.history(progress.Done)
	if slip := j.executor.Object.Slipped(); slip != nil {
		j.record = j.record.With(slip)
	}
}

func (j *journal) Save(progress subject.Progress) (err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.note(progress); !j.begun {
		err = j.begin(progress)
	} else if err = j.commit(j.executor.Records.CommitProgress); err == nil {
		err = j.confirm(j.record)
	}
	if err != nil {
		j.stopped = err
	}
	return err
}

// begin makes the first write. Nothing has been changed yet, so it can fail like any other.
func (j *journal) begin(progress subject.Progress) (err error) {
	ctx, cancel := context.WithTimeout(j.executor.Life.Saving, writeTimeout)
	defer cancel()
	before, inStore := j.record.ResourceVersion(), j.record.InStore
	if j.record, err = j.executor.saveAndMark(ctx, j.Request, j.record); err == nil {
		err = j.confirm(j.record)
	}
	if err != nil {
		progress.InFlight = nil // no provider has heard of it
		if j.note(progress); j.record.ResourceVersion() != before {
			return errors.Join(err, j.commit(j.executor.Records.Commit))
		} else if j.record.InStore != inStore {
			_ = j.executor.Records.Save(ctx, &j.record) // if this fails too, the next run takes the create for one that was cut off
		}
		return err
	}
	if j.begun = true; len(j.vanished) > 0 {
		j.executor.Object.Announce(j.ctx, Event{Warning: true, Reason: v1alpha1.EventVanished, Message: "The resource had vanished, and is being created again, " +
			"without the data that it held" + j.named(j.vanished...) + ". To be asked first, set spec.lifecycle.onMissing: Hold."})
	}
	j.evidence.begin()
	j.executor.Object.Show(problem.New(v1alpha1.ReasonProgressing, "%s", j.doing()).Advise(problem.AdviceWait), false)
	return nil
}

// confirm comes between the save of an intent and the change itself. It returns an error if another operator or cluster may have taken over.
func (j *journal) confirm(record state.Record) error {
	if !j.executor.Life.Leading() {
		return problem.ErrStale
	}
	return j.executor.Records.Confirm(j.executor.Life.Working, &record)
}

func (j *journal) MayUpdate() error { return j.stopUnless(j.confirm) }

func (j *journal) MayDestroy() error {
	ctx, cancel := context.WithTimeout(j.executor.Life.Working, writeTimeout)
	defer cancel()
	return j.stopUnless(func(record state.Record) error {
		if err := j.executor.checkMayDestroy(ctx, j.job, record); err != nil {
			return err
		}
		return j.confirm(record)
	})
}

// stopUnless makes a check, without the lock, and lets no further change begin if that fails.
func (j *journal) stopUnless(check func(state.Record) error) error {
	j.mu.Lock()
	record, err := j.record, j.stopped
	j.mu.Unlock()
	if err != nil {
		return err
	}
	if err = check(record); err != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.stopped = err
	}
	return err
}

// interruption returns what has ended an apply from outside, if it has failed.
func (j *journal) interruption(failure error) error {
	if failure == nil || j.stopped == nil && j.executor.Life.Working.Err() == nil {
		return nil
	}
	return problem.ErrStale
}

// end stores the outcome of the apply. Whole says that it has done all of its plan.
func (j *journal) end(outcome subject.Outcome, whole bool, arrival state.Arrival) (state.Record, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.note(outcome.Progress); whole {
		p := j.plan
		j.record = j.learn(j.record.With(ledger.Applied{Plan: p.Plan.Plan, Outputs: outcome.Outputs, Requests: j.requests(), ArgumentsDigest: j.call.Digest, Drift: p.drift}))
		if p.Goal == ledger.Converge {
			j.record = j.madeFromInputs(j.record)
		}
	}
	if j.record = j.arrived(j.record, arrival); !j.begun { // it had nothing to ask of a provider
		return j.executor.saveAndMark(j.ctx, j.Request, j.record)
	}
	err := j.commit(j.executor.Records.Commit)
	return j.record, err
}

// commit saves a result that exists only in memory, for as long as that takes.
func (j *journal) commit(write func(context.Context, *state.Record, func(error)) error) error {
	e, logger := j.executor, logr.FromContextOrDiscard(j.ctx).WithValues("object", j.key().String())
	e.Claims.Note(j.record)
	var once sync.Once
	err := write(e.Life.Saving, &j.record, func(err error) {
		p := problem.New(v1alpha1.ReasonProgressing, "The change is applied, but saving its state fails: %v", err).
			Advise("Fix that, and do not restart the operator meanwhile: it holds the only copy, and keeps trying.")
		logger.Info(status.Message(p, j.Redactor))
		once.Do(func() { e.Object.Show(p, true) })
	})
	if err != nil {
		id := j.Describe(v1alpha1.ObjectStatus{}, &j.record, false).ID
		logger.Error(err, "The result of an apply was NOT saved; import the resource if no object holds it", "id", id)
		return problem.New(v1alpha1.ReasonApplyFailed, "The result of an apply, with the id %q, could not be saved: %v", id, err).
			Advise("If no object holds that resource, import or remove it.")
	}
	j.Watch.Watch(e.Records.SecretKey(j.key()))(j.record.ResourceVersion())
	return nil
}

var doing = map[runner.Action]string{runner.Create: "Creating", runner.Update: "Updating", runner.Replace: "Replacing", runner.Delete: "Destroying"}

func (j *journal) doing() string {
	switch p := j.plan; {
	case p.Goal == ledger.Retire:
		return "Destroying the old resource"
	case len(p.Changes) == 1 && doing[p.Changes[0].Action] != "":
		return doing[p.Changes[0].Action] + " the resource" + j.named(p.Changes[0].Address)
	default:
		return "Applying the plan" + j.named(addressesOf(p.Changes)...)
	}
}
