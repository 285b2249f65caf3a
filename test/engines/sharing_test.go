package engines

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr/funcr"

	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/pool"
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
			pooledOnBothEngines(t, pool.Options{HandoverTime: time.Hour}, func(t *testing.T, p pooled) {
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

func TestASuccessorWaitsOnlySoLongForItsPredecessorsChange(t *testing.T) {
	const handover = 500 * time.Millisecond
	p := newPooled(t, pool.Options{HandoverTime: handover})
	slow, next := p.hang("slow", "hang"), p.resource("lotatest_fault")
	next.Provider.Process.MaxAge = time.Nanosecond
	plan, began := next.plan(runner.Converge, `{"name": "next"}`, "Create"), time.Now()
	check(t, next.apply(t.Context(), plan))
	if took := time.Since(began); took < handover || p.awaitFault("next") == slow.pid {
		t.Errorf("process %d made its change after %v, while %d was in one", p.awaitFault("next"), took, slow.pid)
	}
	p.write("slow.release", "")
	check(t, <-slow.result)
	awaitExit(t, slow.pid)
}

func TestACredentialThatOutlivesMaxAgeNeverExpires(t *testing.T) {
	const life = 4 * time.Second
	pooledOnBothEngines(t, pool.Options{}, func(t *testing.T, p pooled) {
		p.process.MaxAge = time.Second
		s := p.subject(p.providerWith(testProvider, "", fmt.Sprintf(`{"root": %q, "credential_seconds": %.0f}`, p.world, life.Seconds())), tfschema.Managed, "lotatest_entry")
		s.converge(`{"name": "a"}`, "Create")
		for end := time.Now().Add(life + time.Second); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
			s.converge(`{"name": "a"}`, "NoOp")
		}
		// No call ends meanwhile, so only a look at its age when it is lent can keep this process from serving.
		plan := s.plan(runner.Converge, `{"name": "b"}`, "Replace")
		time.Sleep(life)
		check(t, s.apply(t.Context(), plan))
	})
}

func TestAnUnsharedProviderRunsForOneOperationInItsWorkspace(t *testing.T) {
	onEach(t, map[string]setup{"Workspace": {terraform, true}, "Direct": {"", true}}, pool.Options{}, func(t *testing.T, r *rig) {
		p := pooled{r, r.pool}
		crashed, bystander := p.resource("lotatest_fault"), p.hang("bystander", "hang")
		expectUnknownOutcome(t, crashed.tryConverge(`{"name": "crashed", "on_create": "crash"}`, "Create"))
		p.write("bystander.release", "")
		check(t, <-bystander.result)
		if p.configures() != 2 || p.Processes() != 0 {
			t.Errorf("%d processes were started for two operations, and %d still run", p.configures(), p.Processes())
		}
		if _, err := p.probe(p.provider(testProvider), `{"file": "resource.tf"}`); (err == nil) != strings.HasSuffix(t.Name(), "Workspace") {
			t.Errorf("reading a file of the workspace gives %v", err)
		}
	})
}

func TestWarningsArriveBesideAnErrorAndWithout(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, r *rig) {
		provider := r.providerWith(testProvider, "", fmt.Sprintf(`{"root": %q, "token": "old"}`, r.world))
		var configured runner.Diagnostics
		provider.Configured = func(warnings runner.Diagnostics) { configured = warnings }
		s := r.subject(provider, tfschema.Managed, "lotatest_fault")
		s.converge(`{"name": "a", "on_create": "warn"}`, "Create")
		expectError(t, configured, "token: Expires soon")
		r.write("a.warning", "It is old")
		expectAnswer(t, s.tryConverge(`{"name": "a", "on_update": "fail"}`, "Update"), "Told to fail")
		if got, want := s.Warnings.Take().Error(), "Read with a warning: It is old; Told to warn: It is about a"; got != want {
			t.Errorf("the warnings are %q, want %q", got, want)
		}

		r.write("refuse", "")
		refused := r.subject(r.providerWith(testProvider, "", fmt.Sprintf(`{"root": %q, "token": "older"}`, r.world)), tfschema.Managed, "lotatest_fault")
		_, err := refused.tryPlan(runner.Converge, `{"name": "b"}`)
		expectAnswer(t, err, "Connection refused")
		expectError(t, refused.Warnings.Take(), "Expires soon")
	})
}

func TestARetiredProviderServesItsOpenOperationsAndEnds(t *testing.T) {
	p := newPooled(t, pool.Options{})
	s := p.resource("lotatest_fault")
	plan := s.plan(runner.Converge, `{"name": "a"}`, "Create")
	p.Retire(s.Provider)
	check(t, s.apply(t.Context(), plan))
	if awaitExit(t, p.awaitFault("a")); p.configures() != 1 {
		t.Errorf("it was started %d times", p.configures())
	}
}

func knowing(secret string) *redact.Redactor {
	r := &redact.Redactor{}
	r.Add(secret)
	return r
}

func TestAProvidersLogIsPassedOnAtItsLevelWithoutSecrets(t *testing.T) {
	t.Parallel()
	for level, want := range map[string][]string{
		"":      nil,
		"info":  {"Logging in with (sensitive)"},
		"debug": {"Logging in with (sensitive)", "Working on (sensitive)"},
	} {
		var mu sync.Mutex
		var log strings.Builder
		r := onDirect.rig(t, pool.Options{Log: funcr.New(func(_, line string) {
			mu.Lock()
			defer mu.Unlock()
			log.WriteString(line + "\n")
		}, funcr.Options{})})
		const token, name = `canary<"token>`, `canary<"name>`
		p := r.providerWith(testProvider, "", fmt.Sprintf(`{"root": %q, "token": %q}`, r.world, token))
		p.Process.LogLevel, p.Secrets = level, []string{token}
		s := r.subject(p, tfschema.Managed, "lotatest_fault")
		s.Secrets = knowing(name)
		s.converge(fmt.Sprintf(`{"name": %q}`, name), "Create")
		r.pool.Close() // and so all that it wrote has been read

		for _, words := range []string{"Logging in with (sensitive)", "Working on (sensitive)", "A small detail", "canary"} {
			if wanted := strings.Contains(strings.Join(want, "\n"), words); strings.Contains(log.String(), words) != wanted {
				t.Errorf("at level %q, whether %q is in the log should be %t:\n%s", level, words, wanted, &log)
			}
		}
	}
}

func TestACrashTellsNoCallTheSecretOfAnother(t *testing.T) {
	pooledOnBothEngines(t, pool.Options{}, func(t *testing.T, p pooled) {
		bystander, culprit := p.hang("bystander", "hang"), p.resource("lotatest_fault")
		culprit.Secrets = knowing("canary")
		expectUnknownOutcome(t, culprit.tryConverge(`{"name": "canary", "on_create": "crash"}`, "Create"))
		expectError(t, <-bystander.result, "told to crash by (sensitive)")
	})
}
