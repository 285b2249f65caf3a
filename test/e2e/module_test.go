package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

const (
	needsPostgres = `terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}
`
	withPostgres = "providers: [{name: postgresql, provider: postgresql}], "
	withRandom   = "providers: [{name: random, provider: random}], "
	ownRoles     = "select substr(rolname, 12) from pg_roles where rolname like '$NS%%' order by 1"
)

func planOf(h lab.Handle) (steps string) {
	for _, step := range h.Get().Status.Plan.Resources {
		steps += step.Action + " " + step.Address + "; "
	}
	return steps
}

func awaitCounts(s *lab.Scenario, module lab.Handle, want string) {
	s.T.Helper()
	s.Eventually(func() error {
		got := ""
		for _, name := range []string{"total", "current", "waiting", "failed"} {
			got += module.Field("status.objects." + name)
		}
		if got != want {
			return fmt.Errorf("the counts of total, current, waiting and failed objects are %s, want %s", got, want)
		}
		return nil
	})
}

func TestNothingInAModuleIsDestroyedUnaskedWhateverCausesIt(t *testing.T) {
	lab.OnBothCLIs(t, func(t *testing.T, s *lab.Scenario) {
		s.PostgresProvider()
		const readers = needsPostgres + `variable "readers" { default = 1 }
			resource "postgresql_role" "reader" {
			  count = var.readers
			  name  = "$NS_reader${count.index}"
			}
			`
		const owner, extra = `resource "postgresql_role" "%s" { name = "$NS_owner" }` + "\n", `resource "postgresql_role" "extra" { name = "$NS_extra" }`
		module := s.Module("app", withPostgres+"%s", lab.Files(readers+fmt.Sprintf(owner, "old")+extra))
		app := s.App("app").Put("")
		app.AwaitReady()
		equal(t, "the roles", s.SQL("postgres", ownRoles), "extra,owner,reader0")
		equal(t, "the first resource", app.Field("status.resources[0].address")+" "+app.Field("status.resources[0].id"), s.Expand("postgresql_role.extra $NS_extra"))
		const oid = "select oid from pg_roles where rolname = '$NS_owner'"
		before := s.SQL("postgres", oid)

		moved := readers + fmt.Sprintf(owner, "new") + "moved {\n from = postgresql_role.old\n to = postgresql_role.new\n}\n"
		s.Module("app", withPostgres+"%s", lab.Files(moved))
		app.Await(v1alpha1.ReasonAwaitingApproval, "DESTROYED", "postgresql_role.extra")
		equal(t, "the plan", planOf(app), "Delete postgresql_role.extra; ")
		awaitCounts(s, module, "1010")
		follow(s, app, "approve=")
		app.AwaitReady()
		equal(t, "the role that was moved", s.SQL("postgres", oid), before)

		app.Put("readers: 0").Await(v1alpha1.ReasonAwaitingApproval, "postgresql_role.reader[0]")
		equal(t, "the roles", s.SQL("postgres", ownRoles), "owner,reader0")
		app.Put("readers: 0, lifecycle: {autoApprove: ['*.reader']}").AwaitReady()
		awaitCounts(s, module, "1100")

		s.SQL("postgres", "drop role $NS_owner")
		app.Recheck()
		equal(t, "the roles after a repair", s.SQL("postgres", ownRoles), "owner")

		s.Module("app", withPostgres+"%s", lab.Files(moved+"oops")).Await(v1alpha1.ReasonInvalidSpec, "main.tf", "last good version is served")
		s.RestartOnEmptyDisk()
		app.Annotate(v1alpha1.AnnotationReplace, "postgresql_role.new@1")
		app.Await(v1alpha1.ReasonAwaitingApproval, "DESTROYED and created again, because the replace annotation asks for it: postgresql_role.new")
		approve(app)
		app.AwaitReady()
		app.Recheck()
		version := app.Record().Field("metadata.resourceVersion")
		app.Recheck()
		equal(t, "the record after a clean check", app.Record().Field("metadata.resourceVersion"), version)

		module.Delete().Await(v1alpha1.ReasonInUse, "App $NS/app")
		app.Delete().AwaitGone()
		module.AwaitGone()
		equal(t, "the roles", s.SQL("postgres", ownRoles), "")
	})
}

