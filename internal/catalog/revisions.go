package catalog

import (
	"maps"
	"slices"

	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/rollout"
	"github.com/lota-operator/lota/internal/state"
)

// Revisions are those of a LotaModule, and who may leave theirs. They are immutable.
type Revisions struct {
	// Versions has every one that is remembered, by its id. That is nil if no object was known to need it, or if it has one of the Troubles.
	Versions map[string]*ModuleVersion
	Troubles map[string]string
	// To is the id of the one that is rolled out, and Passed counts the waves that have got it.
	To      string
	Passed  int
	Tickets map[object.Key]*Ticket
	// Unpinned is as in a rollout.Progress.
	Unpinned string
}

// Ticket is one that has been given out.
type Ticket struct {
	rollout.Ticket
	// Answer is told where the object is after each run that has used the ticket, unless it waits as was expected. It must not block.
	Answer func(state.Pin)
}

func (r *Revisions) serveAlike(other *Revisions) bool {
	if r == nil || other == nil {
		return r == other
	}
	// A revision that the last object has left is no news to any.
	for id, version := range other.Versions {
		if version != nil && !version.Same(r.Versions[id]) {
			return false
		}
	}
	return r.Passed == other.Passed && maps.Equal(r.Troubles, other.Troubles)
}

// Serving is a LotaModule as one object gets it.
type Serving struct {
	*Module
	// Version is nil if its revision cannot be served, and Trouble is then why, or "" if that is about to be loaded.
	Version *ModuleVersion
	Trouble string
	// Pin is the one that it was chosen by.
	Pin    state.Pin
	Ticket *Ticket
}

// For returns the revision that an object gets, given its record's pin. Wave is asked only of a new object in the middle of a rollout.
func (m *Module) For(o *object.Object, pin state.Pin, wave func() int) Serving {
	s, r := Serving{Module: m, Version: m.Version, Trouble: m.Trouble, Pin: pin}, m.Revisions
	if r == nil {
		return s
	}
	id := pin.Revision
	_, known := r.Versions[id]
	switch s.Ticket = r.Tickets[o.Key()]; {
	case s.Ticket != nil:
		id = r.To
	case known && pin.Module == object.ModuleKey(m.Namespace, m.Name).Ref():
	case pin.Module == "" && o.Status.StateSecret != "" && (r.Versions[r.Unpinned] != nil || r.Troubles[r.Unpinned] != ""):
		id = r.Unpinned
	case o.Status.StateSecret == "" && !r.Versions[r.To].Same(m.Version) && wave() < r.Passed:
		id = r.To
	default:
		return s
	}
	s.Version, s.Trouble = r.Versions[id], r.Troubles[id]
	return s
}

// IsCurrent reports whether the catalog, which has now, would still serve the object in this way.
func (s Serving) IsCurrent(now *Module, key object.Key) bool {
	switch {
	case now == nil:
		return false
	case now.Revisions == nil || s.Version == nil:
		return now.Version.Same(s.Version)
	default:
		return now.Revisions.Versions[s.Version.Revision].Same(s.Version) && (s.Ticket == nil || s.Ticket == now.Revisions.Tickets[key])
	}
}

// At returns the module as it would be if every object were on a version.
func (m *Module) At(v *ModuleVersion) *Module {
	at := *m
	at.Version, at.Trouble, at.Revisions = v, "", nil
	return &at
}

// ResourceTypes returns those of every revision that is served, sorted.
func (m *Module) ResourceTypes() (types []string) {
	versions := []*ModuleVersion{m.Version}
	if m.Revisions != nil {
		versions = slices.AppendSeq(versions, maps.Values(m.Revisions.Versions))
	}
	for _, v := range versions {
		if v != nil {
			types = append(types, v.Tree.ResourceTypes()...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(types)))
}
