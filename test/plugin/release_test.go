package plugin_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

const postgresModule = `terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}
variable "name" { type = string }
variable "legacy" { default = false }
resource "postgresql_role" "this" {
  name             = var.name
  connection_limit = %d
}
resource "postgresql_role" "member" {
  name  = "${postgresql_role.this.name}_member"
  %s
}
%s`

// The versions of a module. The bad one changes a role, and then fails.
var (
	oldVersion = fmt.Sprintf(postgresModule, 1, "", `resource "postgresql_role" "old" {
  count = var.legacy ? 1 : 0
  name  = "${var.name}_old"
}`)
	badVersion  = strings.NewReplacer("= 1\n", "= 5\n", `_member"`, "_member\"\n valid_until = \"next-tuesday\"").Replace(oldVersion)
	goodVersion = fmt.Sprintf(postgresModule, 2, "", `resource "postgresql_role" "reader" { name = "${postgresql_role.this.name}_reader" }`)
)

// teams is twelve objects of one module in dev and prod, beside one that is suspended and one that is broken.
type teams struct {
	*lab.Scenario
	*user
	module    lab.Handle
	dev, prod []lab.Handle
}

func newTeams(t *testing.T) teams {
	s := lab.Quick(t)
	e := teams{Scenario: s, user: userOf(t, s), module: s.Handle("LotaModule", "app")}
	s.PostgresProvider("resources: {include: [postgresql_role]}")
	e.apply(oldVersion).AwaitReady()
	for env, apps := range map[string]*[]lab.Handle{"dev": &e.dev, "prod": &e.prod} {
		namespace := s.NewNamespace()
		s.Kubectl("label", "namespace", namespace, "env="+env)
		for i := range 6 {
			*apps = append(*apps, s.App(fmt.Sprint("app", i)).In(namespace).Put("name: $NS_%s%d, legacy: %t", env, i, env == "prod" && i < 2))
		}
	}
	asleep, broken := s.App("asleep").In(e.dev[0].Namespace).Put("name: $NS_asleep"), s.App("a-broken").In(e.dev[0].Namespace).Put("name: $NS_broken")
	for _, app := range append([]lab.Handle{asleep, broken}, append(e.dev, e.prod...)...) {
		app.AwaitReady()
	}
	asleep.Patch("spec: {lifecycle: {suspend: true}}")
	broken.Patch("spec: {valuesFrom: [{name: gone, secretKeyRef: {name: gone, key: gone}}]}")
	broken.Await(v1alpha1.ReasonWaitingForInput)
	return e
}

func (e teams) manifest(version string) string {
	return e.Expand(manifest(e.module, "", `kind: App, group: m$NS, allowedNamespaces: ['*'], providers: [{name: postgresql, provider: postgresql}],
		rollout: {waves: [{namespaceSelector: {matchLabels: {env: dev}}}, {namespaceSelector: {matchLabels: {env: prod}}, approval: true}]}, `+lab.Files(version)))
}

func (e teams) apply(version string) lab.Handle {
	e.Apply(e.manifest(version))
	return e.module
}

// roles counts those of an environment by their connection limits, and by the ends of their names.
func (e teams) roles(env string) string {
	return e.SQL("postgres", `select count(*) || ' ' || what from (select coalesce(substring(rolname from '_(old|reader|member)$'), 'at ' || rolconnlimit) what
		from pg_roles where rolname like '$NS\_%s%%') r group by what order by what`, env)
}

func (e teams) rollout(code int, args ...string) string {
	e.t.Helper()
	p := e.exits(code, append([]string{"rollout"}, append(args, "app", "--wait", "--timeout=3m")...)...)
	return p.out + p.err
}

// killDuring kills the operator while PostgreSQL holds up the update of an object's role, which begin leads to.
func (e teams) killDuring(role string, begin func()) {
	e.t.Helper()
	const waiting = `select count(*) from pg_stat_activity where query like '%%$NS\_%s%%' and wait_event = '%s'`
	go func() {
		_, _ = e.Postgres.Query(e.Context(), "postgres", e.Expand("do $$ begin alter role $NS_"+role+" connection limit 99; perform pg_sleep(600); end $$")) // it is ended below
	}()
	e.AwaitSQL(fmt.Sprintf(waiting, role, "PgSleep"), "1")
	begin()
	e.AwaitSQL(fmt.Sprintf(waiting, role, "transactionid"), "1")
	e.Operator.Stop(syscall.SIGKILL)
	e.SQL("postgres", `select pg_terminate_backend(pid) from pg_stat_activity where query like '%%$NS\_%s%%' and wait_event in ('PgSleep', 'transactionid')`, role)
	e.Must(e.Operator.Start())
}

