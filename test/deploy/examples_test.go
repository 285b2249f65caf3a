package deploy

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

var (
	providerFiles = []string{"random.yaml", "postgresql.yaml", "tls.yaml", "kubernetes.yaml"}
	exampleFiles  = []string{"app-database.yaml", "certificate.yaml", "bookstore.yaml"}
)

// swapped returns a shipped file with pairs of old and new text replaced. Each
// must be there, or the test would talk to a host that is not its own.
func swapped(t *testing.T, path string, pairs ...string) string {
	t.Helper()
	text := shipped(t, path)
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			t.Fatalf("%s has no %q", path, pairs[i])
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// applyExamples applies every provider, pointed at the lab's servers, and then each example once.
func applyExamples(t *testing.T, s *lab.Scenario) {
	t.Helper()
	swaps := map[string][]string{
		"postgresql.yaml": {"host: postgres", "host: 127.0.0.1", "5432", s.Postgres.Port.String()},
		"kubernetes.yaml": {"https://kubernetes.default.svc", s.Cluster.Config.Host},
	}
	for _, file := range providerFiles {
		_, err := s.Cluster.Kubectl(s.Context(), swapped(t, "examples/providers/"+file, swaps[file]...), "apply", "--filename=-")
		s.Must(err)
	}
	// The lab runs no token controller.
	s.Handle("Secret", "bookstore-deployer").Patch("stringData: {token: %q, ca.crt: %q}", tokenOf(s, s.Namespace, "bookstore-deployer"), s.Cluster.Config.CAData)
	for _, provider := range []string{"random", "pg-apps", "tls", "kubernetes"} {
		s.Handle("LotaProvider", provider).AwaitReady()
	}
	for _, file := range exampleFiles {
		s.Kubectl("apply", "--filename="+harness.Root("examples", file))
	}
}

func checkAppDatabase(t *testing.T, s *lab.Scenario) {
	s.Handle("PostgresqlGrant", "orders-schema").AwaitReady()
	secret := s.Handle("Secret", "orders-database")
	psql := func(address, sql string) (string, error) {
		parsed, err := url.Parse(address)
		s.Must(err)
		password, _ := parsed.User.Password()
		s.Plant(password)
		printed, err := s.Cluster.Command(s.Context(), harness.Tool("psql"), "-XAtqw", "--command", sql, address).CombinedOutput()
		return strings.TrimSpace(string(printed)), err
	}
	first := secret.Data("url")
	const work = "create table sales as select 1; select current_user, current_database(), current_schema(); drop table sales"
	if got, err := psql(first, work); err != nil || got != "orders|orders|app" {
		t.Fatalf("psql gave %q, %v", got, err)
	}

	s.Kubectl("patch", "randompassword", "orders", "--type=merge", "-p", `{"spec":{"keepers":{"rotation":"2"}}}`)
	s.Eventually(func() error {
		if secret.Data("url") == first {
			return errors.New("the Secret still holds the first password")
		}
		return nil
	})
	if got, err := psql(secret.Data("url"), work); err != nil {
		t.Errorf("with the new password, psql gave %q", got)
	}
	if got, _ := psql(first, work); !strings.Contains(got, "password authentication failed") {
		t.Errorf("with the old password, psql gave %q", got)
	}
}

func checkCertificate(t *testing.T, s *lab.Scenario) {
	leaf, secret := s.Handle("TlsLocallySignedCert", "shop"), s.Handle("Secret", "shop-tls")
	leaf.AwaitReady()
	if got := secret.Field("type"); got != string(corev1.SecretTypeTLS) {
		t.Errorf("the Secret's type is %q", got)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(secret.Data("ca.crt")))
	s.Plant(strings.Split(secret.Data("tls.key"), "\n")[1])
	verifiedSerial := func() string {
		pair, err := tls.X509KeyPair([]byte(secret.Data("tls.crt")), []byte(secret.Data("tls.key")))
		s.Must(err)
		_, err = pair.Leaf.Verify(x509.VerifyOptions{DNSName: "shop.example.com", Roots: roots})
		s.Must(err)
		return pair.Leaf.SerialNumber.String()
	}
	first := verifiedSerial()
	if leaf.Recheck(); verifiedSerial() != first {
		t.Error("the certificate was renewed before its time")
	}

	// Sixty days cannot pass here, so the renewal window is widened to take in today.
	leaf.Patch("spec: {early_renewal_hours: 2160}")
	s.Eventually(func() error {
		if verifiedSerial() == first {
			return fmt.Errorf("the certificate has not been renewed: %+v", leaf.Get().Ready())
		}
		return nil
	})
	leaf.Patch("spec: {early_renewal_hours: 720}")
	leaf.AwaitReady()
}

func checkBookstore(t *testing.T, s *lab.Scenario) {
	s.Handle("KubernetesServiceV1", "storefront").AwaitReady()
	get := func(object, path string) string {
		return s.Kubectl("get", object, "--namespace=bookstore", "--output=jsonpath="+path)
	}
	backend := get("service/books", `address: "{.spec.clusterIP}", port_value: {.spec.ports[0].port}`)
	envoy := get("configmap/proxy", `{.data.envoy\.yaml}`)
	if !strings.Contains(envoy, backend) || parse[map[string]any](t, envoy)["static_resources"] == nil {
		t.Errorf("Envoy does not point at %s:\n%s", backend, envoy)
	}
	for service, want := range map[string]string{"books": "ClusterIP books", "storefront": "LoadBalancer proxy"} {
		if got := get("service/"+service, "{.spec.type} {.spec.selector.app}"); got != want {
			t.Errorf("the Service %s is %q, want %q", service, got, want)
		}
	}

	s.Kubectl("delete", "deployment", "books", "--namespace=bookstore")
	s.Handle("KubernetesDeploymentV1", "books").Recheck()
	if got := get("deployment/books", "{.spec.replicas}"); got != "2" {
		t.Errorf("the Deployment came back with %s replicas", got)
	}
}

// deleteExamples deletes the examples as a user would who means to be rid of them, and checks that their resources go.
func deleteExamples(t *testing.T, s *lab.Scenario) {
	s.Handle("LotaProvider", "pg-apps").Patch("spec: {defaults: {onDelete: Destroy}}")
	args := []string{"delete", "--timeout=" + lab.Patience.String()}
	for _, file := range exampleFiles {
		args = append(args, "--filename="+harness.Root("examples", file))
	}
	s.Kubectl(args...)
	left := s.SQL("postgres", "select datname from pg_database where datname = 'orders' union select rolname from pg_roles where rolname = 'orders'") +
		s.Kubectl("get", "deployments,services,configmaps", "--namespace=bookstore", "--output=name")
	if left != "" {
		t.Errorf("deleting the examples left %s", left)
	}
}