func TestAKillInAModulesApplyLeavesOnlyWhatWasInFlightInDoubt(t *testing.T) {
	lab.OnBothCLIs(t, func(t *testing.T, s *lab.Scenario) {
		s.KubernetesProvider()
		s.Module("app", "providers: [{name: kubernetes, provider: kubernetes}], %s", lab.Files(`
			resource "kubernetes_config_map_v1" "early" {
			  for_each = toset(["a", "b", "c"])
			  metadata {
			    generate_name = "made-${each.key}-"
			    namespace     = "$NS"
			  }
			}
			resource "kubernetes_persistent_volume_claim_v1" "slow" {
			  depends_on = [kubernetes_config_map_v1.early]
			  metadata {
			    name      = "data"
			    namespace = "$NS"
			  }
			  spec {
			    access_modes = ["ReadWriteOnce"]
			    resources { requests = { storage = "1Gi" } }
			  }
			}
			resource "kubernetes_config_map_v1" "late" {
			  depends_on = [kubernetes_persistent_volume_claim_v1.slow]
			  metadata {
			    generate_name = "made-d-"
			    namespace     = "$NS"
			  }
			}`))
		app := s.App("app").Put("lifecycle: {requireApproval: Never}")
		s.Eventually(func() error {
			_, err := s.Cluster.Kubectl(s.Context(), "", "get", "-n", s.Namespace, "pvc/data")
			return err
		})
		s.Restart(syscall.SIGKILL)
		app.Await(v1alpha1.ReasonCreateOutcomeUnknown, "may exist: kubernetes_persistent_volume_claim_v1.slow.")
		var stored []string
		for _, resource := range app.Get().Status.Resources {
			stored = append(stored, resource.Address+" "+strings.TrimPrefix(resource.ID, s.Namespace+"/")[:len("made-a")])
		}
		equal(t, "the record", strings.ReplaceAll(strings.Join(stored, ","), "kubernetes_config_map_v1.", ""), `early["a"] made-a,early["b"] made-b,early["c"] made-c`)

		bindClaim(s)
		follow(s, app, "imports", "THE-ADDRESS", "kubernetes_persistent_volume_claim_v1.slow", "THE-ID", s.Namespace+"/data")
		app.AwaitReady()
		equal(t, "the number of ConfigMaps", len(configMapsMade(s, "made-")), 4)
		app.Delete().AwaitGone()
		equal(t, "the number of ConfigMaps", len(configMapsMade(s, "made-")), 0)
	})
}

func TestAModuleShowsNoSecretAndItsOutputsFeedOthers(t *testing.T) {
	lab.OnBothCLIs(t, func(t *testing.T, s *lab.Scenario) {
		s.Provider("random")
		s.Secret("input", "token", s.Canary())
		once := s.Canary()
		s.Secret("once", "key", once)
		s.Module("app", withRandom+"%s", lab.Files(`
			terraform {
			  backend "http" { address = "http://127.0.0.1:1" }
			}
			variable "token" {
			  type = string
			  validation {
			    condition     = var.options.check ? length(var.token) < 3 : true
			    error_message = "The token ${nonsensitive(var.token)} is too long."
			  }
			}
			variable "once" {
			  type      = string
			  ephemeral = true
			}
			variable "seed" { type = string }
			variable "options" {
			  type    = object({ check = optional(bool, false), text = optional(string, "plain") })
			  default = {}
			}
			resource "random_password" "this" {
			  length  = 20
			  special = false
			  keepers = { token = upper(var.token), seed = var.seed }
			}
			output "login" { value = { user = "app", password = random_password.this.result } }
			output "derived" { value = random_password.this.keepers.token }
			output "text" { value = "${var.options.text} app ${var.seed}" }
			output "now" { value = timestamp() }
			output "none" { value = null }`))
		seed := s.Put("RandomPet", "seed", "provider: random")
		const spec = `writeSecret: {name: out, data: {password: "{{ .attributes.login.password }}"}}, options: {%s}, valuesFrom: [
			{targetPath: token, secretKeyRef: {name: input, key: token}}, {targetPath: once, secretKeyRef: {name: once, key: key}},
			{targetPath: seed, resourceRef: {kind: RandomPet, name: seed, path: id}}]`
		app := s.App("app").Put(spec, `text: '${file("/etc/passwd")} %%{ if }'`)
		user := s.Put("RandomPet", "user", `provider: random, valuesFrom: [
			{targetPath: keepers.password, resourceRef: {group: m$NS, kind: App, name: app, path: login.password}}]`)
		user.AwaitReady()
		password, made := s.Handle("Secret", "out").Data("password"), app.Field("status.attributes.now")
		s.Plant(password, strings.ToUpper(s.Handle("Secret", "input").Data("token"))[:12])
		contains(t, storedState(s, user), password)
		equal(t, "the plain output", app.Field("status.attributes.text"), `${file("/etc/passwd")} %%{ if } app `+seed.Get().Status.ID)
		if stored := storedState(s, app) + string(app.Stored().Extras.Inputs); strings.Contains(stored, once[:12]) {
			t.Errorf("the ephemeral variable is in the record: %s", stored)
		}
		if app.Recheck(); made == "" || app.Field("status.attributes.now") != made {
			t.Errorf("an output that only an apply knows went from %q to %q", made, app.Field("status.attributes.now"))
		}

		s.Secret("input", "token", s.Canary())
		s.Plant(strings.ToUpper(s.Handle("Secret", "input").Data("token"))[:12])
		app.Await(v1alpha1.ReasonAwaitingApproval, "random_password.this")
		equal(t, "the first change", app.Field("status.plan.resources[0].changes[0].after"), v1alpha1.ValueSensitive)
		app.Put(spec, "check: true").Await(v1alpha1.ReasonInvalidSpec, "is too long")
		seed.Delete().Await(v1alpha1.ReasonInUse, "App $NS/app")
		app.Delete().Await(v1alpha1.ReasonInUse, "RandomPet $NS/user")
		s.Handle("Secret", "once").Delete()
		user.Delete()
		app.AwaitGone()
	})
}

