package ledger

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lota-operator/lota/api/v1alpha1"
)

// This file walks Retain and moves, which take two objects. It is a model of controllers/object/move.go and delete.go.

var names = [2]string{"a/old", "a/new"}

// party is an object and the record under its name.
type party struct {
	Exists, Deleted bool
	UID, Lineage    string
	OnDelete        v1alpha1.OnDelete
	// Inherits says that its movedFrom names the other.
	Inherits bool
	Record   *stored
}

// estate is two objects, and the one resource that the first has made.
type estate struct {
	Parties [2]party
	// Standing says that the resource has not been destroyed.
	Standing bool
	Serials  int
	// Late is a write of a record whose sender has given up on it. It lands only if the record is still the one in LateOver.
	Late, LateOver *stored
	LateFor        int
}

// settlement is one run of the operator for one of the two.
type settlement struct {
	*estate
	me, luck     int
	self, other  *party
	ledger       Ledger
	after        transition
	fault, wrong string
}

func (s *settlement) meets(fault string) bool {
	if s.luck--; s.luck == 0 {
		s.fault = fault
	}
	return s.luck == 0
}

func (s *settlement) write(what string, do func()) {
	if s.meets("a crash before " + what) {
		panic(ended{})
	}
	do()
}

func (s *settlement) save(what string, e Event) {
	s.ledger = s.after(s.ledger, e)
	s.write(what, func() { s.self.Record = &stored{Open(s.ledger.facts, s.ledger.instances)} })
}

func (s *settlement) mark() { s.write("marking", func() { s.self.Lineage = s.ledger.facts.Lineage }) }

func (s *settlement) saveOther(what string, e Event) {
	next := &stored{s.after(s.other.Record.ledger, e)}
	if s.meets("a late write, " + what) {
		s.Late, s.LateOver, s.LateFor = next, s.other.Record, 1-s.me
		panic(ended{})
	}
	s.write(what, func() { s.other.Record = next })
}

func (s *settlement) run() {
	if s.ledger = New(types.UID(s.self.UID), s.self.UID, nil, Requests{}, s.self.Lineage != ""); s.self.Record != nil {
		s.ledger = s.self.Record.ledger
	}
	owned := s.ledger.BelongsTo(types.UID(s.self.UID), s.self.Lineage)
	if s.ledger.facts.Moving && (owned || !s.self.Deleted) {
		if s.other.Record != nil && !s.ledger.IsHeirOf(s.other.Record.ledger) {
			s.saveOther("calling the move off", MoveCalledOff{})
		}
		s.endMove()
	}
	switch {
	case s.self.Deleted:
		s.dispose(owned)
		return
	case s.ledger.facts.MovedTo != "" && (owned || s.hasHeir()):
		return
	case s.ledger.facts.MovedTo != "":
		s.ledger = s.after(s.ledger, Vacated{})
	}
	if s.self.Inherits && s.ledger.WantsMove(names[1-s.me]) {
		if s.other.Record == nil || !s.other.Record.ledger.CanHandOver() {
			return
		}
		s.save("copying", Copied{Old: s.other.Record.ledger, From: names[1-s.me], UID: types.UID(s.self.UID)})
		s.mark()
		s.saveOther("handing over", HandedOver{Heir: s.ledger, To: names[s.me]})
		s.endMove()
	}
	if s.self.Record != nil {
		s.save("claiming", Claimed{UID: types.UID(s.self.UID), Lineage: s.self.Lineage, ArgumentsDigest: "arguments"})
		s.mark()
	}
}

func (s *settlement) endMove() {
	var old Ledger
	if s.other.Record != nil {
		old = s.other.Record.ledger
	}
	if s.save("ending the move", MoveEnded{Old: old}); s.ledger.IsHeirOf(old) && !s.other.Exists {
		s.write("deleting the old record", func() { s.other.Record = nil })
	}
}

func (s *settlement) hasHeir() bool {
	var heir Ledger
	if s.other.Record != nil {
		heir = s.other.Record.ledger
	}
	if s.ledger.facts.MovedTo != "" {
		return heir.facts.Moving && heir.IsHeirOf(s.ledger)
	}
	return s.other.Exists && !s.other.Deleted && s.other.Inherits && !heir.HasTaken(names[s.me])
}

func (s *settlement) dispose(owned bool) {
	switch OnDelete(s.ledger, DeleteFacts{OnDelete: s.self.OnDelete, Foreign: !owned, HasHeir: s.hasHeir()}) {
	case Retain:
		s.save("retaining", Retained{})
	case Destroy:
		if s.ledger.State() == nil {
			return
		}
		if heir := s.other; s.self.OnDelete != v1alpha1.OnDeleteDestroy || heir.Exists && !heir.Deleted && heir.Inherits && (heir.Record == nil || heir.Record.ledger.facts.MovedTo != "") {
			s.wrong = "a resource was destroyed that was to be retained or moved"
		}
		s.Standing = false
		fallthrough
	case Forget:
		s.write("unmarking", func() { s.self.Lineage = "" })
		s.write("deleting the record", func() { s.self.Record = nil })
	}
	s.write("letting go", func() { *s.self = party{Record: s.self.Record} })
}

