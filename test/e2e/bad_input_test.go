package e2e

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

func TestABadLotaProviderNamesItsCauseAndRecovers(t *testing.T) {
	lab.OnBothEngines(t, func(t *testing.T, s *lab.Scenario) {
		s.Put("LotaProvider", "typo", "name: postgersql, version: 1.26.0").Await(v1alpha1.ReasonInstallFailed, "hashicorp/postgersql", "no such provider")
		s.Handle("LotaProvider", "typo").Delete().AwaitGone()

		p := s.Handle("LotaProvider", "pg")
		for _, c := range []struct{ spec, reason, words string }{
			{`version: "1.3"`, v1alpha1.ReasonInvalidSpec, "spec.version|not an exact version"},
			{`version: "~> 1.26"`, v1alpha1.ReasonInvalidSpec, "range is refused"},
			{`version: 1.99.0`, v1alpha1.ReasonInstallFailed, "no such version|1.26.0"},
			{`version: 1.26.0, schema: [{name: hots, value: x}]`, v1alpha1.ReasonInvalidSpec, "spec.schema[0].name|did you mean host"},
			{`version: 1.26.0, schema: [{name: port, value: many}]`, v1alpha1.ReasonInvalidSpec, "port: must be a number"},
			{`version: 1.26.0, schema: [{name: scheme, value: mysql}]`, v1alpha1.ReasonInvalidSpec, "scheme|mysql"},
			{`version: 1.26.0, env: [{name: TF_LOG, value: trace}]`, v1alpha1.ReasonInvalidSpec, "spec.env[0]|TF_LOG"},
			{`version: 1.26.0, schema: [{name: host, valueFrom: {secretKeyRef: {name: later, key: host}}}]`, v1alpha1.ReasonWaitingForInput, "Secret $NS/later"},
			{`version: 1.26.0, resources: {include: [postgresql_rol]}`, v1alpha1.ReasonInvalidSpec, "postgresql_rol|postgresql_role"},
			{`version: 1.26.0, resources: {exclude: [PostgresqlDatabase]}`, v1alpha1.ReasonInvalidSpec, "exclude[0]|did you mean postgresql_database"},
		} {
			p.Put("name: postgresql, %s", c.spec).Await(c.reason, strings.Split(c.words, "|")...)
		}
		p.Put("name: postgresql, version: v1.26.0, %s", lab.PostgresSettings(s.Postgres, lab.PlainPassword)).AwaitReady()

		_, err := s.Cluster.Kubectl(s.Context(), "", "patch", "-n", s.Namespace, "lotaprovider/pg", "--type=merge", "-p", `{"spec":{"version":1.3}}`)
		if err == nil {
			t.Fatal("a number was taken as a version")
		}
		contains(t, err.Error(), "spec.version", "must be of type string")
	})
}

func TestABadObjectNamesItsCauseBacksOffAndCanBeDeleted(t *testing.T) {
	lab.OnBothEngines(t, func(t *testing.T, s *lab.Scenario) {
		s.PostgresProvider()
		missing := s.Put("PostgresqlRole", "missing", "provider: postgresql")
		missing.Await(v1alpha1.ReasonInvalidSpec, "spec.name", "required")
		lost := s.Put("PostgresqlRole", "lost", "provider: nowhere, name: x")
		lost.Await(v1alpha1.ReasonProviderNotReady, "$NS/nowhere", "does not exist")

		negative := s.Put("PostgresqlRole", "negative", "provider: postgresql, name: $NS, connection_limit: -5")
		o := negative.Await(v1alpha1.ReasonPlanFailed, "connection_limit", "at least (-1)")
		if message := o.Ready().Message; strings.ContainsAny(message, "\x1b│\n") || strings.Contains(message, ".tf") {
			t.Errorf("the message holds colour or configuration: %q", message)
		}
		// Retries come, and none of them writes to the object.
		s.AwaitOperations(`result="error"`, 4)
		equal(t, "the version after retries", negative.Get().ResourceVersion, o.ResourceVersion)

		for _, h := range []lab.Handle{negative, lost} {
			h.Delete().AwaitGone()
		}
		missing.Put("provider: postgresql, name: $NS").AwaitReady()
	})
}

