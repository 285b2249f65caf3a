package plugin_test

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/plugin/render"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

// previewOf runs plan, and returns its results by the names of their objects.
func (u *user) previewOf(code int, args ...string) map[string]render.Previewed {
	u.t.Helper()
	results := map[string]render.Previewed{}
	for _, r := range itemsIn[render.Previewed](u.t, u.exits(code, append([]string{"plan", "-o", "json", "--detailed-exitcode"}, args...)...).out) {
		results[r.Name] = r
	}
	return results
}

func wantResults(t *testing.T, results map[string]render.Previewed, want string) {
	t.Helper()
	var got []string
	for _, name := range slices.Sorted(maps.Keys(results)) {
		got = append(got, strings.TrimSpace(name+" "+results[name].Action+" "+results[name].Reason))
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("the preview has\n%s, want\n%s\n%s", strings.Join(got, ", "), want, document.Marshal(results))
	}
}

// world changes with any write to some objects, their records, their namespace's Secrets and Events, or PostgreSQL.
func world(s *lab.Scenario, objects ...lab.Handle) string {
	text := s.SQL("postgres", rowVersions)
	version := func(u *unstructured.Unstructured) string {
		if u == nil {
			return "none"
		}
		return u.GetResourceVersion()
	}
	for _, h := range objects {
		text += fmt.Sprintln(h, version(h.Raw()), version(h.Record().Raw()), len(h.Events()))
	}
	var secrets corev1.SecretList
	s.Must(s.Client.List(s.Context(), &secrets, client.InNamespace(s.Namespace)))
	for _, secret := range secrets.Items {
		text += fmt.Sprintln(secret.Name, secret.ResourceVersion)
	}
	return text
}

func TestAPreviewShowsWhatAFolderWouldDoAndChangesNothing(t *testing.T) {
	lab.OnBothEngines(t, func(t *testing.T, s *lab.Scenario) {
		s.Provider("random")
		s.PostgresProvider()
		s.SQL("postgres", "create role $NS_found")
		u, named := userOf(t, s), func(kind string) func(string) lab.Handle {
			return func(name string) lab.Handle { return s.Handle(kind, name) }
		}
		role, database, pet := named("PostgresqlRole"), named("PostgresqlDatabase"), named("RandomPet")
		own := func(h lab.Handle, spec string) string {
			return s.Expand(manifest(h, "labels: {team: shop}", "provider: "+strings.TrimSuffix(h.Group, "."+v1alpha1.Domain)+", "+spec))
		}
		const fromPet = "valuesFrom: [{name: pet, resourceRef: {kind: RandomPet, name: %s, path: id}}, {targetPath: name, template: '$NS_{{ .inputs.pet }}'}]"
		before := own(pet("pet"), "length: 2") + own(database("shop"), "name: $NS") + own(role("old"), "name: $NS_moved") +
			own(pet("gone"), "") + own(pet("kept"), "lifecycle: {onDelete: Retain}")
		s.Apply(before + manifest(role("follower"), "", "provider: postgresql, "+fmt.Sprintf(fromPet, "pet")))
		all := []lab.Handle{pet("pet"), database("shop"), role("old"), pet("gone"), pet("kept"), role("follower")}
		for _, h := range all {
			h.AwaitReady()
			h.AwaitEvent("Created")
		}
		all = append(all, pet("new"), role("user"), role("heir"), role("found"))
		untouched := world(s, all...)

		u.stdin = "\ufeff" + strings.ReplaceAll(before, "\n", "\r\n")
		wantIn(t, u.exits(0, "plan", "-f", "-", "--detailed-exitcode").out, "No changes.")

		u.write("shop/a.yaml", own(role("user"), fmt.Sprintf(fromPet, "new"))+own(pet("new"), "prefix: '```<b>'")+own(pet("pet"), "length: 3"))
		u.write("shop/b.yaml", own(database("shop"), "name: $NS, connection_limit: 5")+own(role("heir"), "name: $NS_moved, lifecycle: {movedFrom: old}")+
			own(role("found"), "name: $NS_found, lifecycle: {importID: $NS_found}"))
		u.write("shop/kustomization.yaml", "resources: [a.yaml, b.yaml]")
		results := u.previewOf(2, "-k", "shop", "--prune", "-l", "team=shop")
		wantResults(t, results, "follower Update, found None, gone Delete, heir None, kept Retain, new Create, old Move, pet Replace AwaitingApproval, shop Update, user Create")

		wantIn(t, u.exits(0, "plan", "-k", "shop", "--prune", "-l", "team=shop", "-o", "markdown").out,
			"**Plan: 1 to import, 3 to add, 2 to change, 2 to destroy, 1 to move, 1 to let go of. 1 would wait.** ````diff",
			"~ length = 2 -> 3 # forces replacement", "+ name = (known after apply)", "follows one of its sources", "~ connection_limit = -1 -> 5")
		if now := world(s, all...); now != untouched || s.Operations(`operation="apply"`) != 6 {
			t.Errorf("the previews changed\n%s into\n%s", untouched, now)
		}
		if left := s.Kubectl("get", "lotapreviews", "-o", "name"); left != "" {
			t.Errorf("these are left: %s", left)
		}
	})
}

