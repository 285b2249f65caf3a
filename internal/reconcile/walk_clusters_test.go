package reconcile_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/test/sim"
)

// pair is a story in two clusters that have one store, and get their manifests from one repository.
type pair struct{ *story }

func (p pair) Then(event string) pair { return pair{p.story.Then(event)} }

func (p pair) inBoth(do func(main sim.Handle)) {
	for range 2 {
		do(p.object("main"))
		p.w.Clusters().Switch()
	}
}

func (p pair) sync() bool {
	p.inBoth(func(main sim.Handle) {
		if main.Exists() && !main.Get().Terminating() {
			p.put("main", p.zone, p.size)
		}
	})
	return true
}

// pairHappenings happen to the present cluster, or to both. Each reports whether it was possible.
var pairHappenings = []struct {
	name   string
	happen func(p pair, c sim.Clusters) bool
}{
	{"nothing", func(pair, sim.Clusters) bool { return true }},
	{"edit in place", func(p pair, _ sim.Clusters) bool { return flip(&p.size, "0", "1") != "" && p.sync() }},
	{"edit that replaces", func(p pair, _ sim.Clusters) bool { return flip(&p.zone, "a", "b") != "" && p.sync() }},
	{"delete it here", func(p pair, _ sim.Clusters) bool {
		return p.object("main").Exists() && p.object("main").Delete().Name != ""
	}},
	{"take over", func(_ pair, c sim.Clusters) bool { c.TakeOver(); return true }},
	{"the store comes or goes", func(p pair, _ sim.Clusters) bool { p.w.StoreAway = !p.w.StoreAway; return true }},
	{"time passes", func(p pair, c sim.Clusters) bool { p.w.Pass(2 * time.Minute); c.Step(); return true }},
	{"restart", func(p pair, _ sim.Clusters) bool { p.w.Restart(); return true }},
	{"lose the record", func(p pair, _ sim.Clusters) bool {
		return p.object("main").Backup() != nil && p.object("main").LoseRecord().Name != ""
	}},
	{"restore an old record", func(p pair, _ sim.Clusters) bool {
		if p.backup != nil {
			p.w.Restore(p.backup)
		}
		return p.backup != nil
	}},
	{"lose the cluster, and build a new one", func(p pair, c sim.Clusters) bool {
		c.Rebuild()
		return p.put("main", p.zone, p.size).Exists()
	}},
}

// Happenings also has each fault that a takeover can meet. After any of them, either cluster may go on.
func (p pair) Happenings() (next []pair) {
	for _, h := range pairHappenings {
		if changed := p.Then(h.name); h.happen(changed, changed.w.Clusters()) {
			next = append(next, changed)
		}
	}
	for _, fault := range []sim.Fault{sim.Kill, sim.Outage, sim.LostAnswer} {
		for nth := 1; p.w.Clusters().Owner() != p.w.Name; nth++ {
			changed, left := p.Then(fmt.Sprintf("take over, with %s", fault)), nth
			changed.w.Meets = func(f sim.Fault) bool {
				if f == fault {
					left--
				}
				return f == fault && left == 0
			}
			if changed.w.Clusters().TakeOver(); left > 0 {
				break
			}
			next = append(next, changed)
		}
	}
	for _, changed := range next {
		switched := changed.Then("then in the other cluster:")
		switched.w.Clusters().Switch()
		next = append(next, switched)
	}
	return next
}

func isUnderWay(r *state.Record) bool {
	return r != nil && (r.Facts().Intent != nil || r.Facts().Unfinished)
}

func (p pair) Run(name string, _ bool) {
	h, clusters := p.object(name), p.w.Clusters()
	// A change that had been confirmed when the takeover came cannot be held back. For one resource, a replacement is one change.
	confirmed := 0
	p.w.Overtake = func() {
		if isUnderWay(clusters.Stored(h)) && clusters.Owner() == p.w.Name {
			confirmed = map[bool]int{true: 1, false: 2}[p.module]
		}
		clusters.Switch().TakeOver()
		before := p.w.BeforeChange
		p.w.BeforeChange = p.judgeCreate
		h.Run()
		p.w.BeforeChange = before
		clusters.Switch()
	}
	p.w.BeforeChange = func(c sim.Change) {
		switch confirmed--; {
		case clusters.Owner() != p.w.Name && confirmed < 0:
			p.breaks("a cluster that does not own the store has changed a resource")
		case clusters.Owner() == p.w.Name && !isUnderWay(clusters.Stored(h)):
			p.breaks("a change has begun that the store does not tell of")
		}
		p.judgeCreate(c)
	}
	was := h.Get()
	h.Run()
	stored := clusters.Stored(h)
	if h.Exists() && h.Get().IsReady() && h.Get().ResourceVersion != was.ResourceVersion && clusters.Owner() == p.w.Name && !p.isIn(stored, p.current()) {
		p.breaks("the object is Ready before the store has its resource")
	}
	for _, r := range p.w.Resources {
		if !p.writtenOff[r.Serial] && !p.isIn(stored, &r) && (stored == nil || stored.Facts().Intent == nil) {
			p.breaks("the store does not tell of the resource %s", r.ID)
		}
	}
}

