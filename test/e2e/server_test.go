package e2e

import (
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

func TestADatabaseOfTheSameNameOnAnotherServerIsNotDroppedUnasked(t *testing.T) {
	s := lab.Quick(t)
	other, provider := startPostgres(s), s.PostgresProvider()
	there := func() string {
		rows, err := other.Query(t.Context(), "postgres", s.Expand("select count(*) from pg_database where datname = '$NS'"))
		s.Must(err)
		return rows[0]
	}
	database := s.Put("PostgresqlDatabase", "database", "provider: postgresql, name: $NS, lifecycle: {requireApproval: Never}")
	database.AwaitReady()
	_, err := other.Query(t.Context(), "postgres", s.Expand("create database $NS"))
	s.Must(err)

	provider.Patch("spec: {%s}", lab.PostgresSettings(other, lab.PlainPassword))
	provider.AwaitReady()
	database.Delete().Await(v1alpha1.ReasonAwaitingApproval, "may hit another server")
	equal(t, "the other server's databases", there(), "1")
	provider.Await(v1alpha1.ReasonReady, "settings have changed")
	follow(s, provider, "approve=")
	database.AwaitGone()
	equal(t, "the other server's databases", there(), "0")
}
