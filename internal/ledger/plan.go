package ledger

import (
	"cmp"
	"slices"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Goal is what a plan is for.
type Goal int

// The goals.
const (
	// Converge makes the resources match the spec.
	Converge Goal = iota
	// Observe lists where they do not match it. Such a plan is never applied.
	Observe
	// Retire destroys the old copies, and nothing else.
	Retire
	// Destroy destroys everything.
	Destroy
)

// Plan is what would be done to a state.
type Plan struct {
	Goal Goal
	// Place is where the providers point.
	Place Place
	// Changes has a NoOp only for an address whose create is in doubt.
	Changes []Change
	// Found is the whole state as the providers see it now, and Moved has the new address of each resource that a moved block renames.
	Found Instances
	Moved map[string]string
	// Unlisted, if set, stands for the addresses that the plan says nothing of, and at which the object may once have made a resource.
	Unlisted string
	// Imports has, by address, each import id as the spec spells it.
	Imports map[string]string
	// Behind says that there is a later configuration, which the object may have had since a copy of its record was made.
	Behind bool
}

// Change is what would be done to one instance.
type Change struct {
	Address Address
	// MovedFrom is the address that the state has for it, if a moved block changes that.
	MovedFrom string
	// Action is Delete for any deletion, even of an instance that seems gone.
	Action runner.Action
	// Found is the instance as the provider sees it now, or nil.
	Found *tfstate.Instance

	// Forcing are the paths that force a Replace, and Requested says that the replace annotation asks for one.
	Forcing   []document.Path
	Requested bool
	// KeepsOld says that a Replace keeps the instance as an old copy, for a later plan to destroy.
	KeepsOld bool
	// LeavesOld says that a Replace lets go of the old resource, and Unfamiliar is the CLI's list of actions if that is only taken for a Replace.
	LeavesOld  bool
	Unfamiliar string
	// WithoutFiles says that a Delete goes by the state alone, and not by the configuration that made the resource.
	WithoutFiles bool

	// Shared says how like Found is to the resource of another instance, and Holder names that one's object.
	Shared Likeness
	Holder string
	// InUse says that a Delete is of an old copy that other objects have yet to move off.
	InUse bool
	// Expected is where a create will put its resource, if LOTA can look there for it after a crash.
	Expected *runner.Locator
	// Occupied says that someone else's resource is where a create would put its own, and OffLimits that the object may not import that.
	Occupied, OffLimits bool
}

// Stored returns the address under which the ledger has the instance.
func (c Change) Stored() Address {
	return Address{Resource: cmp.Or(c.MovedFrom, c.Address.Resource), OldCopy: c.Address.OldCopy}
}

// Releases reports whether the change leaves its resource to another holder, in place of destroying it.
func (c Change) Releases() bool { return c.Shared == Same && c.Action != runner.Update }

// Destroys reports whether the change ends a resource that is there.
func (c Change) Destroys() bool {
	return c.Action.Destroys() && c.Found != nil && !c.Releases() && !c.LeavesOld
}

// acts is false of a change that only forgets a resource which is gone, or which another holder keeps.
func (c Change) acts() bool {
	return c.Action.Creates() || c.Found != nil && c.Action != runner.NoOp && !c.Releases()
}

// Has reports whether the plan has a change that fits.
func (p Plan) Has(fits func(Change) bool) bool { return slices.ContainsFunc(p.Changes, fits) }

// Complete follows Refreshed. It adds a change for each resource that going on would forget, so that the gate
// judges those too: one that is not found, and one that may exist though the state lacks it.
func (l Ledger) Complete(p Plan) Plan {
	forget, leave, planned := runner.Forget, runner.NoOp, map[Address]bool{}
	if p.Goal == Destroy {
		forget, leave = runner.Delete, runner.Delete
	}
	p.Changes = slices.Clone(p.Changes)
	for _, c := range p.Changes {
		planned[c.Stored()], planned[c.Address] = true, true
	}
	add := func(at Address, action runner.Action) {
		if !planned[at] {
			p.Changes, planned[at] = append(p.Changes, Change{Address: at, Action: action, Found: p.Found[at]}), true
		}
	}
	for _, at := range l.missing(p) {
		add(at, forget)
	}
	for _, address := range l.facts.InDoubt() {
		add(Address{Resource: address}, leave)
	}
	if p.Unlisted != "" && (l.Lost() || l.facts.MayLackResources) {
		add(Address{Resource: p.Unlisted}, leave)
	}
	return p
}

// missing returns the addresses of the instances that a plan has not found.
func (l Ledger) missing(p Plan) []Address {
	return slices.DeleteFunc(l.instances.Addresses(), func(at Address) bool {
		return p.Found[Address{Resource: cmp.Or(p.Moved[at.Resource], at.Resource), OldCopy: at.OldCopy}] != nil
	})
}

// Recreates reports whether a change makes anew a resource that has vanished.
func (l Ledger) Recreates(c Change) bool { return c.Action == runner.Create && l.misses(c) }

// misses reports whether a change is about an instance that the state has, and the provider does not find.
func (l Ledger) misses(c Change) bool { return c.Found == nil && l.instances[c.Stored()] != nil }

// PlanID returns the id of the plan that waits. It starts with a letter, so that YAML never reads it as a number.
func (l Ledger) PlanID() string { return ShortID(l.Digest(l.facts.WaitingPlan, l.facts.PlanCounter)) }

// ShortID returns a digest in the form of a plan's id.
func ShortID(digest string) string { return "p" + digest[:15] }

// withdrawPlan ends the id of the plan that waits, if one does.
func (f *Facts) withdrawPlan() {
	if f.WaitingPlan != "" {
		f.WaitingPlan, f.PlanCounter = "", f.PlanCounter+1
	}
}

// Held is a plan that waits. Its id changes with Digest, and for good when it is applied or withdrawn.
type Held struct {
	Plan Plan
	// Digest is of all that the plan would do, and of all that holds it.
	Digest string
	// Deleted says that its object is.
	Deleted bool
}

// WaitsToUnlock reports whether the plan that waits is an update that follows a destroy which has failed.
func (l Ledger) WaitsToUnlock() bool { return l.facts.WaitingPlan != "" && l.facts.Unlocks }

func (e Held) apply(l *Ledger) {
	l.facts.Unlocks = e.Deleted && e.Plan.Goal == Converge
	if l.facts.WaitingPlan != e.Digest {
		l.facts.withdrawPlan()
		l.facts.WaitingPlan = e.Digest
	}
	if l.facts.Adopted && e.Plan.Goal == Converge {
		l.facts.ArgumentsDigest = "" // it does not match its spec, so deleting it must ask first
	}
}