func TestAPreviewShowsAModulesNewVersionAndWhatFollowsItsOutputs(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("random")
	const main = `resource "random_pet" "this" { length = %d }
		resource "random_password" "this" { length = 20 }
		output "name" { value = random_pet.this.id }
		output "password" { value = nonsensitive(random_password.this.result) }`
	for name, length := range map[string]int{"stable": 2, "next": 3} {
		s.Module(name, "providers: [{name: random, provider: random}], %s", lab.Files(fmt.Sprintf(main, length))).AwaitReady()
	}
	app := s.App("app").Put("moduleRef: stable, writeSecret: {name: out}")
	s.Put("RandomPet", "user", `provider: random, valuesFrom: [{targetPath: prefix, resourceRef: {group: m$NS, kind: App, name: app, path: name}},
		{targetPath: keepers.password, resourceRef: {group: m$NS, kind: App, name: app, path: password}}]`).AwaitReady()
	s.Plant(s.Handle("Secret", "out").Data("password"))
	u := userOf(t, s)
	u.stdin = manifest(app, "", "moduleRef: next")
	shown := u.exits(2, "plan", "-f", "-", "--detailed-exitcode").out
	wantIn(t, shown, "# random_pet.this must be replaced", "/user must be replaced", "Plan: 2 to add, 0 to change, 2 to destroy. 2 would wait.")
	if s.Leaks(shown) != nil || app.Recheck().Status.Module != s.Namespace+"/stable" {
		t.Errorf("the preview has shown a secret, or changed the module:\n%s", shown)
	}
}

func TestAPreviewShowsWhatFollowsThroughSecretsSettingsAndWaits(t *testing.T) {
	s := lab.Quick(t)
	pet := func(name string) lab.Handle { return s.Handle("RandomPet", name) }
	const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {zone: %s}}\n"
	s.Apply(fmt.Sprintf(settings, "UTC"))
	s.Provider("random", "env: [{name: ZONE, valueFrom: {configMapKeyRef: {name: settings, key: zone}}}]")
	const writer = "provider: random, writeSecret: {name: out, data: {text: %s}}"
	pet("writer").Put(writer, "old")
	pet("reader").Put("provider: random, valuesFrom: [{targetPath: prefix, secretKeyRef: {name: out, key: text}}]").AwaitReady()
	pet("paused").Put("provider: random").AwaitReady()
	pet("paused").Put("provider: random, lifecycle: {suspend: true}").Await(v1alpha1.ReasonSuspended)
	pet("waiter").Put("provider: random, dependsOn: [{kind: RandomPet, name: paused}]").Await(v1alpha1.ReasonWaitingForInput)

	u := userOf(t, s)
	u.stdin = "---\n" + fmt.Sprintf(settings, "UTC") + manifest(pet("writer"), "", fmt.Sprintf(writer, "old"))
	wantResults(t, u.previewOf(0, "-f", "-"), "writer None")
	u.stdin = "---\n" + fmt.Sprintf(settings, "CET") + manifest(pet("writer"), "", fmt.Sprintf(writer, "new")) + manifest(pet("paused"), "", "provider: random")
	wantResults(t, u.previewOf(2, "-f", "-"), "paused None, random None NotPreviewed, reader Replace AwaitingApproval, waiter Create, writer None")
}