func (p pair) isIn(record *state.Record, r *sim.Resource) bool {
	return record != nil && r != nil && slices.ContainsFunc(record.Holdings(), func(h state.Holding) bool { return h.Instance.ID() == r.ID })
}

func (p pair) judgeCreate(c sim.Change) {
	doubles := func(r sim.Resource) bool {
		return !p.writtenOff[r.Serial] && r.Values["name"][0] == c.Resource.Values["name"][0]
	}
	if c.Action == runner.Create && slices.ContainsFunc(p.w.Resources, doubles) {
		p.breaks("a second resource was created")
	}
}

// Settle goes on in the cluster that owns the store, as a story of one cluster does.
func (p pair) Settle(known func(pair) bool) {
	if known(p) {
		return
	}
	clusters := p.w.Clusters()
	if p.w.StoreAway = false; clusters.Owner() != p.w.Name {
		clusters.Switch()
	}
	p.w.Pass(2 * time.Minute)
	clusters.TakeOver() // if the owner has been lost
	if main := p.object("main"); main.Exists() && !main.Get().Terminating() {
		p.story.Settle(func(*story) bool { return false })
	}
}

func (p pair) Summary() string {
	clusters, main := p.w.Clusters(), p.object("main")
	parts := document.List{p.w.StoreAway, clusters.Owner() == p.w.Name, p.zone, p.size, p.w.IDs()}
	p.inBoth(func(sim.Handle) { parts = append(parts, p.describeHere(), clusters.Knows(main)) })
	if stored := clusters.Stored(main); stored != nil {
		parts = append(parts, stored.Facts().InDoubt(), stored.Facts().Unfinished, stored.Holdings())
	}
	return string(document.Marshal(parts))
}

func (p pair) describeHere() (parts document.List) {
	if main := p.object("main"); main.Exists() {
		parts = append(parts, main.Get().Finalizers, main.Get().Terminating(), main.Get().Arguments, main.Get().Ready().Reason)
	}
	if record := p.object("main").Record(); record != nil {
		parts = append(parts, record.Facts().InDoubt(), record.Facts().Unfinished, record.Holdings(), record.InStore.Ahead, record.IsRestored())
	}
	return parts
}

// pairStarts returns an owner that is about to create, to update, to replace and to destroy, each beside a standby. Each also comes
// just after the standby has taken over, when the former owner has yet to hear of that.
func (c cast) pairStarts(t *testing.T) (starts []pair) {
	blank := pair{c.starts(t)[0]}
	blank.w.Clusters().AddStore()
	blank.w.Clusters().Switch()
	blank.put("main", "a", "0")
	blank.w.Clusters().Switch()
	ready := blank.Then("run main in both")
	ready.inBoth(func(main sim.Handle) { main.Run() })
	ready.backup = ready.object("main").Backup()
	starts = []pair{blank}
	for _, h := range pairHappenings[1:4] {
		changed := ready.Then(h.name)
		h.happen(changed, changed.w.Clusters())
		starts = append(starts, changed)
	}
	for _, start := range starts {
		unaware := start.Then("the other cluster takes over")
		unaware.w.Clusters().Switch().TakeOver()
		unaware.w.Clusters().Switch()
		starts = append(starts, unaware)
	}
	return starts
}

func TestNoSequenceOfTwoClustersEventsBreaksAPromise(t *testing.T) {
	// Each event has some twenty times as many worlds after it, so only the first cast takes the last step.
	for i, c := range []cast{{sim.Pet, false, "", false, v1alpha1.ApprovalNever}, {sim.Role, false, "", false, v1alpha1.ApprovalNever}, {sim.Pet, true, "", false, v1alpha1.ApprovalNever}} {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			worlds, broken := walk(c.pairStarts(t), max(*length-min(i, 1), 1), sim.Kill, sim.Outage, sim.LostAnswer, sim.Takeover, sim.CutOffLate)
			if t.Logf("%d worlds", worlds); broken != "" {
				t.Fatal(broken)
			}
		})
	}
}
