package e2e

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

func TestAChangeThatNeverTakesBacksOffUntilItIsIgnored(t *testing.T) {
	lab.OnBothEngines(t, func(t *testing.T, s *lab.Scenario) {
		s.PostgresProvider()
		role := s.Put("PostgresqlRole", "role", `provider: postgresql, name: $NS, valid_until: "2030-01-01"`)
		role.AwaitReady()
		role.Recheck()
		role.Await(v1alpha1.ReasonNotConverging, "valid_until", "ignoreChanges")
		equal(t, "the applies", s.Operations(`operation="apply"`), 3)

		follow(s, role, "ignoreChanges")
		role.AwaitReady()
		role.Recheck()
		equal(t, "the applies once it is ignored", s.Operations(`operation="apply"`), 3)
	})
}

func TestTwoObjectsThatUndoEachOthersWorkAreBrakedAcrossARestart(t *testing.T) {
	s := lab.Quick(t)
	s.PostgresProvider("defaults: {interval: 1s}")
	s.SQL("postgres", "create role $NS_group")
	role := s.Put("PostgresqlRole", "role", "provider: postgresql, name: $NS")
	s.Put("PostgresqlGrantRole", "member", `provider: postgresql, grant_role: $NS_group,
		valuesFrom: [{targetPath: role, resourceRef: {kind: PostgresqlRole, name: role, path: name}}]`)
	role.Await(v1alpha1.ReasonNotConverging, "roles")
	repairs := func() int { return record(s, role).Facts().Repairs[0].Count }
	before := repairs()
	s.Restart(syscall.SIGKILL)
	s.AwaitOperations(`operation="plan"`, 16)
	// Each repair doubles the rest before the next, so these checks leave room for two at most.
	if after := repairs(); after < before || after > before+2 {
		t.Errorf("the repairs went from %d to %d", before, after)
	}
	role.Await(v1alpha1.ReasonNotConverging, "roles")
	follow(s, role, "ignoreChanges")
	role.AwaitReady()
	s.AwaitSQL("select pg_has_role('$NS', '$NS_group', 'member')", "t")
}

func TestAResourceThatKeepsVanishingIsNotConverging(t *testing.T) {
	s := lab.Quick(t)
	s.PostgresProvider()
	role := s.Put("PostgresqlRole", "role", "provider: postgresql, name: $NS, lifecycle: {interval: 1s}")
	role.AwaitReady()
	drops := 0
	s.Eventually(func() error {
		if role.Get().Ready().Reason == v1alpha1.ReasonNotConverging {
			return nil
		}
		if s.Operations(`operation="apply"`) > drops { // a drop in the middle of a create would leave its result unknown
			s.SQL("postgres", "drop role $NS")
			drops++
		}
		return errors.New("it is made again and again")
	})
	role.Await(v1alpha1.ReasonNotConverging, "gone again")
	follow(s, role, "reconcile=")
	s.AwaitSQL(roleCount, "1")
	role.AwaitReady()
}

func TestARenewalThatIsAlwaysDueGetsAdviceThatEndsIt(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("tls")
	s.Put("TlsPrivateKey", "key", "provider: tls, algorithm: ED25519")
	cert := s.Put("TlsSelfSignedCert", "cert", `provider: tls, allowed_uses: [server_auth], validity_period_hours: 1, early_renewal_hours: 2,
		lifecycle: {autoApprove: [ready_for_renewal], interval: 1s},
		valuesFrom: [{targetPath: private_key_pem, resourceRef: {kind: TlsPrivateKey, name: key, path: private_key_pem}}]`)
	cert.Await(v1alpha1.ReasonNotConverging, "ready_for_renewal")
	follow(s, cert, "kubectl patch")
	cert.AwaitReady()
	applies := s.Operations(`operation="apply"`)
	equal(t, "the reason", cert.Recheck().Ready().Reason, v1alpha1.ReasonReady)
	equal(t, "the applies", s.Operations(`operation="apply"`), applies)
}

func TestASourceThatWaitsStillServesAndKeepsItsSecret(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("tls")
	s.Apply(strings.Replace(read(t, "examples", "certificate.yaml"), "  is_ca_certificate: true\n", "  is_ca_certificate: true\n  writeSecret: {name: ca}\n", 1))
	ca, leaf := s.Handle("TlsSelfSignedCert", "ca"), s.Handle("TlsLocallySignedCert", "shop")
	caSecret, secret := s.Handle("Secret", "ca"), s.Handle("Secret", "shop-tls")
	leaf.AwaitReady()
	authority, first := caSecret.Data("cert_pem"), secret.Data("tls.crt")

	ca.Patch("spec: {early_renewal_hours: 87600}")
	ca.Recheck()
	ca.Recheck()
	ca.Await(v1alpha1.ReasonAwaitingApproval)
	caSecret.Delete()
	awaitData(s, caSecret, "cert_pem", authority)
	secret.Delete()
	leaf.Patch("spec: {early_renewal_hours: 2160}")
	s.Eventually(func() error {
		if now := secret.Data("tls.crt"); now == first || now == "" {
			return fmt.Errorf("the certificate has not been renewed: %+v", leaf.Get().Ready())
		}
		return nil
	})
	// A new object must not be built on what is about to be replaced.
	s.Put("TlsPrivateKey", "new", "provider: tls, algorithm: ED25519, dependsOn: [{kind: TlsSelfSignedCert, name: ca}]").Await(v1alpha1.ReasonWaitingForInput)
}
