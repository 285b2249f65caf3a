package reconcile_test

import (
	"testing"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/test/sim"
)

// line stands in for a pool whose provider may be in a long change.
type line struct {
	busy bool
	// plans counts those that have been let through, and claims has the time that was given with each claim.
	plans  int
	claims []time.Duration
}

func (l *line) Obstacle(_ *runner.Provider, need runner.Need) runner.Obstacle {
	if need == runner.ToPlan {
		l.plans++
	} else if l.busy {
		return runner.Obstacle{What: "a long change", Again: 2 * time.Second}
	}
	return runner.Obstacle{}
}

func (l *line) Expect(_ *runner.Provider, _ runner.Need, planTakes time.Duration) {
	l.claims = append(l.claims, planTakes)
}

func waitingForAProvider(t *testing.T) (world, *line, thing) {
	t.Helper()
	w, l := alone(t), &line{busy: true}
	role := w.ready(sim.Role, "role", "name: a, size: small")
	w.Line = l
	role.set("size: big").Await(v1alpha1.ReasonProgressing, "Waiting for a long change")
	return w, l, role
}

func TestAnObjectThatWaitsForAProviderIsNotPlannedAtEachLook(t *testing.T) {
	w, l, role := waitingForAProvider(t)
	w.RunFor(4 * time.Minute)
	equal(t, "the plans", l.plans, 1)
	equal(t, "the claims", len(l.claims), 0)
	w.RunFor(2 * time.Minute)
	equal(t, "the plans, in case a source has changed", l.plans, 2)
	equal(t, "the claims that keep its place meanwhile", len(l.claims), 1)

	l.busy, l.claims = false, nil
	if role.AwaitReady(); len(l.claims) != 2 || l.claims[0] == 0 || l.claims[1] != 0 {
		t.Errorf("it has claimed the provider for %v; want once before its plan, and once for its apply", l.claims)
	}
}

func TestAnEditThatTakesAChangeBackEndsItsWaitForAProvider(t *testing.T) {
	w, _, role := waitingForAProvider(t)
	role.set("size: small")
	w.RunFor(time.Second)
	equal(t, "the reason", role.Get().Ready().Reason, v1alpha1.ReasonReady)
}
