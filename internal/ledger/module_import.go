package ledger

import (
	"maps"
	"slices"

	"github.com/lota-operator/lota/internal/runner"
)

// ToImport returns the addresses among a module's imports whose ids are to be followed, before a plan or instead of it.
func (l Ledger) ToImport(imports map[string]string, p Plan) (addresses []string) {
	for _, address := range slices.Sorted(maps.Keys(imports)) {
		at, known := Address{Resource: address}, l.facts.KnownImports[address]
		isNew := known != l.Digest(imports[address])
		switch {
		case slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Address == at && c.Action == runner.Create }):
		case l.Instance(at) == nil && (isNew || l.MayHaveMade(address)): // otherwise its address has left the module
		case isNew && slices.Contains(l.InDoubt(), address):
		case isNew && known != "" && l.facts.Adopted: // a wrong id can be corrected until the first change
		default:
			continue
		}
		addresses = append(addresses, address)
	}
	return addresses
}

// ImportsFollowed is a module's lifecycle.imports, once none of them is ToImport any more.
type ImportsFollowed struct{ IDs map[string]string }

func (e ImportsFollowed) apply(l *Ledger) {
	l.facts.KnownImports = map[string]string{}
	for address, id := range e.IDs {
		l.facts.KnownImports[address] = l.Digest(id)
	}
}

// ModuleImported is resources that a person has named as a module's own, or that come from Terraform's state.
type ModuleImported struct{ Found Instances }

func (e ModuleImported) apply(l *Ledger) {
	doubts := slices.Clone(l.InDoubt())
	for at, instance := range e.Found {
		old, inDoubt := l.Instance(at), slices.Contains(l.InDoubt(), at.Resource)
		if inDoubt && sameName(old, instance) { // what was there before the create says nothing of its result
			continue
		}
		if inDoubt && old != nil { // create_before_destroy
			l.put(Address{Resource: at.Resource, OldCopy: l.facts.Intent.oldCopyKey()}, old)
		}
		l.facts.Adopted = l.facts.Adopted || !inDoubt
		doubts = slices.DeleteFunc(doubts, func(address string) bool { return address == at.Resource })
		l.put(at, instance)
	}
	if intent := l.facts.Intent; len(doubts) == 0 {
		l.facts.Intent = nil
	} else {
		l.facts.Intent = &Intent{ID: intent.ID, Started: intent.Started, Addresses: doubts}
	}
	l.withdrawPlan()
	l.facts.ArgumentsDigest, l.facts.MayLackResources, l.lost = "", l.facts.MayLackResources || l.lost, false
}
