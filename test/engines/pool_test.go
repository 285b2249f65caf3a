package engines

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/pool"
)

// pooled is a rig whose processes a test watches.
type pooled struct {
	*rig
	*pool.Pool
}

func newPooled(t *testing.T, options pool.Options) pooled {
	t.Parallel()
	r := onDirect.rig(t, options)
	return pooled{r, r.pool}
}

func pooledOnBothEngines(t *testing.T, test func(*testing.T, pooled)) {
	onEach(t, bothEngines, pool.Options{}, func(t *testing.T, r *rig) { test(t, pooled{r, r.pool}) })
}

// pid returns the process that serves the provider now.
func (p pooled) pid(provider *runner.Provider) int {
	p.t.Helper()
	s, err := p.probe(provider, `{}`)
	check(p.t, err)
	pid, err := strconv.Atoi(s.get("pid"))
	check(p.t, err)
	return pid
}

func (p pooled) configures() int { return strings.Count(p.read("configured"), "\n") }

// call is a create that has reached the provider, and waits there.
type call struct {
	*subject
	pid    int
	result <-chan error
	cancel func()
}

func (p pooled) hang(name, mode string) call {
	p.t.Helper()
	s := p.resource("lotatest_fault")
	ctx, cancel := context.WithCancel(p.t.Context())
	result := s.start(ctx, s.plan(runner.Converge, fmt.Sprintf(`{"name": %q, "on_create": %q}`, name, mode), "Create"))
	return call{subject: s, pid: p.awaitFault(name), result: result, cancel: cancel}
}

func (p pooled) awaitSuccessor(old int) {
	p.t.Helper()
	provider := p.provider(testProvider)
	eventually(p.t, "another process serves", func() bool { return p.pid(provider) != old })
}

func awaitExit(t testing.TB, pid int) {
	t.Helper()
	eventually(t, "the process ends", func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || strings.Contains(string(stat), ") Z ") // an orphan may wait to be reaped
	})
}

