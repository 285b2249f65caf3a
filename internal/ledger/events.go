package ledger

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Event is something that has happened to an object, its record or its resource.
type Event interface{ apply(*Ledger) }

// After returns the ledger as it is after an event.
func (l Ledger) After(e Event) Ledger {
	e.apply(&l)
	return l
}

// Claimed is an object that finds a record under its name. One that an earlier object left counts as an adoption.
type Claimed struct {
	UID      types.UID
	Lineage  string
	Requests Requests
	// ArgumentsDigest is the object's. With the arguments of the one that retained the record, it goes on where that left off.
	ArgumentsDigest string
}

func (e Claimed) apply(l *Ledger) {
	if !l.BelongsTo(e.UID, e.Lineage) {
		if !l.facts.Retained || !l.Matches(e.ArgumentsDigest) {
			l.facts.Adopted, l.facts.ArgumentsDigest = l.Occupied(), ""
		}
		l.facts.handle(e.Requests)
		l.facts.withdrawPlan()
	}
	if l.facts.Inherited && l.facts.Owner != e.UID && l.facts.Lineage != e.Lineage && l.State() != nil && l.facts.ArgumentsDigest != e.ArgumentsDigest {
		l.facts.Unmatched = true // it may be another object of the same name, so deleting it must ask first
	}
	l.facts.Owner, l.facts.LastLifecycle, l.facts.Retained, l.facts.AllowedHeir, l.facts.Inherited = e.UID, nil, false, "", false
}

// FinalizerRemoved is a finalizer that someone took off by hand, as people do when they mean to keep the resource.
type FinalizerRemoved struct{ At time.Time }

func (e FinalizerRemoved) apply(l *Ledger) { l.facts.FinalizerRemovedAt = e.At }

// Slipped is an object that the API server removed with LOTA's finalizer still on it. That
// happens when a deletion overtakes the write of the finalizer.
type Slipped struct {
	UID       types.UID
	Lifecycle v1alpha1.Lifecycle
}

func (e Slipped) apply(l *Ledger) {
	if l.facts.Owner == e.UID {
		l.facts.LastLifecycle = &v1alpha1.Lifecycle{Policy: e.Lifecycle.Policy, Mode: e.Lifecycle.Mode, Suspend: e.Lifecycle.Suspend, MovedTo: e.Lifecycle.MovedTo}
	}
}

// Abandoned is an object that has slipped, and whose deletion needs a person. The record stays as one without an object.
type Abandoned struct{}

func (Abandoned) apply(l *Ledger) { l.facts.LastLifecycle = nil }

// Refreshed is a plan that has been made, and so has read the instances.
type Refreshed struct{ Plan Plan }

func (e Refreshed) apply(l *Ledger) {
	p := e.Plan
	l.followServers(p.Place)
	for _, at := range l.OldCopies() {
		if old := l.facts.OldCopies[at.OldCopy]; p.Found[at] != nil && p.Has(func(c Change) bool { return c.Address == at }) {
			l.facts.OldCopies = with(l.facts.OldCopies, at.OldCopy, OldCopy{old.Since, old.foundAt(p.Place), old.Servers})
		}
	}
	// Some resources, such as a password, are found under any settings. So only finding all of them ends a doubt.
	foundAll := !slices.ContainsFunc(l.missing(p), func(at Address) bool { return at.OldCopy == "" })
	if foundAll && len(p.Found) > 0 {
		l.facts.Sighting, l.facts.IDInDoubt = l.facts.foundAt(p.Place), false
	}
	if foundAll && p.Unlisted == "" && !p.Behind && !p.Has(l.mayHaveAnotherID) {
		l.facts.MayLackResources = false
	}
	// A resource that is there and needs no successor was not destroyed, so a replacement that was cut off has made none.
	if intent := l.facts.Intent; intent != nil && intent.DestroysFirst && p.Goal != Destroy {
		at := Address{Resource: intent.Addresses[0]}
		needsOne := func(c Change) bool {
			return c.Address == at && c.Action == runner.Replace && (len(c.Forcing) > 0 || !c.Requested)
		}
		if p.Found[at] != nil && !slices.ContainsFunc(p.Changes, needsOne) {
			l.facts.Intent = nil
		}
	}
}

// Matched is a plan with nothing to apply.
type Matched struct {
	Plan    Plan
	Outputs *tfstate.Instance
	// ArgumentsDigest is "" if not all of the arguments were compared.
	ArgumentsDigest string
	// Upgraded says that another version of the provider wrote the stored instances.
	Upgraded bool
}

func (e Matched) apply(l *Ledger) {
	state := maps.Clone(e.Plan.Found)
	for at, instance := range state {
		if !e.Upgraded && instance.OnlyFillsIn(l.instances[at]) {
			state[at] = l.instances[at] // nothing is new, so nothing is written
		}
	}
	if l.facts.ArgumentsDigest != e.ArgumentsDigest {
		l.facts.Repairs = nil
	}
	l.outputs, e.Plan.Changes = e.Outputs, nil
	l.see(e.Plan, state)
	l.endDoubts(e.Plan)
	l.facts.ArgumentsDigest, l.facts.IDInDoubt, l.facts.Unmatched, l.facts.Unfinished = e.ArgumentsDigest, false, false, false
	if len(l.facts.OldCopies) == 0 { // or the plan that waits may be about one of those
		l.facts.withdrawPlan()
	}
}

// MovedOff is an object whose resource and Secret are up to date with its sources, which have these old copies.
type MovedOff struct{ OldCopies []string }

func (e MovedOff) apply(l *Ledger) { l.facts.MovedOff = e.OldCopies }

// Overtaken is a result that is saved over what another writer has stored meanwhile, which may have given out plan ids.
type Overtaken struct{ By Ledger }

func (e Overtaken) apply(l *Ledger) {
	l.facts.PlanCounter = max(l.facts.PlanCounter, e.By.facts.PlanCounter+1)
}
