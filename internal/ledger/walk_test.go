package ledger

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/runner"
)

var length = flag.Int("length", 5, "how many events in a row the walk through the ledger tries")

// patience is how many rounds of advice may be needed to end any hold.
const patience = 10

// history is a world, and how it came about.
type history struct {
	world
	before *history
	event  string
}

func (h *history) then(event string) *history {
	next := &history{world: h.world, before: h, event: event}
	next.Resources = slices.Clone(h.Resources)
	return next
}

func (h *history) String() string {
	if h.before == nil {
		return h.event
	}
	return h.before.String() + "\n  " + h.event
}

// run returns the history after a run of the operator, the promise that this breaks, and whether it has met a fault.
func (h *history) run(after transition, luck int) (next *history, broken string, faulted bool) {
	next = h.then("run")
	next.Status.Ready = false
	p := operate(&next.world, after, luck)
	if p.fault != "" {
		next.event += ", with " + p.fault
	}
	switch r := next.current(); {
	case p.broken != "" || !next.Status.Ready:
	case r == nil || r.Zone != next.Zone || r.Size != next.Size:
		p.broken = "the object is Ready, and its resource is not as the spec says"
	case len(next.strays()) > 0:
		p.broken = "the object is Ready, with a second resource"
	case r.Serial == next.ToReplace:
		p.broken = "a request for a replacement was dropped"
	default:
		next.Asked, next.ToReplace = false, 0
	}
	if p.broken == "" && !next.answersForAll() {
		p.broken = "a resource has no record"
	}
	return next, p.broken, p.fault != ""
}

// answersForAll reports whether each resource is in a state, or something stored says that there may be one more.
func (w *world) answersForAll() bool {
	switch {
	case len(w.strays()) == 0:
		return true
	case w.Gone:
		return false
	case w.Record == nil:
		return w.Lineage != ""
	default:
		return w.Restored || w.Record.ledger.facts.Intent != nil || w.Record.ledger.facts.IDInDoubt || w.Requests.Import != ""
	}
}

// settle has a person follow each status, with no more faults, until the object is Ready or gone.
func (h *history) settle(after transition) (last *history, broken string) {
	for range patience {
		if h.Gone {
			return h, ""
		}
		if h, broken, _ = h.run(after, 0); broken != "" || h.Status.Ready || h.Gone {
			return h, broken
		}
		h = h.then(fmt.Sprintf("follow the advice of %+v", h.Status))
		h.followAdvice()
	}
	return h, "a hold has no way out"
}

// walk tries every sequence of events up to a length, shortest first. It returns
// the number of worlds that they lead to, and the first promise that is broken.
func walk(start world, after transition, length int) (worlds int, broken string) {
	seen := map[[sha256.Size]byte]bool{}
	var next []*history
	visit := func(h *history, promise string) {
		text, _ := json.Marshal(h.world) // none of its fields can fail
		key := sha256.Sum256(text)
		if broken != "" || promise == "" && seen[key] {
			return
		}
		if seen[key], next = true, append(next, h); promise == "" {
			h, promise = h.settle(after)
		}
		if promise != "" {
			broken = promise + ", after:\n  " + h.String()
		}
	}
	blank := &history{world: start, event: "a new object"}
	ready, _, _ := blank.run(after, 0)
	visit(blank, "")
	visit(ready, "")
	for range length {
		reached := slices.DeleteFunc(next, func(h *history) bool { return h.Gone })
		next = nil
		for _, h := range reached {
			for _, event := range happenings {
				if changed := h.then(event.name); event.happen(&changed.world) {
					visit(changed, "")
				}
			}
			for luck := 0; broken == ""; luck++ {
				ran, promise, faulted := h.run(after, luck)
				if visit(ran, promise); luck > 0 && !faulted {
					break
				}
			}
		}
	}
	return len(seen), broken
}

func TestNoSequenceOfEventsBreaksAPromise(t *testing.T) {
	for _, named := range []bool{false, true} {
		for _, createFirst := range []bool{false, true} {
			for _, approval := range []v1alpha1.Approval{v1alpha1.ApprovalOnReplace, v1alpha1.ApprovalNever} {
				t.Run(fmt.Sprintf("named=%t,createBeforeDestroy=%t,%s", named, createFirst, approval), func(t *testing.T) {
					t.Parallel()
					worlds, broken := walk(world{Zone: "a", Named: named, CreateBeforeDestroy: createFirst, RequireApproval: approval}, Ledger.After, *length)
					if broken != "" {
						t.Fatal(broken)
					}
					t.Logf("%d worlds", worlds)
				})
			}
		}
	}
}

func TestTheWalkFindsWhatIsBrokenWhenARuleIsTakenOut(t *testing.T) {
	for name, c := range map[string]struct {
		named bool
		after transition
		want  string
	}{
		"a create that is cut off counts as refused": {want: "a resource has no record", after: func(l Ledger, e Event) Ledger {
			if ended, ok := e.(Ended); ok && ended.Result.Outcome == runner.Unknown {
				ended.Result.Outcome = runner.Refused
				return l.After(ended)
			}
			return l.After(e)
		}},
		"a request is used up when its replacement begins": {want: "request for a replacement was dropped", after: func(l Ledger, e Event) Ledger {
			if began, ok := e.(Began); ok {
				l.handle(began.Requests)
			}
			return l.After(e)
		}},
		"one look is enough": {named: true, want: "a second resource was created", after: func(l Ledger, e Event) Ledger {
			if looked, ok := e.(Looked); ok && looked.Found == nil {
				l.facts.Intent = nil
				return l
			}
			return l.After(e)
		}},
		"a restore goes unnoticed": {want: "a second resource was created", after: func(l Ledger, e Event) Ledger {
			if _, ok := e.(Restored); ok {
				return l
			}
			return l.After(e)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, broken := walk(world{Zone: "a", Named: c.named, RequireApproval: v1alpha1.ApprovalNever}, c.after, 5); !strings.Contains(broken, c.want) {
				t.Errorf("the walk found %q, want %q", broken, c.want)
			}
		})
	}
}
