package pool

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfschema"
)

// busyPool is a pool with one shared process that is never started, so that its changes can last for minutes.
type busyPool struct {
	*Pool
	provider *runner.Provider
	shared   *process
}

func newBusyPool(t *testing.T) busyPool {
	t.Helper()
	p := busyPool{Pool: New(Options{}), provider: &runner.Provider{
		Package: &install.Package{Settings: tfschema.NewBlock(nil)}, Settings: cty.EmptyObjectVal, Env: map[string]string{"HOST": "one"},
	}}
	r, err := recipeOf(p.provider, p.everything)
	if err != nil {
		t.Fatal(err)
	}
	p.shared = &process{recipe: r, wanted: 1, client: &client{}}
	return p
}

// changeIn begins a change, and returns nil if that has to wait. One in the shared process is that of an object which has just come.
func (p busyPool) changeIn(in *process) *turn {
	t := &turn{recipe: in.recipe}
	if in == p.shared && p.Obstacle(p.provider, runner.ToChange).What != "" || p.turns.begin(t, in) == nil {
		p.turns.end(t)
		return nil
	}
	return t
}

// own returns a process that a module has in its directory.
func (p busyPool) own(dir string) *process {
	r := p.shared.recipe
	r.key.scope = &scope{dir: dir}
	return &process{recipe: r, wanted: 1, client: &client{}}
}

// isFree asks for a process beside a module's files, and claims that if there is no obstacle.
func (p busyPool) isFree(planTakes time.Duration) bool {
	free := p.Obstacle(p.provider, runner.ToChangeBesideFiles).What == ""
	if free {
		p.Expect(p.provider, runner.ToChangeBesideFiles, planTakes)
	}
	return free
}

func TestAModuleWithASlowPlanGetsItsTurnAmongLongChanges(t *testing.T) {
	for name, rivalIn := range map[string]func(busyPool) *process{
		"of the shared process": func(p busyPool) *process { return p.shared },
		"of another module":     func(p busyPool) *process { return p.own("rival") },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const changeEvery, changeTakes, planTakes = 10, 90, 40
				p, ends, planEnds := newBusyPool(t), map[int]*turn{}, planTakes
				rival := rivalIn(p)
				for second := range 600 {
					if ends[second] != nil {
						p.turns.end(ends[second])
					}
					if second%changeEvery == 0 {
						ends[second+changeTakes] = p.changeIn(rival)
					}
					switch {
					case second == planEnds && p.isFree(0):
						if p.changeIn(p.own("waiting")) == nil {
							t.Error("it is let in, and its change has to wait")
						}
						return
					case second > planEnds && p.isFree(planTakes*time.Second):
						planEnds = second + planTakes
					}
					time.Sleep(time.Second)
				}
				t.Error("it still waits after ten minutes")
			})
		})
	}
}

// afterALongChange returns a pool that has turned a module away, and is quiet now.
func afterALongChange(t *testing.T) busyPool {
	t.Helper()
	p := newBusyPool(t)
	long := p.changeIn(p.shared)
	if time.Sleep(time.Minute); p.isFree(0) {
		t.Fatal("it is let in beside a long change")
	}
	p.turns.end(long)
	return p
}

func TestAModuleThatIsLetInWaitsOnlyBrieflyBehindItsOwnPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := afterALongChange(t)
		free := p.isFree(0)
		if time.Sleep(handOver + time.Millisecond); !free || p.changeIn(p.shared) == nil {
			t.Error("its first change, which needs no files, has to wait")
		}
	})
}

func TestAModuleThatWaitsForAnotherProviderKeepsNoQuietOneFromItsChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := afterALongChange(t)
		for range 20 {
			p.Obstacle(p.provider, runner.ToChangeBesideFiles)
			time.Sleep(time.Second)
		}
		if p.changeIn(p.shared) == nil {
			t.Error("a change still waits behind its place")
		}
	})
}

func TestAnObjectThatWaitsBehindAModuleIsToldSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newBusyPool(t)
		first := p.changeIn(p.shared)
		time.Sleep(time.Minute)
		p.isFree(0)
		time.Sleep(time.Second)
		p.changeIn(p.shared)
		time.Sleep(5 * time.Second)
		p.turns.end(first)
		if what := p.Obstacle(p.provider, runner.ToChange).What; !strings.Contains(what, "first in line") {
			t.Errorf("it waits for %q", what)
		}
	})
}