func TestAModuleIsReleasedToDevAndProdThroughKills(t *testing.T) {
	e := newTeams(t)
	const devAtFirst, prodAtFirst = "6 at 1,6 member", "6 at 1,6 member,2 old"

	e.killDuring("dev0", func() { e.apply(badVersion) })
	wantIn(t, e.rollout(1, "status"), "From revision 1 to 2: Stopped", "has stopped at App "+e.dev[0].Namespace+"/app0", "next-tuesday", "rollout undo")
	e.module.Await(v1alpha1.ReasonRolloutStopped, "/app0")
	wantEqual(t, "the roles after the bad version", e.roles("dev")+"; "+e.roles("prod"), "5 at 1,1 at 5,6 member; "+prodAtFirst)
	tenant := *e.user
	tenant.flags = []string{"-n", e.dev[0].Namespace}
	wantIn(t, tenant.lota("logs", "app."+e.dev[0].Group+"/app0").out, "postgresql_role.member: Modifying...", "Error:", "next-tuesday")
	e.dev[1].Patch("spec: {legacy: true}") // an object that the rollout has not reached is edited on its own revision
	wantEqual(t, "the revision of an edit", e.dev[1].AwaitReady().Status.History[0].Revision, 1)
	e.dev[1].Patch("spec: {legacy: false, lifecycle: {requireApproval: Never}}")
	e.dev[1].AwaitReady()

	e.killDuring("dev0", func() { e.lota("rollout", "undo", "app") })
	wantIn(t, e.rollout(0, "status"), "From revision 2 to 1: Complete")
	e.module.Await(v1alpha1.ReasonRolloutStopped, "was undone")
	wantEqual(t, "the roles after the undo", e.roles("dev")+"; "+e.roles("prod"), devAtFirst+"; "+prodAtFirst)

	previewed := e.exits(2, "plan", "-f", e.write("good.yaml", e.manifest(goodVersion)), "-o", "markdown", "--detailed-exitcode").out
	wantIn(t, previewed, "**Plan: 12 to add, 12 to change, 2 to destroy. 2 would wait. 2 could not be previewed.**", "Each of 10 App objects", "connection_limit = 1 -> 2",
		"name = (differs)", "It is suspended", "It cannot be planned today either")

	e.killDuring("dev0", func() { e.apply(goodVersion) })
	wantIn(t, e.rollout(0, "status"), "From revision 1 to 3: AwaitingApproval", "6 of 8", "0 of 6", "passed over")
	wantEqual(t, "the roles before the approval", e.roles("dev")+"; "+e.roles("prod"), "6 at 2,6 member,6 reader; "+prodAtFirst)
	for namespace, revision := range map[string]string{e.dev[0].Namespace: "3", e.prod[0].Namespace: "1"} {
		late := e.App("late").In(namespace).Put("name: $NS_late%s", revision)
		wantEqual(t, "the revision of a new object", late.AwaitReady().Status.Revision, revision)
		late.Delete().AwaitGone()
	}
	e.rollout(0, "status")
	e.killDuring("prod0", func() {
		wantIn(t, e.lota("rollout", "approve", "app", "--yes").out, "postgresql_role.old[0] will be destroyed", "Plan: 6 to add, 6 to change, 2 to destroy.")
	})
	e.approveUntilComplete()
	wantEqual(t, "the roles, as the preview has said", e.roles("dev")+"; "+e.roles("prod"), "6 at 2,6 member,6 reader; 6 at 2,6 member,6 reader")
	wantEqual(t, "the approver", e.prod[1].AwaitReady().Status.History[0].ApprovedBy, "admin (unverified)")

	e.killDuring("dev1", func() { e.apply(oldVersion) })
	e.approveUntilComplete()
	wantEqual(t, "the roles after the revert", e.roles("dev")+"; "+e.roles("prod"), devAtFirst+"; "+prodAtFirst)
	wantEqual(t, "the revision", e.module.Field("status.revision"), "1")
}

