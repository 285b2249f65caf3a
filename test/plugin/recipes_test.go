//go:build long

package plugin_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// cookbook runs the blocks of a page in their order.
type cookbook struct {
	*user
	blocks []string
}

func openCookbook(t *testing.T, s *lab.Scenario, page string) *cookbook {
	c := &cookbook{user: userOf(t, s)}
	here := func(path string) string {
		text, err := os.ReadFile(harness.Root(path))
		c.must(err)
		return harness.PointingAt(s.Postgres).Replace(string(text))
	}
	c.write("examples/shared-postgresql.yaml", here("examples/shared-postgresql.yaml"))
	c.env = append(c.env, "PATH="+filepath.Dir(c.plugin())+":"+harness.Root(".tools", "bin")+":/usr/bin:/bin")
	for _, block := range shellBlock.FindAllStringSubmatch(here("docs/"+page), -1) {
		c.blocks = append(c.blocks, strings.ReplaceAll(block[1], "/tmp/", ""))
	}
	return c
}

// next runs the next block, which must hold the words, and returns what it printed.
func (c *cookbook) next(words string) string {
	c.t.Helper()
	block := c.blocks[0]
	c.blocks = c.blocks[1:]
	wantIn(c.t, block, words)
	output, err := c.program("/bin/sh", "-ec", block).CombinedOutput()
	if err != nil {
		c.t.Fatalf("%v from\n%s\n%s", err, block, output)
	}
	return string(output)
}

func TestTheRecipesWorkAndTenantsStayWithinTheirPrefix(t *testing.T) {
	t.Parallel()
	s := lab.New(t).Start(t, "--default-engine=Direct")
	s.Namespace = "shop"
	c, role, secret := openCookbook(t, s, "recipes.md"), s.Handle("PostgresqlRole", "app"), s.Handle("Secret", "app")
	c.next("shared-postgresql.yaml")
	c.next("kind: PostgresqlDatabase")
	first := secret.Data("password")
	s.Plant(first)
	s.SQL("shop_orders", "create table sales as select 42")
	checkTenant(t, s)

	wantIn(t, c.next("kubectl delete -f"), "PostgresqlDatabase/orders platform/pg-teams a retained resource")
	s.Must(s.Postgres.Login(s.Context(), "shop_app", first))
	if secret.Data("password") != first {
		t.Error("the password is another after a prune")
	}

	s.Handle("PostgresqlDatabase", "orders").Patch("spec: {lifecycle: {onDelete: Destroy}}")
	c.next("movedFrom: orders")
	c.next("movedTo")
	if rows := s.SQL("mail_archive", "select * from sales"); rows != "42" {
		t.Errorf("after two moves the rows are %q", rows)
	}

	wantIn(t, c.next("TimeRotating"), "RandomPassword/app Replace Spec keepers")
	awaitNewPassword := func(old string) (password string) {
		s.Eventually(func() error {
			if password = secret.Data("password"); password == old {
				return errors.New("the Secret has the old password")
			}
			return s.Postgres.Login(s.Context(), "shop_app", password)
		})
		return password
	}
	second := awaitNewPassword(first)
	// A month cannot pass here, so the period is made to have begun long ago.
	s.Handle("TimeRotating", "monthly").Patch(`spec: {rfc3339: "2020-01-01T00:00:00Z"}`)
	third := awaitNewPassword(second)
	s.Handle("TimeRotating", "monthly").Patch("spec: {lifecycle: {suspend: true}}")
	if cause := role.AwaitReady().Status.History[0].Cause; cause != v1alpha1.CauseInput {
		t.Errorf("the role's last change had the cause %s", cause)
	}

	generation := role.Get().Generation
	c.next("suspend")
	s.SQL("postgres", "alter role shop_app superuser")
	if o := role.Recheck(); o.Generation != generation || s.SQL("postgres", "select rolsuper from pg_roles where rolname = 'shop_app'") != "t" {
		t.Errorf("a suspended provider's object was worked on: %+v", o.Ready())
	}
	drift := c.next("resume")
	if wantIn(t, drift, "shop PostgresqlRole/app Update Drift superuser"); strings.Contains(drift, "Create") {
		t.Errorf("--cause let others through:\n%s", drift)
	}

	c.next("random-next")
	c.next(`"version":"3.9.0"`)
	s.Handle("RandomPassword", "app").AwaitReady()
	if role.Recheck(); secret.Data("password") != third || len(c.blocks) > 0 {
		t.Errorf("the upgrade changed the password, or %d blocks were not run", len(c.blocks))
	}
}