func TestAnObjectRecoversWhenItsServerComesBack(t *testing.T) {
	lab.OnBothEngines(t, func(_ *testing.T, s *lab.Scenario) {
		server := startPostgres(s)
		server.Pause()
		s.Put("LotaProvider", "pg", "name: postgresql, version: 1.26.0, %s", lab.PostgresSettings(server, lab.PlainPassword)).AwaitReady()
		role := s.Put("PostgresqlRole", "role", "provider: pg, name: role")
		role.Await(v1alpha1.ReasonApplyFailed, "connection refused")
		s.Must(server.Resume())
		role.AwaitReady()
	})
}

func TestAFailedEditTurnsReadyFalseWithTheProvidersWords(t *testing.T) {
	lab.OnBothEngines(t, func(t *testing.T, s *lab.Scenario) {
		s.PostgresProvider()
		database := s.Put("PostgresqlDatabase", "db", "provider: postgresql, name: $NS")
		conditions := database.AwaitReady().Status.Conditions
		equal(t, "the number of conditions when Ready", len(conditions), 1)

		database.Patch("spec: {owner: nobody_at_all}")
		o := database.Await(v1alpha1.ReasonApplyFailed, "nobody_at_all")
		equal(t, "observedGeneration", o.Status.ObservedGeneration, o.Generation)
		equal(t, "Reconciling", meta.IsStatusConditionTrue(o.Status.Conditions, v1alpha1.ConditionReconciling), true)
		if _, err := s.Cluster.Kubectl(s.Context(), "", "wait", "-n", s.Namespace, "--for=condition=Ready", "--timeout=0", "postgresqldatabase/db"); err == nil {
			t.Error("kubectl wait calls it Ready")
		}
		s.SQL("postgres", "create role $NS")
		database.Patch("spec: {owner: $NS}")
		database.AwaitReady()
	})
}

func TestDeletingAFailedObjectLeavesWhatSomeoneElseMade(t *testing.T) {
	lab.OnBothEngines(t, func(t *testing.T, s *lab.Scenario) {
		s.PostgresProvider()
		s.SQL("postgres", "create role $NS")
		role := s.Put("PostgresqlRole", "role", "provider: postgresql, name: $NS")
		role.Await(v1alpha1.ReasonApplyFailed, "already exists", "importID")
		role.Delete().AwaitGone()
		equal(t, "the hand-made role", s.SQL("postgres", "select count(*) from pg_roles where rolname = '$NS'"), "1")
		equal(t, "the record is gone", role.Record().Raw() == nil, true)
	})
}

func TestSlipsInReferencesAreNamed(t *testing.T) {
	s := lab.Quick(t)
	s.Secret("typed", "value", harness.PostgresPassword+"\n")
	s.Provider("postgresql", lab.PostgresSettings(s.Postgres, "valueFrom: {secretKeyRef: {name: typed, key: value}}"))
	s.Put("PostgresqlRole", "role", "provider: postgresql, name: $NS").Await(v1alpha1.ReasonApplyFailed, "authentication failed", "Secret $NS/typed has a final line break")

	s.Provider("random")
	s.Put("RandomPet", "pet", "provider: random, valuesFrom: [%s]", fromSecret("spec.prefix", "typed")).Await(v1alpha1.ReasonReady, "final line break")
	for name, c := range map[string]struct{ reference, words string }{
		"case":   {"kind: randompet, name: pet", "did you mean RandomPet"},
		"group":  {"group: rand, kind: RandomPet, name: pet", "in another group"},
		"absent": {"kind: RandomPet, name: nobody", "nobody, which does not exist"},
	} {
		s.Put("RandomPet", name, "provider: random, dependsOn: [{%s}]", c.reference).Await(v1alpha1.ReasonWaitingForInput, c.words)
	}
}