func TestAPreviewIsNoWayRoundAnything(t *testing.T) {
	s := lab.Quick(t)
	team := s.NewNamespace()
	s.PostgresProvider("allowedNamespaces: ["+team+"], resources: {include: [postgresql_role]}",
		`rules: [{expression: '!arguments.?superuser.orValue(false)', message: no superuser}, {expression: 'importID == "" || arguments.name == importID', message: not yours}]`)
	s.Put("LotaProvider", "closed", "name: postgresql, version: 1.26.0, %s", lab.PostgresSettings(s.Postgres, lab.PlainPassword)).AwaitReady()
	s.Provider("random", "allowedNamespaces: ['*']")
	s.Put("RandomPet", "theirs", "provider: random").AwaitReady()
	secret, hidden := s.Canary(), s.Canary()
	s.Apply(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: %s}, stringData: {value: %q, flag: 'true'}}", team, secret))
	role, pet := func(name string) lab.Handle { return s.Handle("PostgresqlRole", name) }, func(name string) lab.Handle { return s.Handle("RandomPet", name) }
	pet("private").In(team).Put("provider: $NS/random, sensitivePaths: [keepers], keepers: {a: %q}", hidden).AwaitReady()

	// The shipped role is bound by the test of the chart. This one has its one rule.
	s.Kubectl("create", "role", "previewer", "-n", team, "--verb=create,get,delete", "--resource=lotapreviews")
	s.Kubectl("create", "rolebinding", "ci", "-n", team, "--role=previewer", "--user=ci")
	u := userOf(t, s)
	u.flags = []string{"-n", team, "--as=ci"}
	const pg, random = "provider: $NS/postgresql, name: $NS, ", "provider: $NS/random, "
	u.write("all.yaml", s.Expand(
		manifest(role("literal"), "", pg+"superuser: true")+
			manifest(role("by-secret"), "", pg+"valuesFrom: [{targetPath: superuser, secretKeyRef: {name: token, key: flag}}]")+
			manifest(role("import"), "", pg+"lifecycle: {importID: postgres}")+
			manifest(role("unknown-import"), "", "provider: $NS/postgresql, lifecycle: {importID: postgres}, valuesFrom: [{targetPath: name, resourceRef: {kind: RandomPet, name: echo, path: id}}]")+
			manifest(role("closed"), "", "provider: $NS/closed, name: $NS")+
			manifest(s.Handle("PostgresqlDatabase", "unselected"), "", pg)+
			manifest(pet("thief"), "", random+"lifecycle: {movedFrom: $NS/theirs}")+
			manifest(pet("reader"), "", random+"valuesFrom: [{targetPath: prefix, resourceRef: {kind: RandomPet, name: theirs, path: id}}]")+
			manifest(pet("private"), "", random+"keepers: {a: other}")+
			manifest(pet("echo"), "", random+"valuesFrom: [{name: s, secretKeyRef: {name: token, key: value}}, {targetPath: prefix, template: '{{ b64enc .inputs.s }}'}]")+
			manifest(pet("second-hand"), "", random+"valuesFrom: [{targetPath: prefix, resourceRef: {kind: RandomPet, name: echo, path: prefix}}]")+
			manifest(pet("error"), "", random+"valuesFrom: [{targetPath: length, secretKeyRef: {name: token, key: value}}]")))
	results := u.previewOf(1, "-f", "all.yaml")
	wantResults(t, results, "by-secret Create, closed Fail ProviderNotAllowed, echo Create, error Create, import Fail Denied, literal Fail Denied, "+
		"private Replace AwaitingApproval, reader Fail WaitingForInput, second-hand Create, thief Fail WaitingForInput, unknown-import None NotPreviewed, unselected Fail ProviderNotAllowed")
	if text := string(document.Marshal(results)); s.Leaks(text) != nil {
		t.Errorf("a secret is in %s", text)
	}

	u.stdin = manifest(pet("theirs"), "namespace: "+s.Namespace, "provider: random")
	u.refused("lota-previewer", "plan", "-f", "-")
	for i, c := range [][2]string{
		{manifest(pet("theirs"), "namespace: $NS", "provider: random"), "in another namespace"},
		{manifest(s.Handle("LotaProvider", "own"), "", "name: random, version: 3.9.0"), "only objects of generated kinds"},
	} {
		forged := s.Handle("LotaProvider", fmt.Sprint("forged", i)).In(team)
		forged.Kind = "LotaPreview"
		forged.Put("objects: [%s]", strings.TrimPrefix(c[0], "---\n"))
		s.Eventually(func() error {
			if refusal := forged.Field("status.refusal"); !strings.Contains(refusal, c[1]) {
				return fmt.Errorf("the refusal is %q, want %q", refusal, c[1])
			}
			return nil
		})
	}
}

