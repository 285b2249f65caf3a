package engines

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/pool"
	"github.com/lota-operator/lota/internal/runner/tfplugin"
	"github.com/lota-operator/lota/internal/tfschema"
)

func TestSiblingsThatShareAParentLoseNoUpdate(t *testing.T) {
	const entries = 20
	for name, providerOf := range map[string]func(p pooled, i int) *runner.Provider{
		"OneProcess": func(p pooled, _ int) *runner.Provider { return p.provider(testProvider) },
		"AcrossRecycles": func(p pooled, _ int) *runner.Provider {
			provider := p.provider(testProvider)
			provider.Process.MaxAge = 300 * time.Millisecond
			return provider
		},
		"AcrossTenants": func(p pooled, i int) *runner.Provider {
			provider := p.provider(testProvider)
			provider.Tenant = fmt.Sprint(i % 2)
			return provider
		},
		"AcrossANewCredential": func(p pooled, i int) *runner.Provider {
			provider := p.providerWith(testProvider, "", fmt.Sprintf(`{"root": %q, "token": "t%d"}`, p.world, i%2))
			provider.Name = "one"
			return provider
		},
	} {
		t.Run(name, func(t *testing.T) {
			pooledOnBothEngines(t, func(t *testing.T, p pooled) {
				var creates sync.WaitGroup
				for i := range entries {
					s := p.subject(providerOf(p, i), tfschema.Managed, "lotatest_entry")
					request := s.request(runner.Converge, fmt.Sprintf(`{"name": "n%d"}`, i))
					creates.Go(func() {
						time.Sleep(time.Duration(i) * 40 * time.Millisecond)
						plan, err := s.engine.Plan(t.Context(), request)
						if err == nil {
							err = s.apply(t.Context(), plan)
						}
						if err != nil {
							t.Error(err)
						}
					})
				}
				creates.Wait()
				if list := strings.Fields(p.read("list")); len(list) != entries || (p.configures() == 1) != (name == "OneProcess") {
					t.Errorf("%d processes left the list %v", p.configures(), list)
				}
			})
		})
	}
}

func TestChangesGoToTheOldProcessWhileThatIsInALongOne(t *testing.T) {
	p := newPooled(t, pool.Options{LongChange: 100 * time.Millisecond})
	slow, next := p.hang("slow", "hang"), p.resource("lotatest_fault")
	next.Provider.Process.MaxAge = time.Nanosecond
	next.converge(`{"name": "next"}`, "Create")
	if pid := p.awaitFault("next"); pid != slow.pid || p.configures() < 2 {
		t.Errorf("of %d processes, %d made a change while %d was in one", p.configures(), pid, slow.pid)
	}
	p.write("slow.release", "")
	check(t, <-slow.result)
	awaitExit(t, slow.pid)
}

func TestAChangeWithNewSettingsWaitsForOneWithTheOldHoweverLongThatTakes(t *testing.T) {
	p := newPooled(t, pool.Options{LongChange: 100 * time.Millisecond})
	subjectWith := func(token, account string) *subject {
		provider := p.providerWith(testProvider, "", fmt.Sprintf(`{"root": %q, "token": %q}`, p.world, token))
		provider.Name, provider.Account = "one", account
		return p.subject(provider, tfschema.Managed, "lotatest_fault")
	}
	old, edited := subjectWith("first", "a"), subjectWith("second", "a")
	slow := old.start(t.Context(), old.plan(runner.Converge, `{"name": "slow", "on_create": "hang"}`, "Create"))
	p.awaitFault("slow")
	eventually(t, "the pool names the obstacle", func() bool {
		return strings.Contains(p.Obstacle(edited.Provider, runner.ToChange).What, "earlier settings")
	})
	waiting := edited.start(t.Context(), edited.plan(runner.Converge, `{"name": "waiting"}`, "Create"))
	subjectWith("third", "b").converge(`{"name": "elsewhere"}`, "Create")
	select {
	case err := <-waiting:
		t.Fatalf("it went ahead beside the other: %v", err)
	case <-time.After(time.Second):
	}
	p.write("slow.release", "")
	check(t, errors.Join(<-slow, <-waiting))
}

func TestPastTheMemoryLimitAnUnusedProcessGoesAndOneAtWorkStays(t *testing.T) {
	p := newPooled(t, pool.Options{MostMemory: 1})
	providerWith := func(token string) *runner.Provider {
		return p.providerWith(testProvider, "", fmt.Sprintf(`{"root": %q, "token": %q}`, p.world, token))
	}
	first := p.pid(providerWith("first"))
	slow := p.hang("slow", "hang")
	awaitExit(t, first)
	if what := p.Obstacle(providerWith("first"), runner.ToPlan).What; !strings.Contains(what, "--provider-memory") {
		t.Errorf("while another process is at work, a new one waits for %q", what)
	}
	p.write("slow.release", "")
	check(t, <-slow.result)
	eventually(t, "there is room", func() bool { return p.Obstacle(providerWith("first"), runner.ToPlan).What == "" })
	awaitExit(t, slow.pid)
}

func TestAProcessThatIsNeverIdleGivesWayToThoseThatWaitForMemory(t *testing.T) {
	p := newPooled(t, pool.Options{MostMemory: 1, Patience: time.Millisecond})
	providerWith := func(token any) *runner.Provider {
		return p.providerWith(testProvider, "", fmt.Sprintf(`{"root": %q, "token": "%v"}`, p.world, token))
	}
	useIfAllowed := func(provider *runner.Provider) bool {
		return p.Obstacle(provider, runner.ToPlan).What == "" && p.pid(provider) > 0
	}
	busy, waiting := providerWith("busy"), providerWith("waiting")
	eventually(t, "the other has its turn", func() bool {
		useIfAllowed(busy)
		return useIfAllowed(waiting)
	})

	for i := range 20 {
		p.Obstacle(providerWith(i), runner.ToPlan)
	}
	if last := p.Obstacle(providerWith("late"), runner.ToPlan); last.Again <= time.Second {
		t.Errorf("the last of a long line asks again after %v", last.Again)
	}
}

