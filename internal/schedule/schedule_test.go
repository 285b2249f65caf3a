package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lota-operator/lota/internal/object"
)

func key(name string) object.Key { return object.Key{Name: name} }

func TestOnlyAVersionThatWasNotSeenWakes(t *testing.T) {
	secret := key("secret")
	for name, c := range map[string]struct {
		during, after []string
		saw           string
		wakes         int
	}{
		"our own write, announced early": {during: []string{"9", "10"}, saw: "10"},
		"our own write, announced late":  {after: []string{"9", "10"}, saw: "10"},
		"an edit during the run":         {during: []string{"11"}, saw: "10", wakes: 1},
		"an edit after the run":          {after: []string{"100"}, saw: "99", wakes: 1},
		"a source that was missing":      {after: []string{"1"}, wakes: 1},
	} {
		wakes := 0
		w := NewWatches(func(object.Key, bool) { wakes++ })
		run := w.Begin(key("role"))
		saw := run.Watch(secret)
		for _, version := range c.during {
			w.Changed(secret, version)
		}
		saw(c.saw)
		run.End()
		for _, version := range c.after {
			w.Changed(secret, version)
		}
		if wakes != c.wakes {
			t.Errorf("%s: %d wakes, want %d", name, wakes, c.wakes)
		}
	}
}

func TestADependentWatchesOnlyWhatItsLastRunRead(t *testing.T) {
	var woken []string
	w := NewWatches(func(dependent object.Key, _ bool) { woken = append(woken, dependent.Name) })
	for _, source := range []string{"old", "new"} {
		run := w.Begin(key("role"))
		run.Watch(key(source))
		run.End()
	}
	w.Notify(key("old"), true)
	w.Notify(key("new"), true)
	if !slices.Equal(woken, []string{"role"}) {
		t.Errorf("woken: %v", woken)
	}
	if w.Forget(key("role")); len(w.dependents)+len(w.sources) != 0 {
		t.Errorf("left behind: %v %v", w.dependents, w.sources)
	}
}

func TestEditsGoBeforeChecksWhichLeaveThemRoom(t *testing.T) {
	var woken []string
	lanes := NewLanes(func(k object.Key) { woken = append(woken, k.Name) })
	acquire := func(name string, urgent bool) bool {
		return lanes.Acquire(key(name), key("provider"), Limit{Turns: 2}, urgent)
	}
	got := []bool{acquire("check1", false), acquire("check2", false), acquire("check3", false), acquire("edit1", true), acquire("edit2", true), acquire("check3", true)}
	if want := []bool{true, false, false, true, false, false}; !slices.Equal(got, want) {
		t.Fatalf("turns: %v, want %v", got, want)
	}
	if !lanes.Acquire(key("elsewhere"), key("other"), Limit{Turns: 1}, false) {
		t.Error("a full lane holds back another")
	}
	for _, name := range []string{"check1", "edit1", "edit2"} {
		lanes.Release(key(name))
	}
	if want := []string{"edit2", "check3", "check2"}; !slices.Equal(woken, want) {
		t.Errorf("woken: %v, want %v", woken, want)
	}
}

func TestEveryoneGetsATurnAndNoLaneIsOverfull(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit, provider := 1+random.IntN(5), key("provider")
		holding, waiting := map[object.Key]bool{}, map[object.Key]bool{}
		lanes := NewLanes(func(k object.Key) { holding[k] = true; delete(waiting, k) })
		release := func(k object.Key) {
			delete(holding, k)
			delete(waiting, k)
			lanes.Release(k)
		}
		for range 200 {
			k := key(fmt.Sprint(random.IntN(4)))
			k.Namespace = fmt.Sprint(random.IntN(3))
			switch {
			case random.IntN(3) == 0:
				release(k)
			case lanes.Acquire(k, provider, Limit{Turns: limit, Shared: seed%2 == 0}, random.IntN(2) == 0):
				holding[k] = true
				delete(waiting, k)
			default:
				waiting[k] = true
			}
			if len(holding) > limit || len(waiting) > 0 && len(holding) == 0 {
				t.Fatalf("seed %d: %d hold a turn and %d wait, with a limit of %d", seed, len(holding), len(waiting), limit)
			}
		}
		for len(holding) > 0 {
			for k := range holding {
				release(k)
			}
		}
		if len(waiting) > 0 || lanes.Busy(provider) {
			t.Fatalf("seed %d: %v never got a turn", seed, waiting)
		}
	}
}

func TestANamespaceCannotHoldAllTurnsAndTheNextGoesToWhoHasFewest(t *testing.T) {
	var woken []string
	lanes := NewLanes(func(k object.Key) { woken = append(woken, k.Name) })
	of := func(name string) object.Key { return object.Key{Namespace: name[:1], Name: name} }
	var got []string
	for _, name := range strings.Fields("a1 a2 a3 a4 a5 a6 b1 b2 b3 c1") {
		if lanes.Acquire(of(name), key("provider"), Limit{Turns: 4, Shared: true}, true) {
			got = append(got, name)
		}
	}
	for _, name := range strings.Fields("a1 a2 c1 a3") {
		lanes.Release(of(name))
	}
	if want := "a1 a2 a3 b1, c1 a4 b2 a5"; strings.Join(got, " ")+", "+strings.Join(woken, " ") != want {
		t.Errorf("turns went to %v and then to %v, want %s", got, woken, want)
	}
}

func TestTheChecksOfABatchComeTogether(t *testing.T) {
	const interval = 10 * time.Minute
	start, times := time.Unix(1e9, 0), map[time.Duration]bool{}
	for batch := range 50 {
		phases := map[time.Duration]bool{}
		for now := start; now.Before(start.Add(interval)); now = now.Add(7 * time.Second) {
			wait := CheckWith(fmt.Sprint(batch), interval, now)
			if phases[now.Add(wait).Sub(start)%interval] = true; wait < interval/10 || wait > interval+interval/10 {
				t.Fatalf("a check waits %s", wait)
			}
			times[now.Add(wait).Sub(start)%interval/time.Minute] = true
		}
		if len(phases) != 1 {
			t.Fatalf("the checks of one batch come at %d times", len(phases))
		}
	}
	if len(times) < 8 {
		t.Errorf("50 batches come in only %d different minutes", len(times))
	}
}

func TestRetriesStartQuickAndAreBounded(t *testing.T) {
	for failures, least := range map[int]int{0: 1, 1: 1, 3: 4, 1000: int(longestRetry / firstRetry)} {
		if d := int(Retry(failures) / firstRetry); d < least || d > 2*least {
			t.Errorf("after %d failures the wait is %d times the first", failures, d)
		}
	}
}
