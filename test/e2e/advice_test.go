package e2e

import (
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

// The commands that other tests do not follow on their way.
func TestTheCommandsOfObservedSuspendedAndDeletedObjectsEndTheirHolds(t *testing.T) {
	s := lab.Quick(t)
	provider := s.PostgresProvider()
	observe := func(name string) lab.Handle {
		s.SQL("postgres", "create role $NS_%s", name)
		return s.Put("PostgresqlRole", name, "provider: postgresql, name: $NS_%s, login: true, lifecycle: {mode: Observe, importID: $NS_%[1]s}", name)
	}
	roles := func() string {
		return s.SQL("postgres", "select substr(rolname, 12) from pg_roles where rolname like '$NS%%' order by 1")
	}

	managed := observe("managed")
	managed.Await(v1alpha1.ReasonDrifted, "login")
	follow(s, managed, "Manage")
	managed.Await(v1alpha1.ReasonAwaitingApproval)
	follow(s, managed, "approve=")
	managed.AwaitReady()

	gone := observe("gone")
	gone.Await(v1alpha1.ReasonDrifted)
	s.SQL("postgres", "drop role $NS_gone")
	gone.Recheck()
	follow(s, gone, "kubectl delete")
	gone.AwaitGone()

	for name, word := range map[string]string{"left": "Orphan", "destroyed": `{"suspend":false}`} {
		role := s.Put("PostgresqlRole", name, "provider: postgresql, name: $NS_%s", name)
		role.AwaitReady()
		role.Patch("spec: {lifecycle: {suspend: true}}")
		role.Delete().Await(v1alpha1.ReasonSuspended, "DESTROYED")
		follow(s, role, word)
		role.AwaitGone()
	}
	equal(t, "the roles", roles(), "left,managed")

	managed.Patch("spec: {lifecycle: {requireApproval: Never}}")
	provider.Delete().Await(v1alpha1.ReasonInUse)
	follow(s, provider, "kubectl delete")
	provider.AwaitGone()
	equal(t, "the roles", roles(), "left")
}

func TestADeletedObjectWhoseRecordWasRestoredDestroysWhatAPersonNames(t *testing.T) {
	s := lab.Quick(t)
	s.PostgresProvider()
	role := s.Put("PostgresqlRole", "role", "provider: postgresql, name: $NS_old")
	role.AwaitReady()
	backup := role.Record().Raw()
	role.Patch("spec: {name: $NS}")
	role.AwaitReady()
	role.Record().Delete()
	role.Delete().Await(v1alpha1.ReasonStateLost)
	restore(s, backup)
	role.Await(v1alpha1.ReasonAwaitingApproval, "record was restored")
	follow(s, role, "importID", "THE-ID", s.Namespace)
	role.AwaitGone()
	equal(t, "the role", s.SQL("postgres", roleCount), "0")
}
