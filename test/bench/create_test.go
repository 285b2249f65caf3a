package bench

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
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
	cliRoles  = 60
	warmRoles = 1000
)

func role(s *lab.Scenario, prefix string) func(int) *unstructured.Unstructured {
	return func(i int) *unstructured.Unstructured {
		name := fmt.Sprint(prefix, i)
		return manifest(s, "PostgresqlRole", name, document.Object{"provider": "postgresql", "name": name})
	}
}

// BenchmarkCreatingRoles measures both engines, the baseline and the floor on one server.
func BenchmarkCreatingRoles(b *testing.B) {
	s := lab.New(b).Start(b)
	provider := s.PostgresProvider("engine: Workspace")
	time.Sleep(crdWarmUp)

	baseline := plainCLI(s)
	workspace := rateToReady(s, cliRoles, role(s, "workspace"))

	provider.Patch("spec: {engine: Direct}")
	provider.AwaitReady()
	awaitCount(s, func() int { return s.Operations(`operation="plan"`) }, 2*cliRoles, func(int) {})
	before := s.Writes()
	warm := rateToReady(s, warmRoles, role(s, "direct"))
	time.Sleep(time.Second) // for the last Events
	perCreate := (s.Writes() - before) / warmRoles
	s.Operator.Stop(syscall.SIGTERM)
	least := floor(s)

	if made := s.SQL("postgres", "select count(*) from pg_roles where rolname ~ '^(baseline|workspace|direct|floor)'"); made != fmt.Sprint(2*cliRoles+2*warmRoles) {
		b.Fatalf("PostgreSQL has %s roles", made)
	}
	note(b, "baseline-objects/s", baseline)
	note(b, "workspace-objects/s", workspace)
	note(b, "direct-objects/s", warm)
	note(b, "floor-objects/s", least)
	report(b, "workspace/baseline", workspace/baseline, workspace >= baseline, "at least 1")
	report(b, "direct/baseline", warm/baseline, warm >= 12*baseline, "at least 12")
	report(b, "direct/floor", warm/least, warm >= 0.7*least, "at least 0.7")
	report(b, "writes/create", perCreate, perCreate <= 5, "at most 5")
}

const baselineConfig = `
terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql", version = "1.26.0" }
  }
  backend "kubernetes" {
    secret_suffix = "role%[1]dx"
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
  name = "baseline%[1]d"
}
`

// plainCLI runs init, plan, show and apply for each object, on the kubernetes backend, four at a time.
func plainCLI(s *lab.Scenario) float64 {
	root := s.T.TempDir()
	settings := filepath.Join(root, "cli.tfrc")
	s.Must(os.WriteFile(settings, fmt.Appendf(nil, "provider_installation {\n  filesystem_mirror { path = %q }\n}\n", harness.Mirror()), 0o600))
	return rate(s, cliRoles, 4, func(i int) error {
		dir := filepath.Join(root, fmt.Sprint(i))
		config := fmt.Appendf(nil, baselineConfig, i, s.Namespace, s.Cluster.Kubeconfig, s.Postgres.Port, harness.PostgresPassword)
		if err := errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(filepath.Join(dir, "main.tf"), config, 0o600)); err != nil {
			return err
		}
		for _, args := range [][]string{{"init"}, {"plan", "-out=plan"}, {"show", "-json", "plan"}, {"apply", "plan"}} {
			cmd := s.Cluster.Command(s.Context(), harness.Tool("terraform"), args...)
			cmd.Dir, cmd.Env = dir, append(cmd.Env, "TF_CLI_CONFIG_FILE="+settings)
			if output, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%s: %w\n%s", args[0], err, output)
			}
		}
		return nil
	})
}

// floor does for each object only what no operator can avoid: the object's own
// create, a warm provider's validate, plan and apply, and four bare writes.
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
