//go:build long

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

func TestACreateTakesFiveWritesAndACleanCheckNone(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"Workspace", "Direct"} {
		// In the shared cluster, an operator also writes the records of what other tests have left without a LotaModule.
		t.Run(engine, func(t *testing.T) { countTheWritesOfACreate(t, lab.New(t).Start(t, "--default-engine="+engine)) })
	}
}

func countTheWritesOfACreate(t *testing.T, s *lab.Scenario) {
	proxy := s.ThroughProxy()
	s.PostgresProvider()
	first := s.Put("PostgresqlRole", "first", "provider: postgresql, name: $NS_first") // it pays for keeping the settings
	first.AwaitEvent("Created")
	// Its lease and the roles of its kinds are no part of a create.
	writes := func() []string {
		return slices.DeleteFunc(proxy.Writes(), func(w string) bool {
			return !strings.Contains(w, "/namespaces/"+s.Namespace) && !strings.Contains(w, "/secrets")
		})
	}

	start := len(writes())
	role := s.Put("PostgresqlRole", "role", "provider: postgresql, name: $NS, lifecycle: {interval: 1s}")
	role.AwaitEvent("Created")
	checks := s.Operations(`operation="plan"`)
	s.AwaitOperations(`operation="plan"`, checks+3)

	// On a busy machine the work may run long enough to be reported, which is a write of its own.
	progress := 0
	for _, status := range s.Statuses() {
		if strings.HasPrefix(status, "PostgresqlRole role ") && strings.Contains(status, v1alpha1.ReasonProgressing) {
			progress++
		}
	}
	if made := writes()[start:]; len(made) < 5 || len(made) > 5+progress {
		t.Errorf("a create and three checks, with %d progress reports, wrote:\n%s", progress, strings.Join(made, "\n"))
	}
}

func TestSwitchingALiveProvidersEngineChangesNothing(t *testing.T) {
	s := lab.Quick(t)
	providers := []lab.Handle{s.PostgresProvider("engine: Workspace"), s.Provider("random", "engine: Direct")}
	objects := []lab.Handle{
		s.Put("RandomPassword", "password", "provider: random, length: 20"),
		s.Put("PostgresqlRole", "role", "provider: postgresql, name: $NS, valuesFrom: [{targetPath: password, resourceRef: {kind: RandomPassword, name: password, path: result}}]"),
	}
	for _, h := range objects {
		h.AwaitReady()
	}
	for _, engine := range []string{"Direct", "Workspace", "Direct"} {
		for _, provider := range providers {
			provider.Patch("spec: {engine: %s}", engine)
			provider.AwaitReady()
		}
		for _, h := range objects {
			equal(t, "the reason on "+engine, h.Recheck().Ready().Reason, v1alpha1.ReasonReady)
		}
	}
	equal(t, "the applies", s.Operations(`operation="apply"`), len(objects))
}

func TestASlowProviderStarvesNoOtherAndKeepsToItsConcurrency(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("time", "concurrency: 1")
	s.Provider("random")
	running := s.Put("TimeSleep", "running", "provider: time, create_duration: 10m")
	awaitApply(running)
	for i := range 20 {
		s.Put("TimeSleep", fmt.Sprint("queued", i), "provider: time, create_duration: 0s")
	}
	s.Put("RandomPet", "pet", "provider: random").AwaitReady()
	equal(t, "the plans of the slow provider", int(s.Metric("lota_operations_total", "/time", `operation="plan"`)), 1)
}

func TestGrantsThatCollideConvergeUnaided(t *testing.T) {
	lab.OnBothEngines(t, func(t *testing.T, s *lab.Scenario) {
		s.PostgresProvider()
		s.SQL("postgres", "create database $NS")
		grants := make([]lab.Handle, 40)
		for i := range grants {
			s.SQL("postgres", "create role $NS_%d", i)
		}
		for i := range grants {
			grants[i] = s.Put("PostgresqlGrant", fmt.Sprint("grant", i),
				"provider: postgresql, database: $NS, role: $NS_%d, schema: public, object_type: schema, privileges: [CREATE]", i)
		}
		for _, h := range grants {
			h.AwaitReady()
		}
		equal(t, "the grants", s.SQL(s.Namespace, "select count(*) from pg_roles where rolname like '$NS%%' and has_schema_privilege(oid, 'public', 'create')"), "40")
	})
}

func TestBrokenObjectsBackOffAndHoldBackNoHealthyOne(t *testing.T) {
	lab.OnBothEngines(t, func(t *testing.T, s *lab.Scenario) {
		s.PostgresProvider()
		// On Workspace every retry is a run of the CLI, and a hundred objects would take minutes.
		count := map[v1alpha1.Engine]int{v1alpha1.EngineWorkspace: 10, v1alpha1.EngineDirect: 100}[s.Engine]
		var healthy, broken []lab.Handle
		for i := range count {
			broken = append(broken, s.Put("PostgresqlRole", fmt.Sprint("broken", i), "provider: postgresql, name: $NS_broken%d, connection_limit: -5", i))
			healthy = append(healthy, s.Put("PostgresqlRole", fmt.Sprint("healthy", i), "provider: postgresql, name: $NS_healthy%d", i))
		}
		for _, h := range healthy {
			h.AwaitReady()
		}
		versions := map[string]string{}
		for _, h := range broken {
			versions[h.Name] = h.Await(v1alpha1.ReasonPlanFailed).ResourceVersion
		}
		s.AwaitOperations(`result="error"`, s.Operations(`result="error"`)+count/2)
		for _, h := range broken {
			equal(t, "the version of "+h.Name, h.Get().ResourceVersion, versions[h.Name])
		}
		equal(t, "the Events of a broken object", len(broken[0].Events()), 1)
	})
}