func TestAnObjectReachesNothingThatItsModuleDoesNotOffer(t *testing.T) {
	lab.OnBothCLIs(t, func(t *testing.T, s *lab.Scenario) {
		const main = `variable "owner" { type = string }
			variable "path" { default = "" }
			output "seen" { value = var.path == "" ? "%s ${var.owner}" : file(var.path) }`
		const fixed = `fixed: [{name: owner, template: "{{ .object.name }}"}], %s`
		s.Module("stable", "allowedNamespaces: ['*'], "+fixed, lab.Files(fmt.Sprintf(main, "stable"))).AwaitReady()
		team := s.NewNamespace()
		app := s.App("app").In(team).Put("")
		equal(t, "the module", app.AwaitReady().Status.Module, s.Namespace+"/stable")

		s.Module("next", fixed, lab.Files(fmt.Sprintf(main, "next"))).AwaitReady()
		app.Put("valuesFrom: [{targetPath: owner, template: other}]").Await(v1alpha1.ReasonInvalidSpec, "owner")
		outside := filepath.Join(t.TempDir(), "file")
		s.Must(os.WriteFile(outside, []byte("stable app"), 0o600))
		awaitRefusal(app.Put("path: %q", outside), v1alpha1.ReasonPlanFailed)
		app.Put("moduleRef: $NS/next").Await(v1alpha1.ReasonProviderNotAllowed, "does not serve the namespace")
		equal(t, "the output", app.Field("status.attributes.seen"), "stable app")

		s.Module("next", "allowedNamespaces: ['*'], "+fixed, lab.Files(fmt.Sprintf(main, "next")))
		app.AwaitReady()
		equal(t, "the output after a move", app.Field("status.attributes.seen"), "next app")
		app.Put("").Await(v1alpha1.ReasonInvalidSpec, "moduleRef")
		s.App("new").Put("").Await(v1alpha1.ReasonInvalidSpec, "moduleRef", "LotaModule $NS/next", "LotaModule $NS/stable")
	})
}

func TestEachAliasReachesItsOwnServer(t *testing.T) {
	lab.OnBothCLIs(t, func(t *testing.T, s *lab.Scenario) {
		replica := startPostgres(s)
		s.PostgresProvider("resources: {exclude: ['*']}")
		s.Put("LotaProvider", "replica", "name: postgresql, version: 1.26.0, resources: {exclude: ['*']}, %s", lab.PostgresSettings(replica, lab.PlainPassword))
		files := func(constraint string) string {
			return lab.Files(`terraform {
				  required_providers {
				    postgresql = { source = "cyrilgdn/postgresql", version = "`+constraint+`", configuration_aliases = [postgresql.replica] }
				  }
				}
				module "first" {
				  source = "./role"
				  name   = "$NS_first"
				}
				module "second" {
				  source    = "./role"
				  name      = "$NS_second"
				  providers = { postgresql = postgresql.replica }
				}`, "role/main.tf", needsPostgres+"variable \"name\" {}\nresource \"postgresql_role\" \"this\" { name = var.name }")
		}
		const both = "providers: [{name: postgresql, provider: postgresql}, {name: postgresql.replica, provider: replica}], %s"
		s.Module("app", withPostgres+"%s", files("~> 1.20")).Await(v1alpha1.ReasonInvalidSpec, "needs postgresql.replica")
		s.Module("app", both, files(">= 2.0")).Await(v1alpha1.ReasonInvalidSpec, "postgresql at version >= 2.0", "1.26.0")
		s.Module("app", both, files("~> 1.20")).AwaitReady()
		app := s.App("app").Put("")
		app.AwaitReady()
		onReplica, err := replica.Query(s.Context(), "postgres", s.Expand(strings.ReplaceAll(ownRoles, "%%", "%")))
		s.Must(err)
		equal(t, "the roles on each server", s.SQL("postgres", ownRoles)+" "+strings.Join(onReplica, ","), "first second")
		s.Handle("LotaProvider", "replica").Delete().Await(v1alpha1.ReasonInUse, "App $NS/app")
		app.Delete().AwaitGone()
	})
}

