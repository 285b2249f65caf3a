package ledger

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// A move takes three writes. The heir stores a copy of the old record, which counts for nothing yet. The old record
// is then emptied, by compare-and-swap, and that one write makes the heir the owner. At last the heir notes so.
// Objects are named as namespace/name.

// Move is what a record knows of moves.
type Move struct {
	// MovedFrom is where the instances came from. Moving says that they are only a copy so far.
	MovedFrom string `json:"movedFrom,omitempty"`
	Moving    bool   `json:"moving,omitempty"`
	// Unmatched holds from a move until the resource has been as the heir's spec says.
	Unmatched bool `json:"unmatched,omitempty"`
	// MovedTo is the heir that has the instances now, and HeirLineage tells it from a later one of its name.
	MovedTo     string `json:"movedTo,omitempty"`
	HeirLineage string `json:"heirLineage,omitempty"`
	// AllowedHeir is the movedTo of the object that retained the record.
	AllowedHeir string `json:"allowedHeir,omitempty"`
	// CalledOff counts the moves out of this record that were.
	CalledOff int `json:"calledOff,omitempty"`
}

// WantsMove reports whether an object with this movedFrom has yet to take that record. One that has handed its own over takes
// none, or two objects that name each other would pass a resource back and forth.
func (l Ledger) WantsMove(from string) bool {
	return from != "" && (l.facts.Moving || !l.Occupied() && l.facts.MovedFrom != from && l.facts.MovedTo == "")
}

// HasTaken reports whether the record is that of an heir whose move from this object is over.
func (l Ledger) HasTaken(from string) bool { return l.facts.MovedFrom == from && !l.facts.Moving }

// MayInherit reports whether an heir may take the record of an object that has this movedTo.
func MayInherit(heir, old, movedTo string) bool {
	if movedTo != "" {
		return movedTo == heir
	}
	namespace, _, _ := strings.Cut(old, "/")
	return heir != old && strings.HasPrefix(heir, namespace+"/")
}

// CanHandOver reports whether a record has something to give.
func (l Ledger) CanHandOver() bool { return l.Occupied() && !l.facts.Moving }

// IsHeirOf reports whether old has been emptied in favour of this very record.
func (l Ledger) IsHeirOf(old Ledger) bool {
	return old.facts.MovedTo != "" && old.facts.HeirLineage == l.facts.Lineage
}

// Retained is a deleted object that leaves its record. MovedTo is its spec's.
type Retained struct{ MovedTo string }

func (e Retained) apply(l *Ledger) {
	l.facts.Retained, l.facts.AllowedHeir, l.facts.LastLifecycle = true, e.MovedTo, nil
}

// Copied is the first write of a move, to the heir's record.
type Copied struct {
	Old      Ledger
	From     string
	UID      types.UID
	Requests Requests
}

func (e Copied) apply(l *Ledger) {
	lineage, counter := l.facts.Lineage, max(l.facts.PlanCounter, e.Old.facts.PlanCounter)
	*l = e.Old
	l.facts.Owner, l.facts.Lineage, l.facts.WaitingPlan, l.facts.PlanCounter = e.UID, lineage, "", counter+1
	l.facts.Retained, l.facts.LastLifecycle, l.facts.Move = false, nil, Move{MovedFrom: e.From, Moving: true, Unmatched: true}
	l.facts.handle(e.Requests)
}

// HandedOver is the second, to the old record.
type HandedOver struct {
	Heir Ledger
	To   string
	// Left is the object that has the old name now, if one does. It must say Moved, even if it has yet to claim the record.
	Left types.UID
}

func (e HandedOver) apply(l *Ledger) {
	l.facts.Owner = cmp.Or(e.Left, l.facts.Owner)
	l.empty(Move{MovedTo: e.To, HeirLineage: e.Heir.facts.Lineage})
}

// MoveCalledOff is written to the old record of a move that was cut off, so that a HandedOver that is still on its way fails.
type MoveCalledOff struct{}

func (MoveCalledOff) apply(l *Ledger) { l.facts.CalledOff++ }

// MoveEnded is the third, to the heir's record. Old is the old one as it is stored now, or a blank. Unless that has handed over, the copy goes.
type MoveEnded struct{ Old Ledger }

func (e MoveEnded) apply(l *Ledger) {
	if l.facts.Moving = false; !l.IsHeirOf(e.Old) {
		l.empty(Move{})
	}
}

// Vacated is a record that was handed over, and that a new object of its name finds once the heir needs it no more.
type Vacated struct{}

func (Vacated) apply(l *Ledger) { l.facts.Move = Move{} }

func (l *Ledger) empty(move Move) {
	was := l.facts
	*l = Ledger{facts: Facts{Owner: was.Owner, Lineage: was.Lineage, DigestKey: was.DigestKey, PlanCounter: was.PlanCounter + 1, Move: move}}
}
