package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

func TestAKillAtAnyWriteOfAMoveLeavesOneOwner(t *testing.T) {
	s := lab.Quick(t)
	s.PostgresProvider()
	proxy := s.ThroughProxy()
	const spec = "provider: postgresql, name: $NS, writeSecret: {name: out}, lifecycle: {movedFrom: %q}"
	const oid = "select oid from pg_roles where rolname = '$NS'"
	old := s.Put("PostgresqlRole", "r", spec, "")
	old.AwaitReady()
	made := s.SQL("postgres", oid)
	writes := func(r *http.Request) bool {
		return r.Method != http.MethodGet && (strings.Contains(r.URL.Path, "/secrets") || strings.Contains(r.URL.Path, "/postgresqlroles/"))
	}
	// The copy, the finalizer, the old record, the heir's record, and then its Secret or its claim.
	for write := 1; write <= 5; write++ {
		for _, pruned := range []bool{false, true} {
			heir := s.Handle("PostgresqlRole", fmt.Sprint("r", write, "-", pruned))
			crashAt(s, proxy, nth(write, writes), func() {
				if heir.Put(spec, old.Name); pruned {
					old.Delete()
				}
			})
			if heir.AwaitReady(); !pruned {
				old.Await(v1alpha1.ReasonMoved, heir.Name)
				equal(t, "that the old record holds something", record(s, old).Occupied(), false)
				old.Delete()
			}
			old.AwaitGone()
			equal(t, "the role", s.SQL("postgres", oid), made)
			equal(t, "the heir's id", heir.Recheck().Status.ID, s.Namespace)
			old = heir
		}
	}
	equal(t, "the history", len(old.Get().Status.History), 1)
	old.Delete().AwaitGone()
	equal(t, "the role", s.SQL("postgres", oid), "")
}

func TestAMoveAcrossNamespacesNeedsConsentAndAModuleMovesToo(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("random")
	s.Module("app", withRandom+"allowedNamespaces: ['*'], %s", lab.Files(fmt.Sprintf(petModule, "x")))
	old, heir := s.App("old").Put(""), s.App("heir").In(s.NewNamespace())
	pet := old.AwaitReady().Status.Resources[0].ID
	refusal := heir.Put("lifecycle: {movedFrom: $NS/old}").Await(v1alpha1.ReasonWaitingForInput, "movedTo: "+heir.Ref()).Ready().Message
	if absent := heir.Put("lifecycle: {movedFrom: $NS/odl}").Await(v1alpha1.ReasonWaitingForInput).Ready().Message; strings.ReplaceAll(absent, "odl", "old") != refusal {
		t.Errorf("%q tells more than %q", refusal, absent)
	}

	old.Put("lifecycle: {movedTo: %s}", heir.Ref())
	old.Delete().AwaitGone()
	s.Restart(syscall.SIGKILL)
	equal(t, "the heir's pet", heir.Put("lifecycle: {movedFrom: $NS/old, onDelete: Retain}").AwaitReady().Status.Resources[0].ID, pet)
	equal(t, "that the old record is gone", old.Record().Raw() == nil, true)
	heir.Delete().AwaitGone()
	equal(t, "the pet that was retained", heir.Put("").AwaitReady().Status.Resources[0].ID, pet)
	equal(t, "the applies", s.Operations(`operation="apply"`), 0)
}

func TestGoingOverToAnotherServerCountsAsAnImport(t *testing.T) {
	s := lab.Quick(t)
	s.PostgresProvider(`rules: [{expression: 'importID == ""', message: no imports}]`)
	s.Put("LotaProvider", "own", "name: postgresql, version: 1.26.0, %s", lab.PostgresSettings(startPostgres(s), lab.PlainPassword))
	s.SQL("postgres", "create role $NS")
	role := s.Put("PostgresqlRole", "role", "provider: own, name: $NS, lifecycle: {requireApproval: Never}")
	role.AwaitReady()
	role.Patch("spec: {provider: postgresql}")
	role.Await(v1alpha1.ReasonDenied, "counts as an import", "no imports")
	role.Delete().Await(v1alpha1.ReasonDenied, "Name LotaProvider $NS/own again")
	role.Patch("spec: {provider: own}")
	role.AwaitGone()
	equal(t, "the namesake", s.SQL("postgres", roleCount), "1")
}

func TestBackingOutOfAMoveDestroysNothing(t *testing.T) {
	s := lab.Quick(t)
	s.PostgresProvider()
	const spec = "provider: postgresql, name: $NS, %s, lifecycle: {movedFrom: %q}"
	old := s.Put("PostgresqlDatabase", "old", spec, "lc_ctype: C", "")
	old.AwaitReady()
	heir := s.Put("PostgresqlDatabase", "heir", spec, "dependsOn: [{kind: PostgresqlRole, name: absent}]", "old")
	heir.Await(v1alpha1.ReasonWaitingForInput, "absent")
	equal(t, "the reason of the old object", old.Recheck().Ready().Reason, v1alpha1.ReasonReady)

	heir.Put(spec, "lc_ctype: POSIX", "old").Await(v1alpha1.ReasonAwaitingApproval, "lc_ctype")
	old.Await(v1alpha1.ReasonMoved)
	heir.Delete().Await(v1alpha1.ReasonAwaitingApproval, "does not match the spec")

	old.Put(spec, "lc_ctype: C", "heir")
	heir.Annotate(v1alpha1.AnnotationReconcile, "1")
	heir.AwaitGone()
	old.Delete().AwaitGone()
	old.Put(spec, "lc_ctype: C", "heir").AwaitReady()
	equal(t, "the applies", s.Operations(`operation="apply"`), 1)
}
