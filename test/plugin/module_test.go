package plugin_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

func TestTwoCallsOfAModuleMoveInAndOutAgainUnchanged(t *testing.T) {
	s := lab.Quick(t)
	u := userOf(t, s)
	note := rand.Text()
	u.must(os.CopyFS(u.path("in"), os.DirFS("testdata/calls")))
	u.write("in/terraform.tfvars", fmt.Sprintf("port = %d\nprefix = %q\nadmin_password = %q\nnote = %q\n", s.Postgres.Port, s.Namespace, harness.PostgresPassword, note))
	u.cli("terraform", "in", "init")
	u.cli("terraform", "in", "apply", "-auto-approve", "-parallelism=1")
	s.Plant(note, u.cli("terraform", "in", "output", "-raw", "password"))
	before := s.SQL("postgres", rowVersions)

	s.PostgresProvider()
	s.Provider("random")
	module := s.Module("app", "providers: [{name: postgresql, provider: postgresql}, {name: random, provider: random}], defaults: {requireApproval: Never}, %s",
		lab.Files(u.read("in/app/main.tf")))
	module.AwaitReady()
	u.refused("did you mean module.orders", "import", "in/terraform.tfstate", "--module=module.order=app")
	wantIn(t, u.lota("import", "in/terraform.tfstate", "--module=orders=app").err, "random_password.this cannot be adopted by its id")
	u.must(os.Remove(u.path("lota-secrets.yaml")))
	imported := u.lota("import", "in/terraform.tfstate", "--records", "--module=module.orders=app", `--module=module.regional["eu"]=app`)
	s.Kubectl("apply", "-f", u.write("objects.yaml", imported.out))
	s.Secret("note", "text", note)
	orders, regional := s.App("orders"), s.App("regional-eu")
	regional.Await(v1alpha1.ReasonInvalidSpec, "name")
	regional.Patch("spec: {name: $NS_eu}")
	orders.Patch("spec: {name: $NS_orders, valuesFrom: [{targetPath: note, secretKeyRef: {name: note, key: text}}]}")
	orders.Await(v1alpha1.ReasonAwaitingApproval, "postgresql_role.reader[0]")
	shown := u.lota("plan", orders.Kind+"."+orders.Group+"/orders").out
	wantIn(t, shown, "will change 1 of its resources", "# postgresql_role.reader[0] will be destroyed", s.Expand(`- name = "$NS_orders_reader0" -> null`))
	orders.Patch("spec: {readers: 1}")
	orders.AwaitReady()
	regional.AwaitReady()
	if n := s.Operations(`operation="apply"`); n != 0 {
		t.Errorf("LOTA has applied %d times", n)
	}
	wantIn(t, u.lota("tree", orders.Kind+"."+orders.Group+"/orders").out, s.Expand("App/orders $NS/app True Ready · postgresql_database.this $NS_orders"))
	wantIn(t, u.lota("tree", "lotamodule/app").out, "├─ LotaProvider/postgresql")
	wantIn(t, u.lota("example", "App."+orders.Group).out, "kind: App metadata: name: example spec: # (Required) What all of it is called. name:")

	exported := u.lota("export", "--dir", "out")
	if found := s.Leaks(imported.out + imported.err + shown + exported.err + u.read("out/main.tf")); found != nil {
		t.Errorf("the secrets %q were shown", found)
	}
	for _, tool := range []string{"terraform", "tofu"} {
		u.must(os.CopyFS(u.path(tool), os.DirFS(u.path("out"))))
		u.cli(tool, tool, "init")
		if plan := u.cli(tool, tool, "plan", "-detailed-exitcode"); strings.Count(plan, "Refreshing state") != 7 {
			t.Errorf("%s does not know all seven resources:\n%s", tool, plan)
		}
	}
	if after := s.SQL("postgres", rowVersions); after != before || strings.Count(before, ",") != 4 {
		t.Errorf("PostgreSQL's rows went from %s to %s", before, after)
	}

	orders.Patch("spec: {readers: 0}")
	orders.Await(v1alpha1.ReasonAwaitingApproval)
	u.lota("approve", orders.Kind+"."+orders.Group+"/orders", "--yes")
	s.AwaitSQL("select count(*) from pg_roles where rolname = '$NS_orders_reader0'", "0")
}

func TestAModulesCRDNeedsNoCluster(t *testing.T) {
	t.Parallel()
	u := offline(t)
	printed := u.lota("crds", "-f", harness.Root("examples", "modules")).out
	wantIn(t, printed, "name: appdatabases.modules.lota-operator.io", "name: books.modules.lota-operator.io", "The most connections to the database. Default: 10")
	if strings.Contains(printed, "sslmode:") {
		t.Error("a fixed variable is in the CRD")
	}
	module := "apiVersion: " + v1alpha1.GroupVersion.String() + "\nkind: LotaModule\nmetadata: {name: m}\nspec: {kind: Pet, source: {configMapRef: {name: files}}}\n"
	u.refused("its ConfigMap files is in none of the files", "crds", "-f", u.write("module.yaml", module))
	u.stdin = module + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: files}, data: {main.tf: 'variable \"legs\" { type = number }'}}"
	wantIn(t, u.lota("crds", "-f", "-").out, "legs: description: (Required)")
}