// approveUntilComplete also approves what is left of an apply that was cut off, since that is another plan.
func (e teams) approveUntilComplete() {
	e.t.Helper()
	e.Eventually(func() error {
		shown := e.rollout(0, "status")
		if strings.Contains(shown, ": AwaitingApproval") {
			_, _ = e.try("rollout", "approve", "app", "--yes") // it refuses plans that have changed meanwhile
		}
		for _, app := range append(e.dev, e.prod...) {
			if o := app.Get(); o.Ready().Reason == v1alpha1.ReasonAwaitingApproval && strings.Contains(shown, ": Complete") {
				app.Annotate(v1alpha1.AnnotationApprove, o.Status.Plan.ID)
			} else if o.IsReady() && o.Status.Revision == e.module.Field("status.revision") {
				continue
			}
			return fmt.Errorf("%s has not arrived:\n%s", app, shown)
		}
		return nil
	})
}

func TestAnObjectThatNamesNoModuleGetsTheDefaultOne(t *testing.T) {
	s := lab.Quick(t)
	serve := func(name, more string) {
		s.Module(name, "%s%s", more, lab.Files(`output "of" { value = "`+name+`" }`)).AwaitReady()
	}
	serve("stable", "")
	first := s.App("first").Put("")
	first.AwaitReady()
	serve("trial", "")
	tried := s.App("tried").Put("moduleRef: trial")
	tried.AwaitReady()
	tried.Put("").Await(v1alpha1.ReasonInvalidSpec, "name one of", "default: true")
	fresh := s.App("fresh").Put("")
	fresh.Await(v1alpha1.ReasonInvalidSpec, "name one of")
	wantEqual(t, "an object that has never named one", first.Recheck().IsReady(), true)

	serve("stable", "default: true, ")
	for _, app := range []lab.Handle{tried, fresh} {
		app.AwaitReady()
		wantEqual(t, "the module of "+app.Name, app.Field("status.attributes.of"), "stable")
	}
}

const tellingModule = `variable "secret" { type = string }
resource "random_password" "this" { length = %d }
resource "terraform_data" "this" {
  triggers_replace = [nonsensitive(random_password.this.result), upper(var.secret)]
  provisioner "local-exec" { command = %q }
}
output "password" { value = nonsensitive(random_password.this.result) }`

// The scenario itself looks for the canaries in every status and LotaRun.
func TestNoPreviewRunLogOrRolloutShowsASecret(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("random")
	const secret = "aplantedsecretofsomelength"
	s.Secret("login", "value", secret)
	s.Plant(secret[2:20], strings.ToUpper(secret))
	u, module := userOf(t, s), func(length int, command string) string {
		return s.Expand(manifest(s.Handle("LotaModule", "app"), "",
			"kind: App, group: m$NS, allowProvisioners: true, providers: [{name: random, provider: random}], "+lab.Files(fmt.Sprintf(tellingModule, length, command))))
	}
	s.Apply(module(20, "echo begun; sleep 3; echo ended"))
	s.Handle("LotaModule", "app").AwaitReady()
	app := s.App("app").Put("valuesFrom: [{targetPath: secret, secretKeyRef: {name: login, key: value}}], writeSecret: {name: out}")
	name := "app." + app.Group + "/app"
	shown := u.lota("logs", name, "-f").out
	wantIn(t, shown, "random_password.this: Creating...", "(local-exec): begun", "(local-exec): ended", "Apply complete!")
	app.AwaitReady()
	s.Plant(s.Handle("Secret", "out").Data("password"))

	next := module(24, "echo ${nonsensitive(var.secret)} | rev")
	s.Plant("htgnelemosfo")
	shown += u.exits(2, "plan", "-f", u.write("next.yaml", next), "--detailed-exitcode").out
	s.Apply(next)
	shown += u.lota("rollout", "status", "app", "--wait").out + u.lota("rollout", "approve", "app", "--yes", "--wait").out
	id := app.AwaitReady().Status.History[0].PlanID
	s.Plant(s.Handle("Secret", "out").Data("password"))
	app.Delete().AwaitGone()
	told := u.lota("show", id).out
	wantIn(t, told, "Succeeded", "Approved by: admin (unverified)", "Revision: 2", "length = 20 -> 24", "its output is left out")
	if shown += told + u.lota("logs", name).out; s.Leaks(shown) != nil {
		t.Errorf("the secret %q is in:\n%s", s.Leaks(shown)[0], shown)
	}
}