func TestAProcessInAChangeWithNoEndInSightKeepsItsOtherWork(t *testing.T) {
	p := newPooled(t, pool.Options{MostMemory: 1, Patience: time.Nanosecond})
	slow := p.hang("slow", "hang")
	for range 3 {
		p.Obstacle(p.providerWith(testProvider, "", fmt.Sprintf(`{"root": %q, "token": "waiting"}`, p.world)), runner.ToPlan)
	}
	if what := p.Obstacle(slow.Provider, runner.ToPlan).What; what != "" {
		t.Errorf("it waits for %s", what)
	}
	p.write("slow.release", "")
	check(t, <-slow.result)
}

func TestLongChangesOneAfterAnotherDoNotKeepAnotherProcessWaitingForEver(t *testing.T) {
	t.Run("in its turn", func(t *testing.T) { waitBehindLongChanges(t, false) })
	t.Run("outside", func(t *testing.T) { waitBehindLongChanges(t, true) })
}

func waitBehindLongChanges(t *testing.T, outside bool) {
	p := newPooled(t, pool.Options{LongChange: 50 * time.Millisecond})
	open := func(tenant string) *pool.Session {
		provider := p.provider(testProvider)
		provider.Tenant = tenant
		session, err := p.Open(t.Context(), pool.Use{Provider: provider})
		check(t, err)
		t.Cleanup(session.Close)
		return session
	}
	busy, neighbour := open("busy"), open("neighbour")
	results := map[string]<-chan pool.Exchange{}
	create := func(session *pool.Session, name string) {
		results[name] = p.create(t.Context(), session, name)
		time.Sleep(time.Second) // it has begun and is long by then, or is in line
	}
	finish := func(name string) {
		p.awaitFault(name)
		p.write(name+".release", "")
		check(t, (<-results[name]).Err)
	}
	create(busy, "first")
	p.awaitFault("first")
	if outside {
		provider := p.provider(testProvider)
		provider.Tenant = "neighbour"
		eventually(t, "it is turned away", func() bool { return p.Obstacle(provider, runner.ToChange).What != "" })
	} else {
		create(neighbour, "waiting")
	}
	create(busy, "second")
	p.awaitFault("second")
	finish("first")
	create(busy, "third")
	finish("second")
	if outside {
		create(neighbour, "waiting")
	}
	finish("waiting")
	finish("third")
}

func TestAnUnsharedProcessWaitsForItsOwnPredecessorAndNoOther(t *testing.T) {
	p := newPooled(t, pool.Options{})
	p.process = runner.Process{Private: true, MaxAge: time.Nanosecond}
	other := p.hang("other", "hang")
	session, err := p.Open(t.Context(), pool.Use{Provider: p.provider(testProvider)})
	check(t, err)
	defer session.Close()

	first := p.create(t.Context(), session, "first")
	p.awaitFault("first")
	hurried, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	p.write("second.release", "")
	if second := <-p.create(hurried, session, "second"); second.Sent {
		t.Error("a successor made a change while its predecessor was in one")
	}
	p.write("first.release", "")
	p.write("other.release", "")
	check(t, errors.Join((<-first).Err, <-other.result))
}

// create sends a session one create that waits for its release, with no plan before it.
func (p pooled) create(ctx context.Context, session *pool.Session, name string) <-chan pool.Exchange {
	resource := p.resource("lotatest_fault").Resource
	value, err := resource.Decode(object(p.t, fmt.Sprintf(`{"name": %q, "on_create": "hang"}`, name)))
	check(p.t, err)
	planned, err := tfplugin.Encode(value, resource.Type)
	check(p.t, err)
	none, err := tfplugin.Encode(cty.NullVal(resource.Type), resource.Type)
	check(p.t, err)
	result := make(chan pool.Exchange, 1)
	go func() {
		result <- session.Apply(ctx, &tfplugin.ApplyResourceChange_Request{TypeName: resource.Name, PriorState: none, PlannedState: planned, Config: planned})
	}()
	return result
}

func TestABusyProcessLetsAWaitingOneHaveItsTurn(t *testing.T) {
	p := newPooled(t, pool.Options{})
	// Its changes overlap, so left to itself it is never out of one.
	done := make(chan struct{})
	var busy sync.WaitGroup
	defer busy.Wait()
	defer close(done)
	for worker := range 4 {
		s := p.resource("lotatest_entry")
		request := s.request(runner.Converge, fmt.Sprintf(`{"name": "busy%d"}`, worker))
		busy.Go(func() {
			for {
				plan, err := s.engine.Plan(t.Context(), request)
				if err == nil {
					err = s.apply(t.Context(), plan)
				}
				if err != nil {
					t.Error(err)
					return
				}
				select {
				case <-done:
					return
				default:
				}
			}
		})
	}
	eventually(t, "it is busy", func() bool { return len(strings.Fields(p.read("list"))) > 4 })

	neighbour := p.resource("lotatest_entry")
	neighbour.Provider.Tenant = "neighbour"
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	check(t, neighbour.apply(ctx, neighbour.plan(runner.Converge, `{"name": "neighbour"}`, "Create")))
	neighbour.converge(`{"name": "neighbour"}`, "NoOp")
}
