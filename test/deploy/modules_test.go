package deploy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

// applyModule applies a shipped LotaModule, and returns the object that its comment shows.
func applyModule(t *testing.T, s *lab.Scenario, name string) (manifest string) {
	s.Kubectl("apply", "--filename="+harness.Root("examples", "modules", name+".yaml"))
	s.Handle("LotaModule", name).AwaitReady()
	for line := range strings.Lines(shipped(t, "examples/modules/"+name+".yaml")) {
		if text, shown := strings.CutPrefix(line, "#   "); shown {
			manifest += text
		}
	}
	return manifest
}

// team is a namespace, and a user of its name who has only edit there.
type team struct {
	s    *lab.Scenario
	name string
}

func newTeam(s *lab.Scenario, name string) team {
	s.Kubectl("create", "namespace", name)
	s.Kubectl("create", "rolebinding", "edit", "--clusterrole=edit", "--user="+name, "--namespace="+name)
	return team{s, name}
}

func (u team) kubectl(stdin string, args ...string) (string, error) {
	return u.s.Cluster.Kubectl(u.s.Context(), stdin, append([]string{"--as=" + u.name, "--namespace=" + u.name}, args...)...)
}

// apply waits for the team's rights to a new kind, which take a moment to be aggregated.
func (u team) apply(manifest string) {
	u.s.Eventually(func() error {
		_, err := u.kubectl(manifest, "apply", "--filename=-")
		return err
	})
}

func checkAppDatabaseModule(t *testing.T, s *lab.Scenario) {
	manifest, shop, blog := applyModule(t, s, "app-database"), newTeam(s, "shop"), newTeam(s, "blog")
	database := func(u team) lab.Handle { return s.Handle("AppDatabase", "orders").InGroup("modules").In(u.name) }
	psql := func(u team, database string) (string, error) {
		secret := s.Handle("Secret", "orders-db").In(u.name)
		s.Plant(secret.Data("password"))
		address := strings.Replace(secret.Data("url"), "/"+u.name+"_orders?", "/"+database+"?", 1)
		const work = "create table sales as select 1; select current_user, current_database(); drop table sales"
		printed, err := s.Cluster.Command(s.Context(), harness.Tool("psql"), "-XAtqw", "--command", work, address).CombinedOutput()
		return strings.TrimSpace(string(printed)), err
	}
	shop.apply(manifest)
	blog.apply(manifest)
	database(shop).AwaitReady()
	database(blog).AwaitReady()
	if got, err := psql(shop, "shop_orders"); err != nil || got != "shop_orders|shop_orders" {
		t.Fatalf("psql gave %q, %v", got, err)
	}

	if got, _ := psql(blog, "shop_orders"); !strings.Contains(got, "permission denied for database") {
		t.Errorf("in another team's database, psql gave %q", got)
	}
	for _, args := range []string{"delete appdatabase orders --namespace=shop", "get secret orders-db --namespace=shop", "delete lotamodule app-database --namespace=default"} {
		if _, err := blog.kubectl("", strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), "Forbidden") {
			t.Errorf("kubectl %s gave %v", args, err)
		}
	}
	if _, err := blog.kubectl(manifest+"  name: shop_orders\n", "apply", "--filename=-"); err == nil || !strings.Contains(err.Error(), "spec.name") {
		t.Errorf("setting the fixed variable gave %v", err)
	}
	blog.apply(manifest + "  valuesFrom: [{targetPath: name, template: shop_orders}]\n")
	database(blog).Await(v1alpha1.ReasonInvalidSpec, "name")
	thief := s.Handle("AppDatabase", "thief").InGroup("modules").In(blog.name)
	blog.apply(strings.Replace(manifest, "name: orders}", "name: thief}", 1) + "  lifecycle: {requireApproval: Never, imports: {postgresql_database.this: shop_orders}}\n")
	thief.Await(v1alpha1.ReasonDenied, "may import only")
	blog.apply("apiVersion: postgresql.lota-operator.io/v1alpha1\nkind: PostgresqlRole\nmetadata: {name: boss}\nspec: {provider: default/pg-apps, name: boss, superuser: true}")
	s.Handle("PostgresqlRole", "boss").In(blog.name).Await(v1alpha1.ReasonProviderNotAllowed)

	s.Handle("LotaModule", "app-database").Patch("spec: {defaults: {onDelete: Destroy}}")
	_, err := blog.kubectl("", "delete", "appdatabases,postgresqlroles", "--all", "--timeout="+lab.Patience.String())
	s.Must(err)
	s.AwaitSQL("select datname from pg_database where datname ~ '_orders'", "shop_orders")
	database(shop).Delete().AwaitGone()
	s.Handle("LotaModule", "app-database").Delete().AwaitGone()
	awaitNoCRD(s, "modules")
}

func awaitNoCRD(s *lab.Scenario, group string) {
	s.Eventually(func() error {
		if left := s.Kubectl("get", "crds", "--selector=lota-operator.io/provider-name="+group, "--output=name"); left != "" {
			return fmt.Errorf("%s is still there", left)
		}
		return nil
	})
}

func checkBookModule(t *testing.T, s *lab.Scenario) {
	_, err := s.Cluster.Kubectl(s.Context(), applyModule(t, s, "book"), "apply", "--filename=-")
	s.Must(err)
	book := s.Handle("Book", "novels").InGroup("modules")
	get := func(object, path string) string {
		return s.Kubectl("get", object, "--namespace=bookstore", "--output=jsonpath="+path)
	}
	check := func(replicas, port string) {
		t.Helper()
		book.AwaitReady()
		envoy := get("configmap/novels-proxy", `{.data.envoy\.yaml}`)
		if ip := get("service/novels", "{.spec.clusterIP}"); !strings.Contains(envoy, ip) || !strings.Contains(envoy, `"port_value": `+port+"\n") {
			t.Errorf("Envoy does not point at %s:%s:\n%s", ip, port, envoy)
		}
		got := get("deployment/novels", "{.spec.replicas} {..containerPort}") + get("service/novels", " {.spec.ports[0].port}") +
			get("deployment/novels-proxy", " {..volumes[0].configMap.name}") + get("service/novels-proxy", " {.spec.selector.app}")
		if want := fmt.Sprintf("%s %s %[2]s novels-proxy novels-proxy", replicas, port); got != want {
			t.Errorf("the cluster has %q, want %q", got, want)
		}
	}
	check("2", "80")
	s.Kubectl("delete", "service", "novels", "--namespace=bookstore")
	book.Patch("spec: {replicas: 3, container: {ports: [{containerPort: 8000}]}}")
	check("3", "8000")
	book.Delete().AwaitGone()
	s.Handle("LotaModule", "book").Delete().AwaitGone()
	awaitNoCRD(s, "modules")
}
