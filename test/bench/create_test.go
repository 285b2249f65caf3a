package bench

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/direct"
	"github.com/lota-operator/lota/internal/runner/pool"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

const (
	cliRoles  = 32
	warmRoles = 500
)

func role(s *lab.Scenario, prefix string) func(int) *unstructured.Unstructured {
	return func(i int) *unstructured.Unstructured {
		name := fmt.Sprint(prefix, i)
		return manifest(s, "PostgresqlRole", name, document.Object{"provider": "postgresql", "name": name})
	}
}

// BenchmarkCreatingRoles measures both engines, the plain CLI and the floor, three times, each on new servers.
func BenchmarkCreatingRoles(b *testing.B) {
	figures := map[string][]float64{}
	for i := range runs {
		b.Run(fmt.Sprint("run", i+1), func(b *testing.B) {
			measured := createRoles(b)
			for _, unit := range slices.Sorted(maps.Keys(measured)) {
				note(b, unit, measured[unit])
				figures[unit] = append(figures[unit], measured[unit])
			}
		})
	}
	b.Run("median", func(b *testing.B) {
		least := map[string]float64{"workspace/baseline": 4, "direct/baseline": 12, "direct/floor": 0.7}
		for _, unit := range slices.Sorted(maps.Keys(figures)) {
			switch value := median(figures[unit]); {
			case unit == "writes/create":
				report(b, unit, value, value <= 5, "at most 5")
			case least[unit] > 0:
				report(b, unit, value, value >= least[unit], fmt.Sprint("at least ", least[unit]))
			default:
				note(b, unit, value)
			}
		}
	})
}

func createRoles(b *testing.B) map[string]float64 {
	s := lab.New(b).Start(b)
	provider := s.PostgresProvider("engine: Workspace")
	time.Sleep(crdWarmUp)

	baseline, together := cliForEach(s), cliForAll(s)
	workspace := rateToReady(s, cliRoles, role(s, "workspace"))

	provider.Patch("spec: {engine: Direct}")
	provider.AwaitReady()
	awaitCount(s, checks(s), 2*cliRoles, func(int) {})
	before := s.Writes()
	warm := rateToReady(s, warmRoles, role(s, "direct"))
	time.Sleep(time.Second) // for the last Events
	perCreate := (s.Writes() - before) / warmRoles
	s.Operator.Stop(syscall.SIGTERM)
	least := floor(s)

	if made := s.SQL("postgres", "select count(*) from pg_roles where rolname ~ '^(baseline|together|workspace|direct|floor)'"); made != fmt.Sprint(2*cliRoles+3*warmRoles) {
		b.Fatalf("PostgreSQL has %s roles", made)
	}
	return map[string]float64{
		"baseline-objects/s": baseline, "one-apply-objects/s": together, "workspace-objects/s": workspace, "direct-objects/s": warm, "floor-objects/s": least,
		"workspace/baseline": workspace / baseline, "direct/baseline": warm / baseline, "direct/floor": warm / least, "writes/create": perCreate,
	}
}

const rolesConfig = `
terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql", version = "1.26.0" }
  }
  backend "kubernetes" {
    secret_suffix = "%[1]sx"
    namespace     = %[2]q
    config_path   = %[3]q
  }
}
provider "postgresql" {
  host     = "127.0.0.1"
  port     = %[4]d
  password = %[5]q
  sslmode  = "disable"
}
resource "postgresql_role" "this" {
  count = %[6]d
  name  = "%[1]s_${count.index}"
}
`

func plainRoles(s *lab.Scenario, name string, count int, commands ...[]string) error {
	root, err := newPlainRoot(s, fmt.Sprintf(rolesConfig, name, s.Namespace, s.Cluster.Kubeconfig, s.Postgres.Port, harness.PostgresPassword, count))
	if err == nil {
		_, err = root.run(commands...)
	}
	return err
}

// cliForEach runs init, plan, show and apply for each object, on the kubernetes backend, four at a time.
func cliForEach(s *lab.Scenario) float64 {
	return rate(s, cliRoles, 4, func(i int) error {
		return plainRoles(s, fmt.Sprint("baseline", i), 1, []string{"init"}, []string{"plan", "-out=plan"}, []string{"show", "-json", "plan"}, []string{"apply", "plan"})
	})
}

// cliForAll makes all the roles in one configuration, with one init and one apply, as people use Terraform.
func cliForAll(s *lab.Scenario) float64 {
	return warmRoles * rate(s, 1, 1, func(int) error {
		return plainRoles(s, "together", warmRoles, []string{"init"}, []string{"apply", "-auto-approve"})
	})
}

// floor does for each object only what no operator can avoid: the object's own
// create, a warm provider's validate, plan and apply through Direct's own client, and four bare writes.
func floor(s *lab.Scenario) float64 {
	ctx := s.Context()
	installer, err := install.New(install.Options{DataDir: s.T.TempDir(), Binary: harness.Tool("terraform"), Mirror: harness.Mirror()})
	s.Must(err)
	version, err := install.ParseVersion(harness.ProviderVersions["postgresql"])
	s.Must(err)
	pkg, err := installer.Provider(ctx, install.Source{Namespace: "cyrilgdn", Type: "postgresql"}, version)
	s.Must(err)
	resource, err := pkg.Resource(tfschema.TypeName{Mode: tfschema.Managed, Name: "postgresql_role"})
	s.Must(err)
	provider := &runner.Provider{Package: pkg}
	provider.Settings, err = pkg.Settings.Decode(document.Object{
		"host": "127.0.0.1", "port": int64(s.Postgres.Port), "password": harness.PostgresPassword, "sslmode": "disable",
	})
	s.Must(err)
	providers := pool.New(pool.Options{Dir: s.T.TempDir()})
	defer providers.Close()
	engine := direct.New(providers)

	merge := func(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }
	return rate(s, warmRoles, 16, func(i int) error {
		u := role(s, "floor")(i)
		config, err := resource.Decode(document.Object{"name": u.GetName()})
		if err != nil {
			return err
		}
		plan, err := engine.Plan(ctx, runner.Request{Provider: provider, Resource: resource, Config: config})
		if err != nil {
			return err
		}
		defer plan.Discard()
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: u.GetName()}}
		err = errors.Join(s.Client.Create(ctx, u), s.Client.Create(ctx, secret), s.Client.Patch(ctx, u, merge(`{"metadata":{"finalizers":["bench.test/floor"]}}`)))
		result, applyErr := plan.Apply(ctx)
		if err = errors.Join(err, applyErr); err != nil {
			return err
		}
		secret.Data = map[string][]byte{"state": result.State.Attributes}
		return errors.Join(s.Client.Update(ctx, secret), s.Client.Status().Patch(ctx, u, merge(`{"status":{"observedGeneration":1}}`)))
	})
}
