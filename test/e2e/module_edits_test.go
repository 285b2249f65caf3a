package e2e

import (
	"fmt"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

func TestAModulesImportCanBeCorrectedAndOutlastsAMovedBlock(t *testing.T) {
	lab.OnBothCLIs(t, func(t *testing.T, s *lab.Scenario) {
		s.PostgresProvider()
		s.SQL("postgres", "create role $NS_wrong")
		s.SQL("postgres", "create role $NS_right")
		version := func(from, to string) {
			s.Module("app", withPostgres+"%s", lab.Files(needsPostgres+fmt.Sprintf(`resource "postgresql_role" %[2]q { name = "$NS_right" }
				moved {
				  from = postgresql_role.%[1]s
				  to   = postgresql_role.%[2]s
				}`, from, to)))
		}
		version("none", "a")
		app := s.App("app").Put("lifecycle: {imports: {postgresql_role.a: $NS_wrong}}")
		app.Await(v1alpha1.ReasonAwaitingApproval, "first change")
		equal(t, "the id", app.Put("lifecycle: {imports: {postgresql_role.a: $NS_right}, onMissing: Hold}").AwaitReady().Status.Resources[0].ID, s.Namespace+"_right")

		version("a", "b")
		s.Eventually(func() error {
			if at := app.Recheck().Status.Resources[0].Address; at != "postgresql_role.b" {
				return fmt.Errorf("the role is at %s", at)
			}
			return nil
		})
		equal(t, "the reason of the next check", app.Recheck().Ready().Reason, v1alpha1.ReasonReady)

		s.SQL("postgres", "drop role $NS_right")
		version("b", "c")
		app.Await(v1alpha1.ReasonAwaitingApproval, "onMissing is Hold. Going on would create them anew, empty: postgresql_role.c")
	})
}

func TestAModuleKeepsItsDirectoryAndAnIgnoredSecretAndCanAlwaysBeDeleted(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("random")
	s.KubernetesProvider()
	s.Secret("first", "value", s.Canary())
	s.Kubectl("create", "configmap", "needed", "--from-literal=key=value")
	s.Module("app", "providers: [{name: random, provider: random}, {name: kubernetes, provider: kubernetes}], %s", lab.Files(`
		variable "token" { default = "" }
		data "kubernetes_config_map_v1" "needed" {
		  metadata {
		    name      = "needed"
		    namespace = "$NS"
		  }
		}
		resource "random_pet" "this" {
		  keepers = { place = abspath(path.module), token = var.token, needed = data.kubernetes_config_map_v1.needed.data.key }
		}`))
	const ignoring = "lifecycle: {ignoreChanges: [token]}"
	app := s.App("app").Put(ignoring+", valuesFrom: [%s]", fromSecret("token", "first"))
	app.AwaitReady()
	app.Put(ignoring).AwaitReady()
	equal(t, "the secret inputs", fmt.Sprint(record(s, app).SecretInputs()), "[token]")
	equal(t, "the applies", s.Operations(`operation="apply"`), 1)

	s.Handle("ConfigMap", "needed").Delete()
	app.Delete().Await(v1alpha1.ReasonAwaitingApproval, "from the state alone", "Before this: Planning failed")
	approve(app)
	app.AwaitGone()
}
