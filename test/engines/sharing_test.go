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

func TestACredentialThatOutlivesMaxAgeNeverExpires(t *testing.T) {
	const life = 4 * time.Second
	pooledOnBothEngines(t, func(t *testing.T, p pooled) {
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

func TestASuccessorThatIsStillStartingIsRetiredToo(t *testing.T) {
	p := newPooled(t, pool.Options{MaxAgeAfterError: time.Nanosecond})
	provider := p.provider(testProvider)
	_, err := p.probe(provider, `{"file": "missing"}`)
	expectAnswer(t, err, "no such file")
	p.Retire(provider)
	eventually(t, "the successor has started and ended", func() bool { return p.configures() == 2 && p.Processes() == 0 })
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
	pooledOnBothEngines(t, func(t *testing.T, p pooled) {
		bystander, culprit := p.hang("bystander", "hang"), p.resource("lotatest_fault")
		culprit.Secrets = knowing("canary")
		expectUnknownOutcome(t, culprit.tryConverge(`{"name": "canary", "on_create": "crash"}`, "Create"))
		expectError(t, <-bystander.result, "told to crash by (sensitive)")
	})
}