// checkTenant acts with the rights of the team shop, against the team blog.
func checkTenant(t *testing.T, s *lab.Scenario) {
	s.SQL("postgres", "create role blog_app")
	s.SQL("postgres", "create database blog_posts owner blog_app")
	const world = `select rolname || xmin from pg_authid union all select datname || xmin from pg_database union all select member || '' || roleid from pg_auth_members order by 1`
	before := s.SQL("postgres", world)
	s.Secret("loot", "role", "blog_app")
	s.Secret("yes", "value", "true")
	const own = "name: shop_x, "
	attempts := []struct{ kind, spec, message string }{
		{"Role", own + "superuser: true", "may not be a superuser"},
		{"Role", own + `valuesFrom: [{targetPath: superuser, template: "true"}]`, "may not be a superuser"},
		{"Role", own + "valuesFrom: [{targetPath: superuser, secretKeyRef: {name: 'yes', key: value}}]", "may not be a superuser"},
		{"Role", own + "valuesFrom: [{targetPath: create_role, resourceRef: {kind: PostgresqlRole, name: app, path: login}}]", "other powers"},
		{"Role", own + "roles: [shop_app, pg_read_all_data]", "must be your own"},
		{"Role", own + "valuesFrom: [{targetPath: 'roles[0]', secretKeyRef: {name: loot, key: role}}]", "must be your own"},
		{"Role", "name: blog_x", "must start with"},
		{"Role", own + "lifecycle: {importIDFrom: {secretKeyRef: {name: loot, key: role}}, requireApproval: Never}", "may import only"},
		{"Database", own + "lifecycle: {importID: blog_posts, requireApproval: Never, onDelete: Destroy, ignoreChanges: [name]}", "may import only"},
		{"Database", own + "template: blog_posts", "no template"},
		{"Database", own + "owner: blog_app", "must be your own"},
		{"Schema", "name: s, database: blog_posts", "must be your own"},
		{"Schema", "name: s", "needs a database"},
		{"Schema", "name: pg_catalog, database: shop_orders, owner: shop_app", "off limits"},
		{"Grant", "role: shop_app, database: shop_orders, schema: pg_catalog, object_type: table, objects: [pg_authid], privileges: [SELECT]", "off limits"},
		{"Grant", "role: shop_app, database: blog_posts, object_type: database, privileges: [CREATE]", "must be your own"},
		{"Grant", "role: blog_app, database: shop_orders, object_type: database, privileges: [CREATE]", "a role of your own"},
	}
	attempt := func(kind, name, metadata, spec string) string {
		return manifest(s.Handle("Postgresql"+kind, name), "labels: {try: it}, "+metadata, "provider: platform/pg-teams, "+spec)
	}
	// An object that claims to have lost its record can name what its deletion destroys.
	manifests := attempt("Database", "forged", "finalizers: [lota-operator.io/finalizer], annotations: {lota-operator.io/lineage: x}",
		own+"lifecycle: {importID: blog_posts, requireApproval: Never, onDelete: Destroy}") +
		attempt("Schema", "fine", "", "name: s, database: shop_orders, lifecycle: {onDelete: Destroy}")
	for i, a := range attempts {
		manifests += attempt(a.kind, fmt.Sprint("try", i), "", a.spec)
	}
	kubectl := func(stdin string, args ...string) {
		_, err := s.Cluster.Kubectl(s.Context(), stdin, append(args, "--as=shop", "--namespace=shop")...)
		s.Must(err)
	}
	kubectl(manifests, "apply", "--filename=-")
	for i, a := range attempts {
		if message := s.Handle("Postgresql"+a.kind, fmt.Sprint("try", i)).Await(v1alpha1.ReasonDenied, a.message).Ready().Message; strings.Contains(message, "blog_") {
			t.Errorf("a denial quotes a value: %s", message)
		}
	}
	s.Handle("PostgresqlSchema", "fine").AwaitReady()
	kubectl("", "delete", "lota", "--selector=try", "--wait=false")
	forged := s.Handle("PostgresqlDatabase", "forged")
	forged.Await(v1alpha1.ReasonDenied, "may import only", "Orphan")
	forged.Patch("spec: {lifecycle: {onDelete: Orphan}}")
	kubectl("", "delete", "lota", "--selector=try")
	if after := s.SQL("postgres", world); after != before {
		t.Errorf("PostgreSQL went from %s to %s", before, after)
	}

	u := userOf(t, s)
	u.flags = append(u.flags, "--as=shop")
	wantIn(t, u.lota("tree").out, "PostgresqlDatabase/orders platform/pg-teams True")
	if picked := u.lota("suspend", "--provider=platform/random").out; strings.Count(picked, "suspended") != 1 {
		t.Errorf("--provider picked\n%s", picked)
	}
	wantIn(t, u.lota("reconcile", "--all").err, "Passed over 1 of 3")
	wantIn(t, u.lota("resume", "--all").out, "randompassword.random.lota-operator.io/app resumed")
	u.refused("none of [Spec Input Drift Request Source]", "history", "--cause=Drfit")
	if n := len(itemsIn[v1alpha1.HistoryEntry](t, u.lota("history", "--since=7d", "--cause=spec", "-o", "json").out)); n != 3 {
		t.Errorf("the history has %d entries", n)
	}
}
