package module

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/rollout"
	"github.com/lota-operator/lota/internal/state"
)

// planner finds that the second revision breaks the object called broken, and changes the others.
type planner struct {
	Objects
	// down names an object whose server is.
	down string
}

func (p *planner) Try(_ context.Context, o *object.Object, m *catalog.Module) rollout.Trial {
	if o.Name == p.down {
		return rollout.Trial{Finding: rollout.Breaks, Reason: v1alpha1.ReasonPlanFailed}
	}
	if o.Name == "broken" && m.Version.Revision == "v2" {
		return rollout.Trial{Finding: rollout.Breaks}
	}
	return rollout.Trial{Finding: rollout.Changes, Digest: o.Name}
}

// bench is a rollout whose only wave waits for an approval.
type bench struct {
	rollout.Situation
	planner    planner
	workers    *workers
	objects    map[object.Key]*object.Object
	generation int64
}

func newBench(t *testing.T, names ...string) *bench {
	b := &bench{objects: map[object.Key]*object.Object{}, generation: 1}
	b.workers = newWorkers(t.Context(), &b.planner, func() {})
	b.Spec.Waves, b.Progress = []v1alpha1.Wave{{Approval: true}}, rollout.Progress{Serial: 2, Wanted: "v2", From: "v1", To: "v2", Stable: "v1"}
	for _, name := range names {
		o := &object.Object{}
		o.Name = name
		b.objects[o.Key()], b.Members = o, append(b.Members, rollout.Member{Key: o.Key(), Pin: state.Pin{Revision: "v1"}})
	}
	return b
}

// step returns the phase from before the trials that it starts have ended.
func (b *bench) step() v1alpha1.RolloutPhase {
	b.Members = b.workers.inform(b.Members, b.objects, b.Progress, b.generation)
	d := rollout.Decide(b.Situation)
	b.Progress = d.Progress
	b.workers.try(b.Members, b.objects, &catalog.Module{Revisions: &catalog.Revisions{
		To: "v2", Versions: map[string]*catalog.ModuleVersion{"v1": {Revision: "v1"}, "v2": {Revision: "v2"}},
	}})
	synctest.Wait()
	return d.Status.Phase
}

func TestAnEditDoesNotLiftAStopWhileTheObjectIsPlannedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "broken", "other")
		b.step()
		for _, edit := range []*int64{new(int64(0)), &b.objects[b.Members[0].Key].Generation, &b.generation} {
			if *edit++; b.step() != v1alpha1.RolloutStopped {
				t.Fatal("the rollout has gone on")
			}
		}
	})
}

func TestNoNumberOfEditsToTheLotaModuleEndsAWave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t, "only")
		for range 10 {
			b.generation++
			if first, second := b.step(), b.step(); first != v1alpha1.RolloutPlanning || second != v1alpha1.RolloutAwaitingApproval || b.Done {
				t.Fatalf("after an edit it is %s, and then %s", first, second)
			}
		}
	})
}

func TestAnOutageThatBeginsBeforeAWaveHasChangedKeepsTheNextFromBeginning(t *testing.T) {
	for name, goOn := range map[string]func(*bench){
		"resumed": func(b *bench) { b.Request = rollout.Request(v1alpha1.RequestResume, 2, "now") },
		"edited":  func(b *bench) { b.objects[b.Members[0].Key].Generation++ },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := newBench(t, "staging", "prod")
				b.Members[1].Wave = 1
				b.step()
				b.planner.down = "staging"
				b.generation++
				if b.step(); b.step() != v1alpha1.RolloutWaiting || b.Wave != 0 {
					t.Fatalf("it is at the wave %d", b.Wave)
				}
				goOn(b)
				for range 3 {
					b.step()
					time.Sleep(editDelay)
				}
				if b.Wave != 1 {
					t.Error("it still waits")
				}
			})
		})
	}
}
