package ledger

import (
	"slices"
	"time"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Released takes out of the state the resources that a plan leaves to other holders.
type Released struct {
	Plan     Plan
	Requests Requests
}

func (e Released) apply(l *Ledger) {
	state := l.Instances()
	for _, c := range e.Plan.Changes {
		if c.Releases() {
			delete(state, c.Stored())
		}
		if c.Releases() && c.Requested {
			l.facts.handle(e.Requests)
		}
	}
	l.setState(state)
	l.facts.withdrawPlan()
}

// Began is a plan that has passed the gate. It must be stored before a provider hears of it: if the
// operator dies in the apply, it tells that an update had begun, and that an approval was used.
type Began struct {
	Plan     Plan
	Requests Requests
}

func (e Began) apply(l *Ledger) {
	if len(l.instances) == 0 || e.Plan.Has(func(c Change) bool { return c.Address.OldCopy == "" && l.mayHitAnotherServer(c, e.Plan.Place) }) {
		l.facts.Servers = l.facts.Servers.after(e.Plan.Place.Reached, nil) // the plan has been held for any doubt
	}
	l.see(e.Plan, e.Plan.Found)
	l.endDoubts(e.Plan)
	l.facts.withdrawPlan()
	l.facts.IDInDoubt = e.Plan.Has(func(c Change) bool { return c.Action == runner.Update })
	// What is in use stays whole while an old copy is made or destroyed.
	l.facts.Unfinished = l.facts.Unfinished || e.Plan.Has(func(c Change) bool { return c.Address.OldCopy == "" && !c.KeepsOld })
	if !e.Plan.Has(func(c Change) bool { return c.Requested }) {
		l.facts.handle(e.Requests) // what it was to replace is gone already
	}
}

// endDoubts is for a plan that has passed the gate, where each doubt has had its answer.
func (l *Ledger) endDoubts(p Plan) {
	l.facts.Intent, l.facts.MayLackResources, l.absence, l.facts.KnownImports = nil, l.facts.MayLackResources && p.Behind, Unused, nil
	for address, id := range p.Imports {
		l.facts.KnownImports = with(l.facts.KnownImports, address, l.Digest(id))
	}
}

// Progress is how far an apply has got.
type Progress struct {
	// State has every resource that is known to exist.
	State Instances
	// InFlight are the addresses of the creates that may have reached a provider, and have no known result.
	InFlight []string
	// DestroysFirst says that State may be behind: the resource at the address in flight is destroyed before its successor is made.
	DestroysFirst bool
	// Done has what has been done at each address so far. A replacement that has only destroyed is a Delete.
	Done map[Address]runner.Action
}

// Progressed follows Began, any number of times. It must be stored before a create that it has in flight reaches its provider.
type Progressed struct {
	Plan     Plan
	Progress Progress
	Requests Requests
	// IntentID is unique to the apply, and Started is when that began.
	IntentID     string
	Started, Now time.Time
	// Arguments has, by address and name, the texts that the plan is known to set.
	Arguments map[string]map[string]string
}

func (e Progressed) apply(l *Ledger) {
	l.setState(e.Progress.State)
	var inFlight []Change
	for _, c := range e.Plan.Changes {
		if c.Action.Creates() && slices.Contains(e.Progress.InFlight, c.Address.Resource) {
			inFlight = append(inFlight, c)
		}
		if _, done := e.Progress.Done[c.Address]; done && c.Action == runner.Replace {
			e.noteReplaced(l, c)
		}
	}
	if l.facts.Intent = nil; len(e.Progress.InFlight) > 0 {
		l.facts.Intent = e.intent(inFlight)
		for _, address := range e.Progress.InFlight {
			for name, text := range e.Arguments[address] {
				l.facts.Intent.Arguments = with(l.facts.Intent.Arguments, address+"."+name, l.textDigest(text))
			}
		}
	}
	if len(l.instances) == 0 {
		l.facts.Adopted, l.facts.Unmatched, l.facts.IDInDoubt = false, false, false
	}
}

// noteReplaced is for a resource that has gone, or has a successor.
func (e Progressed) noteReplaced(l *Ledger, c Change) {
	l.facts.ImportClaims = without(l.facts.ImportClaims, func(address string) bool { return address == c.Address.Resource })
	if c.Requested {
		l.facts.handle(e.Requests)
	}
	if !c.Address.Named() { // nothing that was restored is in use any more
		l.facts.Restore = nil
	}
	for at := range l.instances {
		if _, listed := l.facts.OldCopies[at.OldCopy]; c.KeepsOld && at.OldCopy != "" && !listed {
			l.facts.keepOldCopy(at.OldCopy, e.Now)
		}
	}
}

func (f *Facts) keepOldCopy(key string, now time.Time) {
	f.OldCopies = with(f.OldCopies, key, OldCopy{Since: now, Sighting: f.Sighting, Servers: f.Servers})
}

func (e Progressed) intent(inFlight []Change) *Intent {
	intent := &Intent{ID: e.IntentID, Started: e.Started, Addresses: e.Progress.InFlight}
	if len(inFlight) != 1 {
		return intent
	}
	c := inFlight[0]
	intent.KeepsOld, intent.DestroysFirst = c.KeepsOld, e.Progress.DestroysFirst
	if c.Requested {
		intent.Request = e.Requests.Replace
	}
	if c.Expected != nil {
		intent.Expected, intent.SettingsDigest = c.Expected, e.Plan.Place.settings
	}
	return intent
}

// Applied is an apply that has done all of its plan. It follows the last Progressed.
type Applied struct {
	Plan     Plan
	Outputs  *tfstate.Instance
	Requests Requests
	// ArgumentsDigest is of the arguments that were applied.
	ArgumentsDigest string
	// Drift is set if the plan was a repair.
	Drift *Drift
}

func (e Applied) apply(l *Ledger) {
	if e.Plan.Goal == Retire {
		return
	}
	l.outputs, l.facts.Unmatched, l.facts.IDInDoubt, l.facts.Unfinished = e.Outputs, false, false, false
	l.facts.Adopted = l.facts.Adopted && !e.Plan.Has(Change.acts)
	l.facts.ArgumentsDigest, l.facts.Repairs = e.ArgumentsDigest, l.facts.repairsAfter(e.Drift)
	l.facts.handle(e.Requests)
}
