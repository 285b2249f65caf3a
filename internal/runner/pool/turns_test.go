package pool

import (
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

// change begins one in the shared process, as an object would. It returns nil if that has to wait.
func (p busyPool) change() *turn {
	t := &turn{recipe: p.shared.recipe}
	if p.Obstacle(p.provider, runner.ToChange).What != "" || p.turns.begin(t, p.shared) == nil {
		p.turns.end(t)
		return nil
	}
	return t
}

func TestAModuleWithASlowPlanGetsItsTurnAmongLongChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const changeEvery, changeTakes, planTakes = 10, 90, 40
		p, ends := newBusyPool(t), map[int]*turn{}
		for second := range 600 {
			if ends[second] != nil {
				p.turns.end(ends[second])
			}
			if second%changeEvery == 0 {
				ends[second+changeTakes] = p.change()
			}
			if second%planTakes == 5 && p.Obstacle(p.provider, runner.ToChangeBesideFiles).What == "" {
				return
			}
			time.Sleep(time.Second)
		}
		t.Error("it still waits after ten minutes")
	})
}

func TestAModuleThatIsLetInWaitsOnlyBrieflyBehindItsOwnPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newBusyPool(t)
		long := p.change()
		time.Sleep(time.Minute)
		if p.Obstacle(p.provider, runner.ToChangeBesideFiles).What == "" {
			t.Fatal("it is let in beside a long change")
		}
		p.turns.end(long)
		what := p.Obstacle(p.provider, runner.ToChangeBesideFiles).What
		if time.Sleep(handOver + time.Millisecond); what != "" || p.change() == nil {
			t.Errorf("its first change, which needs no files, has to wait: %s", what)
		}
	})
}