func TestFilesUnderAModulesPathOutlastARestartAndANewVersion(t *testing.T) {
	lab.OnBothCLIs(t, func(t *testing.T, s *lab.Scenario) {
		s.Provider("local")
		const main = `resource "local_file" "this" {
			  filename = "${path.module}/out/greeting.txt"
			  content  = templatefile("${path.module}/greeting.tftpl", { name = "world" })
			}
			output "where" { value = "${local_file.this.filename}: ${local_file.this.content}" }
			`
		const spec = "providers: [{name: local, provider: local}], %s"
		s.Module("app", spec, lab.Files(main, "greeting.tftpl", "hello ${name}"))
		app := s.App("app").Put("")
		app.AwaitReady()
		equal(t, "the output", app.Field("status.attributes.where"), "module/out/greeting.txt: hello world")

		s.RestartOnEmptyDisk()
		s.Module("app", spec, lab.Files(main+`output "version" { value = 2 }`, "greeting.tftpl", "hello ${name}"))
		s.Eventually(func() error {
			if app.Field("status.attributes.version") != "2" {
				return fmt.Errorf("the new version has not arrived: %+v", app.Get().Ready())
			}
			return nil
		})
		equal(t, "the applies", s.Operations(`operation="apply"`), 0)
	})
}

func TestWhatAModuleMayNotDoIsNamedAndPreventDestroyHolds(t *testing.T) {
	lab.OnBothCLIs(t, func(t *testing.T, s *lab.Scenario) {
		s.Provider("random")
		const provisioned = "resource \"terraform_data\" \"this\" {\n provisioner \"local-exec\" { command = \"true\" }\n}\n"
		const pet = "resource \"random_pet\" \"this\" {\n lifecycle { prevent_destroy = %t }\n}\n"
		for cause, main := range map[string]string{
			"provisioner, at module/main.tf:2":                  provisioned,
			"provider block with settings, at module/main.tf:1": `provider "random" { seed = 1 }`,
			"variable writeSecret has the name":                 `variable "writeSecret" {}`,
		} {
			s.Module("app", withRandom+"%s", lab.Files(main)).Await(v1alpha1.ReasonInvalidSpec, cause)
		}
		const spec = withRandom + "allowProvisioners: true, %s"
		s.Module("app", spec, lab.Files(provisioned+fmt.Sprintf(pet, true)))
		app := s.App("app").Put("")
		app.AwaitReady()
		app.Delete().Await(v1alpha1.ReasonPlanFailed, "prevent_destroy")
		// A version that comes after the deletion was never applied.
		s.Module("app", spec, lab.Files(provisioned+fmt.Sprintf(pet, false))).AwaitReady()
		equal(t, "the reason", app.Recheck().Ready().Reason, v1alpha1.ReasonPlanFailed)
		follow(s, app, "Orphan")
		app.AwaitGone()
	})
}

func TestAFailedApplyOfAModuleKeepsWhatWasMadeAndForgetsNoUpdate(t *testing.T) {
	s := lab.Quick(t)
	p := withTestProvider(s, oneVersion, "", "")
	s.Module("app", "providers: [{name: lotatest, provider: test}], %s", lab.Files(`
		terraform {
		  required_providers {
		    lotatest = { source = "lota/lotatest" }
		  }
		}
		variable "create" { default = null }
		variable "update" { default = null }
		resource "lotatest_fault" "this" {
		  count     = 3
		  name      = "r${count.index}"
		  on_create = count.index == 1 ? var.create : null
		  on_update = count.index == 2 ? var.update : null
		}`))
	app := s.App("app").Put("create: fail")
	app.Await(v1alpha1.ReasonApplyFailed, "lotatest_fault.this[1]", "Told to fail")
	equal(t, "what the record has", fmt.Sprint(app.Stored().Instances().Addresses()), "[lotatest_fault.this[0] lotatest_fault.this[2]]")
	app.Put("").AwaitReady()

	app.Put("update: half").Await(v1alpha1.ReasonApplyFailed, "Half was done")
	equal(t, "the reason of the next check", app.Recheck().Ready().Reason, v1alpha1.ReasonApplyFailed)
	app.Put("lifecycle: {mode: Observe}").AwaitReady()
	p.remove("r0")
	equal(t, "the reason of what is only observed", app.Recheck().Ready().Reason, v1alpha1.ReasonDrifted)

	app.Put("").AwaitReady()
	app.Record().Delete()
	app.Await(v1alpha1.ReasonStateLost, "lotatest_fault.this[0]")
	app.Delete().Await(v1alpha1.ReasonStateLost, "any resource that the record lacks")
	follow(s, app, "approve=")
	app.AwaitGone()
}
