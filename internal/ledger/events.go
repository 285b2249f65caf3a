package ledger

import (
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

// Restored is a record that turns out to be a copy, which may be behind its resource and its object.
type Restored struct {
	Requests Requests
	Now      time.Time
	OfModule bool
}

func (e Restored) apply(l *Ledger) {
	// Every plan id ends, also those that were given out since the backup.
	l.facts.IDInDoubt, l.facts.WaitingPlan, l.facts.PlanCounter = true, "", e.Now.UnixNano()
	l.facts.LastLifecycle, l.facts.MayLackResources = nil, e.OfModule
	l.handle(e.Requests) // what was asked for since the backup must not be done again
	if intent := l.facts.Intent; intent != nil {
		// The resource may have been made and replaced since, so an empty address proves nothing.
		l.facts.Intent = &Intent{ID: intent.ID, Started: intent.Started, BeforeDestroy: intent.BeforeDestroy, Addresses: intent.Addresses}
	}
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
		l.handle(e.Requests)
		l.withdrawPlan()
	}
	l.facts.Owner, l.facts.LastLifecycle, l.facts.Retained, l.facts.AllowedHeir = e.UID, nil, false, ""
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

// Imported is a resource that a person has named as the object's own.
type Imported struct {
	Instance *tfstate.Instance
	Place    Place
	// Claim is the tag of the id that named it.
	Claim    string
	Requests Requests
	// ToDestroy says that the object is deleted, and that the id names what it had made.
	ToDestroy bool
	Now       time.Time
}

func (e Imported) apply(l *Ledger) {
	isOldCopy := slices.ContainsFunc(l.OldCopies(), func(at Address) bool { return sameName(l.Instance(at), e.Instance) })
	// What was there before the create says nothing of its result, which is still in doubt.
	if intent := l.facts.Intent; intent != nil && (isOldCopy || intent.BeforeDestroy && sameName(l.State(), e.Instance)) {
		l.noteImport(e.Requests)
		return
	}
	l.takeAsOwn(e.Instance, e.Place, e.Requests, e.Now)
	l.facts.ImportClaim, l.facts.Adopted = e.Claim, l.facts.Adopted || !e.ToDestroy
}

// takeAsOwn makes an instance that was read from the provider the current one, which ends every doubt about it.
func (l *Ledger) takeAsOwn(instance *tfstate.Instance, place Place, requests Requests, now time.Time) {
	if !sameName(l.State(), instance) {
		if intent := l.facts.Intent; intent != nil && intent.BeforeDestroy {
			l.depose(intent.oldCopyKey(), now)
		}
		l.put(Current, nil)
		l.handle(requests)
	}
	for _, at := range l.OldCopies() {
		if sameName(l.Instance(at), instance) { // it is in use again, and must not be destroyed
			l.put(at, nil)
		}
	}
	l.see(Current, instance, place)
	l.withdrawPlan()
	l.facts.Intent, l.facts.IDInDoubt, l.facts.ArgumentsDigest, l.lost = nil, false, "", false
}

// Carried is a resource whose state comes from Terraform's own.
type Carried struct{ Instance *tfstate.Instance }

func (e Carried) apply(l *Ledger) {
	l.put(Current, e.Instance)
	l.facts.Adopted = true
}

// Refreshed is a plan that has been made, and so has read the instances.
type Refreshed struct{ Plan Plan }

func (e Refreshed) apply(l *Ledger) {
	for _, c := range e.Plan.Changes {
		if c.Found == nil || l.Instance(c.Address) == nil {
			continue
		}
		s := l.sighting(c.Address)
		s.SettingsDigest = e.Plan.Place.settings
		if l.setSighting(c.Address, s); c.Address != Current {
			continue
		}
		l.facts.IDInDoubt = false
		// The resource is there and needs no successor, so a replacement that was cut off has made none beside it.
		needsNone := c.Action == runner.NoOp || c.Action == runner.Update || c.Action == runner.Replace && len(c.Forcing) == 0 && c.Requested
		if intent := l.facts.Intent; intent != nil && !intent.BeforeDestroy && needsNone {
			l.facts.Intent = nil
		}
	}
}

// Matched is a resource that needs no change, or a data source that has been read.
type Matched struct {
	Instance *tfstate.Instance
	Place    Place
	// ArgumentsDigest is "" if not all of the arguments were compared.
	ArgumentsDigest string
	// Upgraded says that another version of the provider wrote the stored instance.
	Upgraded     bool
	IsDataSource bool
	Requests     Requests
}

func (e Matched) apply(l *Ledger) {
	instance, before := e.Instance, l.facts.Sighting
	if !e.IsDataSource && !e.Upgraded && instance.OnlyFillsIn(l.State()) {
		instance = l.State() // nothing is new, so nothing is written
	}
	doubted := !e.IsDataSource && l.mayBeAnother(Current, instance, e.Place)
	if l.see(Current, instance, e.Place); doubted {
		l.facts.Sighting = before.doubtedAt(e.Place)
	}
	if l.facts.ArgumentsDigest != e.ArgumentsDigest {
		l.facts.Repairs = nil
	}
	l.noteImport(e.Requests)
	l.facts.ArgumentsDigest, l.facts.IDInDoubt, l.facts.Unmatched = e.ArgumentsDigest, false, false
	if len(l.facts.OldCopies) == 0 { // or the plan that waits may be about one of those
		l.withdrawPlan()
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