func TestTheCIJobInTheManualWorks(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("random")
	u := userOf(t, s)
	u.write("platform/random.yaml", manifest(s.Handle("LotaProvider", "random"), "", "name: random, version: 3.9.0"))
	u.write("shop/pet.yaml", manifest(s.Handle("RandomPet", "pet"), "labels: {team: shop}", "provider: random"))
	page, err := os.ReadFile(harness.Root("docs", "previews.md"))
	u.must(err)
	var shown string
	for _, step := range regexp.MustCompile(`- run: kubectl lota ([^>\n]*)`).FindAllStringSubmatch(string(page), -1) {
		p := u.lota(strings.Fields(step[1])...)
		shown += p.err + p.out
	}
	wantIn(t, shown, "2 manifests are valid.", "**Plan: 1 to add, 0 to change, 0 to destroy.**")
}

func TestThePreviewOfAPruneHasTheHoldThatFollows(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("random")
	u, lost := userOf(t, s), s.Handle("RandomPet", "lost")
	stays := manifest(s.Handle("RandomPet", "stays"), "labels: {team: shop}", "provider: random")
	s.Apply(stays + manifest(lost, "labels: {team: shop}", "provider: random"))
	s.Handle("RandomPet", "stays").AwaitReady()
	lost.AwaitReady()
	lost.Record().Delete()
	lost.Await(v1alpha1.ReasonStateLost)

	args := []string{"-f", u.write("pets.yaml", stays), "--prune", "-l", "team=shop"}
	if text := u.lota(append([]string{"plan"}, args...)...).out; strings.Contains(text, "will be destroyed") || strings.Contains(text, "No changes") {
		t.Errorf("the preview says:\n%s", text)
	}
	results := u.previewOf(2, args...)
	wantResults(t, results, "lost None StateLost, stays None")
	lost.Delete().Await(v1alpha1.ReasonStateLost, results["lost"].Message)
}

func TestThePreviewOfAPruneHasOnlyTheLastHolderDestroy(t *testing.T) {
	s := lab.Quick(t)
	s.PostgresProvider()
	s.SQL("postgres", "create database $NS")
	u, schema := userOf(t, s), func(name string) string {
		return s.Expand(manifest(s.Handle("PostgresqlSchema", name), "labels: {team: shop}", "provider: postgresql, name: app, database: $NS"))
	}
	stays := s.Expand(manifest(s.Handle("PostgresqlRole", "stays"), "labels: {team: shop}", "provider: postgresql, name: $NS"))
	s.Apply(stays)
	for _, name := range []string{"a", "b"} {
		s.Apply(schema(name))
		s.Handle("PostgresqlSchema", name).AwaitReady()
	}
	s.Handle("PostgresqlRole", "stays").AwaitReady()
	prune := func(manifests string) map[string]render.Previewed {
		return u.previewOf(2, "-f", u.write("shop.yaml", manifests), "--prune", "-l", "team=shop")
	}
	wantResults(t, prune(stays+schema("a")), "a None, b Orphan, stays None")
	wantResults(t, prune(stays), "a Orphan, b Delete, stays None")
}
