package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

func historyOf(h lab.Handle) (lines string) {
	for _, entry := range h.Get().Status.History {
		lines += fmt.Sprintln(entry.Action, entry.Cause, entry.Paths, entry.PlanID != "")
	}
	return lines
}

func awaitEventText(s *lab.Scenario, words string) {
	s.T.Helper()
	s.Eventually(func() error {
		var events corev1.EventList
		s.Must(s.Client.List(s.Context(), &events, client.InNamespace(s.Namespace)))
		var all string
		for _, event := range events.Items {
			all += fmt.Sprintln(event.Type, event.Reason, event.Message)
		}
		if !strings.Contains(all, words) {
			return fmt.Errorf("no Event says %q:\n%s", words, all)
		}
		return nil
	})
}

func TestTheHistoryAndTheEventsSayWhatChangedAndWhy(t *testing.T) {
	lab.OnBothEngines(t, func(t *testing.T, s *lab.Scenario) {
		provider := s.PostgresProvider()
		s.Secret("login", "value", s.Password())
		role := s.Put("PostgresqlRole", "role", "provider: postgresql, name: $NS, valuesFrom: [%s]", fromSecret("password", "login"))
		role.AwaitReady()
		s.SQL("postgres", "alter role $NS superuser")
		role.Recheck()
		awaitEventText(s, "Updated The resource was updated. Cause: Drift (it had drifted). Paths: superuser.")
		s.Secret("login", "value", s.Password())
		role.Recheck()
		role.Patch("spec: {login: true}")
		role.AwaitReady()

		s.SQL("postgres", "drop role $NS")
		role.Recheck()
		awaitEventText(s, "Warning Vanished The resource had vanished")
		provider.Patch("spec: {defaults: {onMissing: Hold, requireApproval: Never}}")
		provider.AwaitReady()
		role.Recheck() // or the check that this edit starts could read half of the role
		s.SQL("postgres", "drop role $NS")
		role.Recheck()
		role.Await(v1alpha1.ReasonAwaitingApproval, "has vanished")
		equal(t, "the role", s.SQL("postgres", roleCount), "0")
		follow(s, role, "approve=")
		role.AwaitReady()
		role.Annotate(v1alpha1.AnnotationReplace, "1")
		role.Recheck()
		contains(t, historyOf(role), "Replace Request [", "false\nCreate Drift [] true\nCreate Drift [] false\nUpdate Spec [login] false\n"+
			"Update Input [password] false\nUpdate Drift [superuser] false\nCreate Spec [] false\n")
	})
}

func TestAModulesObjectHasRulesAHistoryAndAPause(t *testing.T) {
	s := lab.Quick(t)
	provider := s.PostgresProvider()
	const main = needsPostgres + "variable \"limit\" { default = 1 }\nresource \"postgresql_role\" \"this\" {\n name = \"$NS\"\n connection_limit = var.limit\n login = %t\n}"
	const spec = withPostgres + `defaults: {onMissing: Hold}, rules: [{expression: 'int(arguments.?limit.orValue(1)) < 10', message: too many},
		{types: [postgresql_role], expression: 'importID.startsWith("mine")', message: not yours}], %s`
	s.Module("app", spec, lab.Files(fmt.Sprintf(main, false)))
	app := s.App("app").Put(`valuesFrom: [{targetPath: limit, template: "10"}]`)
	app.Await(v1alpha1.ReasonDenied, "too many")
	app.Put("lifecycle: {imports: {postgresql_role.this: postgres}}").Await(v1alpha1.ReasonDenied, "not yours")
	app.Put("").AwaitReady()

	provider.Patch("spec: {suspend: true}")
	app.Await(v1alpha1.ReasonSuspended, "LotaProvider $NS/postgresql")
	s.Module("app", spec, lab.Files(fmt.Sprintf(main, true))).AwaitReady()
	provider.Patch("spec: {suspend: false}")
	s.AwaitSQL("select count(*) from pg_roles where rolname = '$NS' and rolcanlogin", "1")
	app.Recheck()
	s.SQL("postgres", "alter role $NS superuser")
	app.Recheck()
	equal(t, "the history", historyOf(app), "Update Drift [postgresql_role.this.superuser] false\nUpdate Source [postgresql_role.this.login] false\nCreate Spec [postgresql_role.this] false\n")
	s.SQL("postgres", "drop role $NS")
	contains(t, app.Recheck().Ready().Message, "has vanished", "postgresql_role.this")
}