// owners counts the records that answer for the resource. A copy does only once the other has been emptied in its favour.
func (e *estate) owners() (n int) {
	for i, p := range e.Parties {
		other := e.Parties[1-i].Record
		if p.Record != nil && p.Record.ledger.State() != nil && (!p.Record.ledger.facts.Moving || other != nil && p.Record.ledger.IsHeirOf(other.ledger)) {
			n++
		}
	}
	return n
}

// successors calls visit with each estate that one event leads to.
func (e estate) successors(after transition, visit func(next estate, event, wrong string)) {
	for i, name := range names {
		edit := func(event string, possible bool, change func(*party, *estate)) {
			if next := e; possible {
				change(&next.Parties[i], &next)
				visit(next, event+" "+name, "")
			}
		}
		p := e.Parties[i]
		for _, inherits := range []bool{false, true} {
			edit(fmt.Sprintf("apply, with movedFrom %t,", inherits), !p.Deleted && (!p.Exists || p.Inherits != inherits), func(p *party, e *estate) {
				if p.Inherits = inherits; !p.Exists {
					e.Serials++
					p.Exists, p.UID, p.OnDelete = true, fmt.Sprint("uid", e.Serials), v1alpha1.OnDeleteDestroy
				}
			})
		}
		edit("set Retain on", p.Exists && p.OnDelete != v1alpha1.OnDeleteRetain, func(p *party, _ *estate) { p.OnDelete = v1alpha1.OnDeleteRetain })
		edit("delete", p.Exists && !p.Deleted, func(p *party, _ *estate) {
			if p.Deleted = true; p.Lineage == "" { // with no finalizer it goes at once
				*p = party{Record: p.Record}
			}
		})
		edit("a late write lands on", e.Late != nil && e.LateFor == i && e.LateOver == p.Record, func(p *party, e *estate) { p.Record, e.Late = e.Late, nil })
		for luck := 0; p.Exists; luck++ {
			next := e
			s := &settlement{estate: &next, me: i, luck: luck, self: &next.Parties[i], other: &next.Parties[1-i], after: after}
			func() {
				defer func() {
					if cause := recover(); cause != nil && cause != (ended{}) {
						panic(cause)
					}
				}()
				s.run()
			}()
			if luck > 0 && s.fault == "" {
				break
			}
			visit(next, strings.TrimSuffix("run "+name+", with "+s.fault, ", with "), s.wrong)
		}
	}
}

func walkMoves(after transition, length int) (worlds int, broken string) {
	type trail struct {
		estate
		events string
	}
	start := estate{Standing: true}
	start.Parties[0] = party{Exists: true, UID: "uid", Lineage: "lineage", OnDelete: v1alpha1.OnDeleteDestroy, Record: &stored{made()}}
	seen, next := map[string]bool{}, []trail{{estate: start}}
	for ; length > 0 && broken == ""; length-- {
		reached := next
		next = nil
		for _, from := range reached {
			from.successors(after, func(e estate, event, wrong string) {
				if e.Late == nil || e.LateOver != e.Parties[e.LateFor].Record {
					e.Late, e.LateOver, e.LateFor = nil, nil, 0
				}
				if n := e.owners(); e.Standing && n != 1 {
					wrong = fmt.Sprintf("the resource has %d owners", n)
				}
				if wrong != "" && broken == "" {
					broken = wrong + ", after:" + from.events + "\n  " + event
				}
				if key, _ := json.Marshal(e); !seen[string(key)] && e.Standing {
					seen[string(key)], next = true, append(next, trail{e, from.events + "\n  " + event})
				}
			})
		}
	}
	return len(seen), broken
}

func TestNoSequenceOfMovesLeavesAResourceWithoutExactlyOneOwner(t *testing.T) {
	t.Parallel()
	worlds, broken := walkMoves(Ledger.After, *length+3)
	if t.Logf("%d worlds", worlds); broken != "" {
		t.Fatal(broken)
	}
}

func TestTheWalkOfMovesFindsWhatIsBrokenWhenARuleIsTakenOut(t *testing.T) {
	t.Parallel()
	for want, after := range map[string]transition{
		"2 owners": func(l Ledger, e Event) Ledger { // a copy counts at once
			l = l.After(e)
			l.facts.Moving = false
			return l
		},
		"0 owners": func(l Ledger, e Event) Ledger { // a copy is dropped without a look at the old record
			if _, ok := e.(MoveEnded); ok {
				return l.After(MoveEnded{})
			}
			return l.After(e)
		},
	} {
		if _, broken := walkMoves(after, 4); !strings.Contains(broken, want) {
			t.Errorf("the walk found %q, want %q", broken, want)
		}
	}
}