func TestAPreviewOfALotaProviderPlansItsObjectsOrSaysThatItHasNot(t *testing.T) {
	s := lab.Quick(t)
	team := s.NewNamespace()
	s.Provider("random", "allowedNamespaces: ['*']")
	s.Handle("RandomPet", "long").In(team).Put("provider: $NS/random, length: 5").AwaitReady()
	s.Put("RandomPet", "short", "provider: random, length: 2").AwaitReady()
	time.Sleep(2 * time.Second) // a preview must be younger than the admission policy, and this may be the first test
	u := userOf(t, s)
	u.write("rule.yaml", manifest(s.Handle("LotaProvider", "random"), "", "name: random, version: 3.9.0, allowedNamespaces: ['*'], rules: [{expression: 'arguments.length < 4'}]"))
	u.write("bad.yaml", manifest(s.Handle("LotaProvider", "random"), "", "name: random, version: 3.9.0, schema: [{name: nothing, value: x}]"))
	wantResults(t, u.previewOf(1, "-f", "rule.yaml"), "long Fail Denied")
	wantResults(t, u.previewOf(1, "-f", "bad.yaml"), "random Fail InvalidSpec")

	s.Kubectl("create", "role", "previewer", "--verb=create,get,delete", "--resource=lotapreviews")
	s.Kubectl("create", "rolebinding", "ci", "--role=previewer", "--user=ci")
	u.flags = append(u.flags, "--as=ci")
	wantIn(t, u.exits(2, "plan", "-f", "rule.yaml", "--detailed-exitcode").out, "Only a caller who may patch it", "1 could not be previewed")
	forged := s.Expand(`{apiVersion: lotaprovider.lota-operator.io/v1alpha1, kind: LotaPreview, metadata: {name: forged, namespace: $NS},
		spec: {servers: [{kind: LotaProvider, namespace: $NS, name: random, spec: {name: random, version: 3.9.0}}]}}`)
	if output, err := s.Cluster.Kubectl(s.Context(), forged, "create", "--as=ci", "-f", "-"); err == nil || !strings.Contains(output+err.Error(), "who may patch") {
		t.Errorf("a preview by hand gives %v: %s", err, output)
	}
}

func TestAPreviewOfALotaModuleHasNewOutputsNewNamespacesAndWhoFollowsThere(t *testing.T) {
	s := lab.Quick(t)
	served, waiting := s.NewNamespace(), s.NewNamespace()
	s.Provider("random")
	module := func(zone string, namespaces ...string) string {
		main := `resource "random_pet" "this" {}` + "\n" + `output "zone" { value = "` + zone + `" }` + "\n" + `output "same" { value = { a = [1.5, null] } }`
		return s.Expand(manifest(s.Handle("LotaModule", "app"), "",
			"kind: App, group: m$NS, providers: [{name: random, provider: random}], allowedNamespaces: ["+strings.Join(namespaces, ",")+"], "+lab.Files(main)))
	}
	s.Apply(module("UTC", served))
	s.Handle("LotaModule", "app").AwaitReady()
	s.App("served").In(served).Put("").AwaitReady()
	s.App("waiting").In(waiting).Put("").Await(v1alpha1.ReasonProviderNotAllowed)
	s.Handle("LotaProvider", "follower").In(served).
		Put("name: random, version: 3.9.0, env: [{name: ZONE, valueFrom: {resourceRef: {group: m$NS, kind: App, name: served, path: zone}}}]").AwaitReady()
	time.Sleep(2 * time.Second) // a preview must be younger than the admission policy
	u := userOf(t, s)

	u.stdin = module("CET", served)
	wantResults(t, u.previewOf(2, "-f", "-"), "follower None NotPreviewed, served Update")
	u.stdin = module("CET", served)
	if shown := u.exits(2, "plan", "-f", "-", "--detailed-exitcode").out; !strings.Contains(shown, `output.zone = "UTC" -> "CET"`) || strings.Contains(shown, "same") {
		t.Error(shown)
	}
	u.stdin = module("UTC", served, waiting)
	wantResults(t, u.previewOf(2, "-f", "-"), "waiting Create")

	u.stdin = module("UTC", served, waiting) + manifest(s.App("first"), "namespace: "+waiting, "")
	wantResults(t, u.previewOf(2, "-f", "-"), "first Create, waiting Create")
	u.stdin = strings.Replace(module("UTC", waiting), "name: app,", "name: new,", 1) + manifest(s.App("first"), "namespace: "+waiting, "")
	wantResults(t, u.previewOf(2, "-f", "-"), "first Create, waiting Create")
}

