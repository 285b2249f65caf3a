package deploy

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

// initialize runs the plain command that a new installation gives.
func initialize(s *lab.Scenario, h lab.Handle) {
	s.T.Helper()
	message := h.Await(v1alpha1.ReasonNewInstallation).Ready().Message
	_, err := s.Cluster.Command(s.Context(), "/bin/sh", "-c", message[strings.LastIndex(message, "kubectl "):]).Output()
	s.Must(err)
}

func TestUninstallingSavesARunningApplyAndTheStateNamespaceCannotBeDeletedByMistake(t *testing.T) {
	t.Parallel()
	s := lab.New(t).Prepare(t)
	chart := withHelm("defaultEngine=Direct", true)
	chart.install(t, s)
	runPod(s)
	s.PostgresProvider("resources: {include: [postgresql_role]}")
	go func() {
		_, _ = s.Postgres.Query(s.Context(), "postgres", "do $$ begin lock table pg_authid in share mode; perform pg_sleep(600); end $$") // it is ended below
	}()
	s.AwaitSQL("select count(*) from pg_stat_activity where wait_event = 'PgSleep'", "1")
	role := s.Put("PostgresqlRole", "role", "provider: postgresql, name: slow")
	initialize(s, role)
	s.AwaitSQL("select count(*) from pg_stat_activity where wait_event_type = 'Lock'", "1")
	deleteNamespace := func() error {
		_, err := s.Cluster.Kubectl(s.Context(), "", "delete", "namespace", operatorNamespace, "--dry-run=server")
		return err
	}
	s.Eventually(func() error {
		if deleteNamespace() == nil {
			return errors.New("the state namespace can be deleted")
		}
		return nil
	})

	chart.uninstall(t, s)
	s.Operator.Signal(syscall.SIGTERM)
	s.SQL("postgres", "select pg_terminate_backend(pid) from pg_stat_activity where wait_event = 'PgSleep'")
	s.AwaitExit()
	if record := role.Stored(); record.State().ID() != "slow" || record.Facts().Intent != nil {
		t.Errorf("the result is not saved: %s", record.EnvelopeJSON())
	}

	refusal := fmt.Sprint(deleteNamespace())
	_, command, found := strings.Cut(refusal, "first run: kubectl ")
	if !found {
		t.Fatalf("after the uninstall, deleting the state namespace gives %s", refusal)
	}
	s.Kubectl(strings.Fields(command)...)
	s.Must(deleteNamespace())
}
