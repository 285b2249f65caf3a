package ledger

import (
	"time"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Began is a plan that has passed the gate. It must be stored before the provider hears of it: if the
// operator dies in the apply, it tells that a create or an update had begun, and that an approval was used.
type Began struct {
	Plan     Plan
	Requests Requests
	// IntentID is unique. It and Now go into the intent of a create.
	IntentID string
	Now      time.Time
	// Expected is where a create will put its resource, if that is known, and AtExpected what a look has just found there.
	Expected   *runner.Locator
	AtExpected *tfstate.Instance
}

func (e Began) apply(l *Ledger) {
	l.withdrawPlan()
	l.noteImport(e.Requests)
	l.lost = false
	for _, c := range e.Plan.Changes {
		if l.see(c.Address, c.Found, e.Plan.Place); c.Address != Current {
			continue
		}
		if l.facts.IDInDoubt = c.Action == runner.Update; c.Action.Creates() {
			l.facts.Intent = e.intent(c)
		}
		// With no resource there is nothing left to replace. A replacement's request stays until the old resource has gone.
		if c.Action == runner.Create {
			l.handle(e.Requests)
		}
	}
}

func (e Began) intent(c Change) *Intent {
	intent := &Intent{ID: e.IntentID, Started: e.Now, BeforeDestroy: c.CreateFirst}
	if c.Requested {
		intent.Request = e.Requests.Replace
	}
	// Whatever else is at the address already would be mistaken for the result of this create.
	destroyedFirst := c.Action == runner.Replace && !c.CreateFirst && sameName(c.Found, e.AtExpected)
	if e.Expected != nil && (e.AtExpected == nil || destroyedFirst) {
		intent.Expected, intent.SettingsDigest = e.Expected, e.Plan.Place.settings
	}
	return intent
}

// Ended is the result of applying one change that Began.
type Ended struct {
	Change Change
	Place  Place
	// Result is the engine's. For a change that creates first, it is that of the create alone.
	Result runner.Result
	// ArgumentsDigest is of the arguments that were applied.
	ArgumentsDigest string
	Requests        Requests
	Now             time.Time

	// Attempted are the arguments that an update was to change. OldIDRemains says
	// that it failed with a new id, and that the resource is still found by the old one.
	Attempted    []string
	OldIDRemains bool
	// Drift is set if the change was a repair.
	Drift *Drift
}

func (e Ended) apply(l *Ledger) {
	c, result, done := e.Change, e.Result, e.Result.Outcome == runner.Done
	if c.Address != Current {
		l.see(c.Address, result.State, e.Place)
		return
	}
	intent := l.facts.Intent
	// Only the provider's own answer ends an intent, or a person who has approved a deletion in spite of it.
	if c.Action.Creates() && (result.Outcome != runner.Unknown || result.Created) || c.Action == runner.Delete && done {
		l.facts.Intent = nil
	}
	switch {
	case c.CreateFirst && result.State == nil:
		return
	case c.CreateFirst:
		l.depose(intent.oldCopyKey(), e.Now)
	case result.Destroyed:
		l.put(Current, nil)
	case c.Action == runner.Update && !done:
		result.State = e.afterFailedUpdate()
	}
	if result.Destroyed || result.Created {
		l.handle(e.Requests)
	}
	l.see(Current, result.State, e.Place)
	if done || result.State == nil {
		l.facts.Adopted, l.facts.Unmatched, l.facts.IDInDoubt = false, false, false
	}
	if done && result.State != nil {
		l.facts.ArgumentsDigest, l.facts.Repairs = e.ArgumentsDigest, l.repairsAfter(e.Drift)
	}
}

// afterFailedUpdate returns the state to keep. Providers report the new arguments, and even
// a new id, of an update that they have rolled back; the next plan would then miss the change.
func (e Ended) afterFailedUpdate() *tfstate.Instance {
	if e.Result.State == nil || e.OldIDRemains {
		return e.Change.Found
	}
	undone, err := e.Result.State.WithAttributesOf(e.Change.Found, e.Attempted)
	if err != nil {
		return e.Change.Found
	}
	return undone
}

// NotBegun is a change that Began, and was then given up before the provider heard of it.
type NotBegun struct{ Change Change }

func (e NotBegun) apply(l *Ledger) {
	if e.Change.Action.Creates() {
		l.facts.Intent = nil
	}
}

// Gone is an old copy that needs no destroying: it is not there any more, or something else keeps that very resource.
type Gone struct{ Address Address }

func (e Gone) apply(l *Ledger) {
	l.put(e.Address, nil)
	l.withdrawPlan()
}