func TestAPreviewSaysThatANamespaceWouldGainOrLoseALabel(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("random")
	u, pet := userOf(t, s), s.Put("RandomPet", "pet", "provider: random")
	pet.AwaitReady()
	for _, serverSide := range []string{"--server-side=false", "--server-side=true"} {
		name := s.NewNamespace()
		with := func(labels string) string {
			return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + ", labels: {" + labels + "}}}"
		}
		_, err := s.Cluster.Kubectl(t.Context(), with("cost-center: of-a-controller"), "apply", "--server-side", "--field-manager=other", "--filename=-")
		s.Must(err)
		_, err = s.Cluster.Kubectl(t.Context(), with("account: red, app.kubernetes.io/instance: of-a-tool"), "apply", serverSide, "--filename=-")
		s.Must(err)
		s.Kubectl("label", "namespace", name, "by-hand=yes")
		for labels, code := range map[string]int{"account: red": 0, "account: blue": 2, "account: red, tier: gold": 2, "": 2} {
			u.stdin = manifest(pet, "", "provider: random") + "---\n" + with(labels)
			u.exits(code, "plan", "-f", "-", "--detailed-exitcode")
		}
	}
}

func TestAPreviewFollowsAConfigMapThatATemplateNames(t *testing.T) {
	s := lab.Quick(t)
	const settings = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: zone-red}, data: {%s: UTC}}\n"
	s.Apply(fmt.Sprintf(settings, "zone"))
	const spec = `allowedNamespaces: ['*'], env: [{name: ZONE, valueFrom: {configMapKeyRef: {name: "zone-{{ .namespace.labels.account }}", key: zone}}}]`
	provider := s.Provider("random", spec)
	s.Handle("RandomPet", "pet").In(s.NewTeam("red")).Put("provider: $NS/random").AwaitReady()
	time.Sleep(2 * time.Second) // a preview must be younger than the admission policy
	u := userOf(t, s)
	u.stdin = fmt.Sprintf(settings, "sone")
	wantResults(t, u.previewOf(2, "-f", "-"), "random None NotPreviewed")
	u.stdin = fmt.Sprintf(settings, "sone") + manifest(provider, "", "name: random, version: 3.9.0, "+spec)
	wantIn(t, u.exits(1, "plan", "-f", "-").out, "pet", `the key "zone"`)
}

func TestAPreviewTellsNobodyWhetherAGuessAboutASecretIsRight(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("random")
	s.Secret("pin", "value", "horsebattery")
	const source = "secretKeyRef: {name: pin, key: value}"
	pet, u := s.Put("RandomPet", "pet", "provider: random, valuesFrom: [{targetPath: prefix, %s}]", source), userOf(t, s)
	pet.AwaitReady()
	for _, attempt := range []string{
		`valuesFrom: [{name: s, ` + source + `}, {targetPath: separator, template: '{{ if eq .inputs.s "GUESS" }}{{ .inputs.missing }}{{ end }}'}]`,
		`valuesFrom: [{targetPath: prefix, ` + source + `, name: s}, {targetPath: length, template: '{{ if eq .inputs.s "GUESS" }}2{{ else }}3{{ end }}'}]`,
		`prefix: GUESS`,
		`valuesFrom: [{targetPath: prefix, template: GUESS}]`,
		`valuesFrom: [{targetPath: prefix, ` + source + `}], lifecycle: {requireApproval: Never, expectID: '{{ if eq .arguments.prefix "GUESS" }}x{{ end }}'}, length: 3`,
	} {
		for _, target := range []lab.Handle{pet, s.Handle("RandomPet", "new")} {
			answers := map[string]bool{}
			for _, guess := range []string{"horsebattery", "otherwording"} {
				if u.stdin = manifest(target, "", "provider: random, "+strings.ReplaceAll(attempt, "GUESS", guess)); target != pet && !strings.Contains(attempt, source) {
					u.stdin = manifest(target, "", "provider: random, lifecycle: {movedFrom: pet}, "+strings.ReplaceAll(attempt, "GUESS", guess))
				}
				p, err := u.try("plan", "-f", "-")
				answers[fmt.Sprint(p.out, err)] = true
			}
			if len(answers) != 1 {
				t.Errorf("%s for %s tells a right guess from a wrong one: %v", attempt, target.Name, answers)
			}
		}
	}
	u.stdin = manifest(pet, "", "provider: random, prefix: horsebattery")
	wantIn(t, u.lota("plan", "-f", "-").out, "prefix = (sensitive) -> (known after apply)")
	u.stdin = manifest(pet, "", "provider: random, valuesFrom: [{targetPath: prefix, "+source+"}]")
	wantIn(t, u.lota("plan", "-f", "-").out, "No changes.")
}
