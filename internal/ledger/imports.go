package ledger

import (
	"maps"
	"slices"
	"time"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfstate"
)

// ToImport returns the addresses whose import ids are to be followed. It is asked before a plan is made, of a
// plan that has only its Goal and Imports, and again of the plan itself. Corrected names the addresses whose
// ids, though spelt as before, now have other values than were imported.
func (l Ledger) ToImport(p Plan, corrected []string) (addresses []string) {
	for _, address := range slices.Sorted(maps.Keys(p.Imports)) {
		at, known := Address{Resource: address}, l.facts.KnownImports[address]
		// Only a new id answers a doubt: one that is left from an adoption may name another resource by now.
		isNew, inDoubt := known != l.Digest(p.Imports[address]), slices.Contains(l.facts.InDoubt(), address)
		planned := func(fits func(Change) bool) bool {
			return p.Has(func(c Change) bool { return c.Address == at && fits(c) })
		}
		switch empty := l.instances[at] == nil; {
		case empty && (inDoubt || l.Lost() || l.facts.MayLackResources):
		case empty && isNew && p.Goal != Destroy: // an id that has never been followed names nothing of a deleted object's
		case isNew && (inDoubt || planned(l.mayHaveAnotherID)):
		case planned(func(c Change) bool { return c.Action == runner.Create }) && (empty || p.Goal != Observe) && (isNew || len(l.Doubts(at, p.Place)) == 0):
			// The id may name where it went. On another server it names a stranger.
		case !empty && l.facts.Adopted && (isNew && known != "" || slices.Contains(corrected, address)): // a wrong id can be corrected until the first change
		default:
			continue
		}
		addresses = append(addresses, address)
	}
	return addresses
}

// Imported is resources that a person has named as the object's own, or that come from Terraform's state.
type Imported struct {
	Found Instances
	Place Place
	// Imports has, by address, the ids that named them as the spec spells those, and Claims has the tags of their values.
	Imports, Claims map[string]string
	Requests        Requests
	// ToDestroy says that the object is deleted, and that the ids name what it had made.
	ToDestroy bool
	Now       time.Time
}

func (e Imported) apply(l *Ledger) {
	for _, at := range e.Found.Addresses() {
		if id := e.Imports[at.Resource]; id != "" {
			l.facts.KnownImports = with(l.facts.KnownImports, at.Resource, l.Digest(id))
		}
		if l.predates(at, e.Found[at]) {
			continue
		}
		l.takeAsOwn(at, e.Found[at], e.Requests, e.Now)
		if claim := e.Claims[at.Resource]; claim != "" {
			l.facts.ImportClaims = with(l.facts.ImportClaims, at.Resource, claim)
		}
		l.facts.Adopted = l.facts.Adopted || !e.ToDestroy
	}
	if !slices.ContainsFunc(l.instances.Addresses(), func(at Address) bool { return at.OldCopy == "" && e.Found[at] == nil }) {
		l.facts.Sighting, l.facts.Servers = e.Place.sighting(), nil
	}
}

// predates reports whether a resource was there before a create at its address that is in doubt, and so says nothing of its result.
func (l Ledger) predates(at Address, found *tfstate.Instance) bool {
	if !slices.Contains(l.facts.InDoubt(), at.Resource) {
		return false
	}
	for own, instance := range l.instances {
		if own.Resource == at.Resource && SameName(instance, found) && (own.OldCopy != "" || !l.facts.Intent.DestroysFirst) {
			return true
		}
	}
	return false
}

// takeAsOwn puts at an address an instance that was read from the provider, which ends the doubt about that address.
func (l *Ledger) takeAsOwn(at Address, instance *tfstate.Instance, requests Requests, now time.Time) {
	state, intent := with(l.instances, at, instance), l.facts.Intent
	inDoubt := slices.Contains(l.facts.InDoubt(), at.Resource)
	if old := l.instances[at]; !SameName(old, instance) {
		l.facts.ImportClaims = without(l.facts.ImportClaims, func(address string) bool { return address == at.Resource })
		if requests.mayReplace(at) {
			l.facts.handle(requests)
		}
		if inDoubt && old != nil && !intent.DestroysFirst { // it is still there, beside its successor
			if state[Address{Resource: at.Resource, OldCopy: OldCopyKey(intent.ID)}] = old; intent.KeepsOld {
				l.facts.keepOldCopy(OldCopyKey(intent.ID), now)
			}
		}
	}
	// An old copy that is in use again must not be destroyed.
	maps.DeleteFunc(state, func(own Address, old *tfstate.Instance) bool {
		return own != at && own.Resource == at.Resource && at.OldCopy == "" && SameName(old, instance)
	})
	if l.setState(state); inDoubt {
		rest := *intent
		rest.Addresses = slices.DeleteFunc(slices.Clone(rest.Addresses), func(address string) bool { return address == at.Resource })
		if l.facts.Intent = &rest; len(rest.Addresses) == 0 {
			l.facts.Intent = nil
		}
	}
	l.facts.withdrawPlan()
	l.facts.ArgumentsDigest, l.facts.MayLackResources, l.absence = "", l.facts.MayLackResources || l.Lost(), Unused
}