func TestEqualSettingsShareOneProcessConfiguredOnce(t *testing.T) {
	p := newPooled(t, pool.Options{})
	var creates sync.WaitGroup
	for i := range 30 {
		s := p.resource("lotatest_fault")
		request := s.request(runner.Converge, fmt.Sprintf(`{"name": "n%d"}`, i))
		creates.Go(func() {
			plan, err := p.engine.Plan(t.Context(), request)
			if err == nil {
				err = s.apply(t.Context(), plan)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	creates.Wait()
	if p.Processes() != 1 || p.configures() != 1 {
		t.Errorf("%d processes, configured %d times", p.Processes(), p.configures())
	}

	withEnv, withPath := p.provider(testProvider), p.provider(testProvider)
	withEnv.Env, withPath.AllowedPaths = map[string]string{"A": "b"}, []string{p.world, t.TempDir()}
	withSetting := p.providerWith(testProvider, "", fmt.Sprintf(`{"root": %q, "retries": 1}`, p.world))
	pids := []int{p.awaitFault("n0"), p.pid(withEnv), p.pid(withPath), p.pid(withSetting)}
	if slices.Sort(pids); len(slices.Compact(pids)) != 4 {
		t.Errorf("unlike providers share processes: %v", pids)
	}
}

func TestAKilledProviderHarmsOnlyItsOwnCalls(t *testing.T) {
	pooledOnBothEngines(t, func(t *testing.T, p pooled) {
		other := pooled{&rig{t: t, engine: p.engine, cli: p.cli, world: t.TempDir()}, p.Pool}
		victim, bystander := p.hang("victim", "hang"), other.hang("bystander", "hang")
		later := p.resource("lotatest_fault")
		planned := later.plan(runner.Converge, `{"name": "later"}`, "Create")

		check(t, syscall.Kill(victim.pid, syscall.SIGKILL))
		expectUnknownOutcome(t, <-victim.result)
		check(t, later.apply(t.Context(), planned))
		other.write("bystander.release", "")
		check(t, <-bystander.result)
	})
}

func TestAnEndedContextWaitsForOtherCallsBeforeItStopsTheProvider(t *testing.T) {
	pooledOnBothEngines(t, func(t *testing.T, p pooled) {
		late, patient := p.hang("late", "hang"), p.hang("patient", "hang")
		late.cancel()
		p.awaitSuccessor(late.pid)
		p.write("patient.release", "")
		check(t, <-patient.result)
		expectUnknownOutcome(t, <-late.result)
		if !late.State.Tainted() || patient.State.Tainted() {
			t.Errorf("the late one has %s, and the patient one %s", describe(late.State), describe(patient.State))
		}
		awaitExit(t, late.pid)
	})
}

func TestAtShutdownEveryCallReturnsItsPartialState(t *testing.T) {
	for name, shutDown := range map[string]func(pooled, []call){
		"ByContexts": func(_ pooled, calls []call) { calls[0].cancel(); calls[1].cancel() },
		"ByClose":    func(p pooled, _ []call) { p.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			p := newPooled(t, pool.Options{})
			calls := []call{p.hang("a", "hang"), p.hang("b", "hang")}
			shutDown(p, calls)
			for _, c := range calls {
				expectUnknownOutcome(t, <-c.result)
				if !c.State.Tainted() {
					t.Errorf("the state is %s", describe(c.State))
				}
			}
			awaitExit(t, calls[0].pid)
		})
	}
}

func TestAProviderThatWillNotStopIsKilled(t *testing.T) {
	for _, frozen := range []bool{false, true} {
		t.Run(fmt.Sprint("Frozen=", frozen), func(t *testing.T) {
			p := newPooled(t, pool.Options{StopGrace: 100 * time.Millisecond})
			deaf := p.hang("a", "deaf")
			if frozen {
				check(t, syscall.Kill(deaf.pid, syscall.SIGSTOP))
			}
			deaf.cancel()
			expectUnknownOutcome(t, <-deaf.result)
			awaitExit(t, deaf.pid)
		})
	}
}

func TestAWornProcessIsReplacedWhileItFinishesItsCalls(t *testing.T) {
	for name, options := range map[string]pool.Options{"ByAge": {}, "ByCalls": {MaxCalls: 30}} {
		t.Run(name, func(t *testing.T) {
			p := newPooled(t, options)
			if name == "ByAge" {
				p.process.MaxAge = 200 * time.Millisecond
			}
			slow := p.hang("slow", "hang")
			p.awaitSuccessor(slow.pid)
			p.write("slow.release", "")
			check(t, <-slow.result)
			awaitExit(t, slow.pid)
		})
	}
}

func TestAnErrorShortensAProcessesLife(t *testing.T) {
	p := newPooled(t, pool.Options{MaxAgeAfterError: time.Nanosecond})
	provider := p.provider(testProvider)
	first := p.pid(provider)
	_, err := p.probe(provider, `{"file": "missing"}`)
	expectAnswer(t, err, "no such file")
	p.awaitSuccessor(first)
}

func TestAWornProcessServesUntilItsSuccessorCan(t *testing.T) {
	p := newPooled(t, pool.Options{MaxCalls: 20})
	provider := p.provider(testProvider)
	first := p.pid(provider)
	p.write("refuse", "")
	eventually(t, "two successors have failed", func() bool {
		if pid := p.pid(provider); pid != first {
			t.Fatalf("process %d serves", pid)
		}
		return p.configures() > 3
	})
	p.remove("refuse")
	p.awaitSuccessor(first)
}

func TestAnIdleProcessIsStoppedAndABusyOneIsNot(t *testing.T) {
	const idle = 100 * time.Millisecond
	p := newPooled(t, pool.Options{IdleTime: idle})
	busy := p.hang("busy", "hang")
	time.Sleep(3 * idle)
	p.write("busy.release", "")
	check(t, <-busy.result)
	eventually(t, "no process runs", func() bool { return p.Processes() == 0 })
	awaitExit(t, busy.pid)
	p.awaitSuccessor(busy.pid)
}

func TestAFailedStartIsRetriedWithBackOff(t *testing.T) {
	for file, words := range map[string]string{"refuse": "Connection refused", "die": "told to die"} {
		t.Run(file, func(t *testing.T) {
			p := newPooled(t, pool.Options{})
			provider := p.provider(testProvider)
			p.write(file, "")
			began := time.Now()
			eventually(t, "it has failed five times", func() bool {
				_, err := p.probe(provider, `{}`)
				expectAnswer(t, err, words)
				return p.configures() >= 5
			})
			if took, waits := time.Since(began), (100+200+400+800)*time.Millisecond; took < waits {
				t.Errorf("five starts took %v, less than the %v between them", took, waits)
			}
			p.remove(file)
			eventually(t, "it works", func() bool {
				_, err := p.probe(provider, `{}`)
				return err == nil
			})
		})
	}
}

func TestACrashLoopIsSlowedDown(t *testing.T) {
	p := newPooled(t, pool.Options{})
	s, began := p.resource("lotatest_fault"), time.Now()
	for range 5 {
		expectUnknownOutcome(t, s.tryConverge(`{"name": "a", "on_create": "crash"}`, "Create"))
	}
	if took, waits := time.Since(began), (100+200+400+800)*time.Millisecond; took < waits {
		t.Errorf("five starts took %v, less than the %v between them", took, waits)
	}
}

func TestABinaryThatIsNoProviderSaysWhy(t *testing.T) {
	p := newPooled(t, pool.Options{})
	check(t, os.WriteFile(p.path("script"), []byte("#!/bin/sh\necho wrong platform >&2\nexit 1\n"), 0o700))
	provider := p.provider(testProvider)
	provider.Package = &install.Package{Binary: p.path("script"), Settings: provider.Package.Settings}
	expectAnswer(t, p.validate(provider), "did not start", "wrong platform")
}

func TestAClosedEngineStartsNothing(t *testing.T) {
	p := newPooled(t, pool.Options{})
	provider := p.provider(testProvider)
	pid := p.pid(provider)
	p.Close()
	awaitExit(t, pid)
	_, err := p.probe(provider, `{}`)
	expectError(t, err, "shutting down")
	expectError(t, p.validate(provider), "shutting down")
}
