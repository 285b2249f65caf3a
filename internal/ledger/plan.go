package ledger

import (
	"cmp"
	"slices"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Plan is what would be done to a state.
type Plan struct {
	// Place is where the provider points.
	Place   Place
	Changes []Change
}

// Change is what would be done to one instance.
type Change struct {
	Address Address
	// MovedFrom is the address that the state has for it, if a module's moved block changes that.
	MovedFrom string
	// Action is Delete for any deletion, even of an instance that seems gone.
	Action runner.Action
	// Found is the instance as the provider sees it now, or nil.
	Found *tfstate.Instance

	// Forcing are the paths that force a Replace, and Requested says that the replace annotation asks for one.
	Forcing   []document.Path
	Requested bool
	// CreateFirst says that a Replace keeps the instance as an old copy, to be destroyed later.
	CreateFirst bool

	// MayBeShared says that a Delete may hit a resource that another instance stands for too.
	MayBeShared bool
	// WithoutFiles says that a Delete in a module goes by the state alone.
	WithoutFiles bool
	// InUse says that a Delete is of an old copy that other objects have yet to move off.
	InUse bool
}

// stored returns the address under which the ledger has the instance.
func (c Change) stored() Address {
	return Address{Resource: cmp.Or(c.MovedFrom, c.Address.Resource), OldCopy: c.Address.OldCopy}
}

// CreatesFirst reports whether a change under createBeforeDestroy makes the new resource first.
// A tainted one serves nobody, and may hold the name that its successor needs.
func CreatesFirst(c Change) bool { return c.Action == runner.Replace && !c.Found.Tainted() }

// MayCreate reports whether a plan may make a resource where there is none. An object with
// an import id never does: if its resource is gone, the id may name where that went.
func MayCreate(action runner.Action, imports bool) bool { return action != runner.Create || !imports }

// PlanID returns the id of the plan that waits. It starts with a letter, so that YAML never reads it as a number.
func (l Ledger) PlanID() string { return ShortID(l.Digest(l.facts.WaitingPlan, l.facts.PlanCounter)) }

// ShortID returns a digest in the form of a plan's id.
func ShortID(digest string) string { return "p" + digest[:15] }

// withdrawPlan ends the id of the plan that waits, if one does.
func (l *Ledger) withdrawPlan() {
	if l.facts.WaitingPlan != "" {
		l.facts.WaitingPlan, l.facts.PlanCounter = "", l.facts.PlanCounter+1
	}
}

// Held is a plan that waits. Its id changes with Digest, and for good when it is applied or withdrawn.
type Held struct {
	Plan Plan
	// Digest is of all that the plan would do.
	Digest string
}

func (e Held) apply(l *Ledger) {
	if l.facts.WaitingPlan != e.Digest {
		l.withdrawPlan()
		l.facts.WaitingPlan = e.Digest
	}
	if l.facts.Adopted && slices.ContainsFunc(e.Plan.Changes, func(c Change) bool { return c.Action != runner.Delete }) {
		l.facts.ArgumentsDigest = "" // so that deleting it asks first
	}
}
