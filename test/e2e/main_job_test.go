// Package e2e drives the built operator against a real API server, real CLIs,
// real providers and PostgreSQL.
package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

const providerManifest = `
apiVersion: lotaprovider.lota-operator.io/v1alpha1
kind: LotaProvider
metadata: {name: %s}
spec:
  name: postgresql
  version: %s
  schema:
    - {name: host, value: 127.0.0.1}
    - {name: port, value: "%d"}
    - {name: sslmode, value: disable}
    - {name: password, value: mypassword}
`

const databaseManifest = `
apiVersion: postgresql.lota-operator.io/v1alpha1
kind: PostgresqlDatabase
metadata: {name: shop}
spec: {provider: pg-prod, name: shop, connection_limit: %d}
`

func TestAProviderAndAnObjectGiveARealDatabase(t *testing.T) {
	t.Parallel()
	for _, cli := range []string{"terraform", "tofu"} {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			s := lab.New(t).Start(t, "--terraform-binary="+harness.Tool(cli))
			apply := func(format string, args ...any) {
				_, err := s.Cluster.Kubectl(s.Context(), fmt.Sprintf(format, args...), "apply", "-n", s.Namespace, "-f", "-")
				s.Must(err)
			}
			const limit = "select datconnlimit from pg_database where datname = 'shop'"

			apply(providerManifest, "pg-prod", "1.26.0", s.Postgres.Port)
			s.Kubectl("wait", "--for=condition=Ready", "--timeout="+lab.Patience.String(), "lotaprovider/pg-prod")
			equal(t, "the number of CRDs", strings.Count(s.Kubectl("get", "crd", "-o", "name"), ".postgresql.lota-operator.io"), 15)

			apply(databaseManifest, 20)
			s.Kubectl("wait", "--for=condition=Ready", "--timeout="+lab.Patience.String(), "postgresqldatabase/shop")
			equal(t, "the limit", s.SQL("postgres", limit), "20")
			table := strings.Fields(s.Kubectl("get", "postgresqldatabases"))
			equal(t, "the table", strings.Join(table[:9], " "), "NAME READY REASON ID AGE shop True Ready shop")
			contains(t, s.Kubectl("explain", "postgresqlrole.spec"), "connection_limit", "How many concurrent connections can be made with this role")

			apply(databaseManifest, 30)
			s.Kubectl("wait", "--for=condition=Ready", "--timeout="+lab.Patience.String(), "postgresqldatabase/shop")
			equal(t, "the edited limit", s.SQL("postgres", limit), "30")

			shop := s.Handle("PostgresqlDatabase", "shop")
			s.SQL("postgres", "drop database shop")
			shop.Recheck()
			equal(t, "the limit of the database that came back", s.SQL("postgres", limit), "30")
			equal(t, "the attribute", shop.Field("status.attributes.connection_limit"), "30")

			proxy := s.ThroughProxy()
			s.RestartOnEmptyDisk()
			s.AwaitOperations(`operation="plan"`, 1)
			for _, write := range proxy.Writes() {
				// Bootstrap and the roles are server-side applies of what is there already.
				if !strings.Contains(write, "s.lotaprovider.") && !strings.Contains(write, "clusterroles") && !strings.HasSuffix(write, v1alpha1.CallerPolicy) && !strings.HasSuffix(write, "/namespaces") {
					t.Errorf("a restart on an empty disk wrote: %s", write)
				}
			}

			apply(providerManifest, "pg-old", "1.3.0", s.Postgres.Port)
			s.Handle("LotaProvider", "pg-old").Await(v1alpha1.ReasonInstallFailed, "terraform-providers/postgresql")

			s.Kubectl("delete", "postgresqldatabase/shop", "--timeout="+lab.Patience.String())
			equal(t, "the deleted database", s.SQL("postgres", limit), "")
			if shop.Record().Raw() != nil {
				t.Error("the record outlived its object")
			}
			s.Kubectl("delete", "lotaproviders", "--all", "--timeout="+lab.Patience.String())
			var secrets corev1.SecretList
			s.Must(s.Client.List(s.Context(), &secrets, client.InNamespace(harness.StateNamespace)))
			equal(t, "the number of Secrets left", len(secrets.Items), 0)
			s.Eventually(func() error {
				if left := s.Kubectl("get", "crd,clusterroles", "-o", "name"); strings.Contains(left, "postgresql") {
					return fmt.Errorf("unused CRDs or roles are left:\n%s", left)
				}
				return nil
			})
			for _, reason := range []string{"Created", "Updated", "Destroyed"} {
				shop.AwaitEvent(reason)
			}
		})
	}
}

func TestProvidersThatNoCodeKnowsOfWork(t *testing.T) {
	lab.OnBothEngines(t, func(t *testing.T, s *lab.Scenario) {
		dir := t.TempDir()
		s.Provider("random")
		s.Provider("tls")
		s.Provider("null")
		s.Provider("local", fmt.Sprintf("allowedPaths: [%q]", dir))
		all := []lab.Handle{
			s.Put("RandomPet", "pet", "provider: random, length: 3, separator: _"),
			s.Put("TlsPrivateKey", "key", "provider: tls, algorithm: ED25519"),
			s.Put("NullResource", "nothing", `provider: "null", triggers: {a: b}`),
			s.Put("LocalFile", "file", "provider: local, filename: %s/file, content: hello", dir),
		}
		for _, h := range all {
			h.AwaitReady()
		}
		equal(t, "the separators in the pet's name", strings.Count(all[0].Field("status.id"), "_"), 2)
		contains(t, all[1].Field("status.attributes.public_key_openssh"), "ssh-ed25519")
		equal(t, "the private key in status", all[1].Field("status.attributes.private_key_pem"), "")
		equal(t, "the trigger", all[2].Field("status.attributes.triggers.a"), "b")
		content, err := os.ReadFile(dir + "/file")
		s.Must(err)
		equal(t, "the file", string(content), "hello")

		all[3].Patch("spec: {lifecycle: {interval: 1s}}")
		all[3].AwaitReady()
		s.Must(os.Remove(dir + "/file"))
		s.Eventually(func() error { _, err := os.Stat(dir + "/file"); return err })

		for _, h := range all {
			h.Delete()
		}
		for _, h := range all {
			h.AwaitGone()
		}
		if _, err := os.Stat(dir + "/file"); err == nil {
			t.Error("the file outlived its object")
		}
	})
}
