package plugin_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/plugin/render"
	"github.com/lota-operator/lota/test/lab"
)

func TestObjectsAreReconciledSuspendedAndResumed(t *testing.T) {
	s := lab.Quick(t)
	u := userOf(t, s)
	s.PostgresProvider()
	role := s.Put("PostgresqlRole", "app", "provider: postgresql, name: $NS, connection_limit: 3, lifecycle: {interval: 1h}")
	role.AwaitReady()
	wantLimit := func(want string) {
		t.Helper()
		if got := s.SQL("postgres", "select rolconnlimit from pg_roles where rolname = '$NS'"); got != want {
			t.Errorf("the connection limit is %s, want %s", got, want)
		}
	}

	s.SQL("postgres", "alter role $NS connection limit 9")
	u.lota("reconcile", "postgresqlrole", "app")
	wantLimit("3")
	u.lota("reconcile", "lotaprovider/postgresql")

	wantIn(t, u.lota("suspend", "postgresqlrole/app").out, "/app suspended")
	role.Patch("spec: {connection_limit: 4}")
	role.Await(v1alpha1.ReasonSuspended)
	wantLimit("3")
	wantIn(t, u.lota("export", "--dir=pending").err, "a change that is not applied")
	u.refused("kubectl lota resume", "reconcile", "postgresqlrole/app")
	u.lota("resume", "postgresqlrole", "--all")
	wantLimit("4")

	wantIn(t, u.lota("export").err, "deleting 1 of them would DESTROY")
	role.Patch("spec: {connection_limit: -5}")
	u.refused("connection_limit", "reconcile", "postgresqlrole/app")
	u.refused("not for the LotaProvider itself", "approve", "lotaprovider/postgresql")
	u.refused("not a kind of LOTA", "suspend", "namespace/"+s.Namespace)
	u.refused("not found", "suspend", "postgresqlrole/absent")
	s.Operator.Stop(syscall.SIGTERM)
	u.refused("--timeout of 300ms has passed", "suspend", "postgresqlrole/app", "--timeout=300ms")
}

func TestTheTreeShowsWhatAnObjectWaitsFor(t *testing.T) {
	s := lab.Quick(t)
	u := userOf(t, s)
	s.Provider("random")
	s.Put("RandomPet", "base", "provider: random").AwaitReady()
	s.Put("RandomPet", "top", `provider: random, dependsOn: [{kind: RandomId, name: absent}],
		valuesFrom: [{targetPath: prefix, resourceRef: {kind: RandomPet, name: base, path: id}}]`).Await(v1alpha1.ReasonWaitingForInput)

	const top = "RandomPet/top random False WaitingForInput ├─ RandomPet/base random True Ready └─ RandomId/absent False NotFound"
	wantIn(t, u.lota("tree").out, top, "LotaProvider/random True Ready")
	wantIn(t, u.lota("tree", "randompet/top").out, top)
	wantIn(t, u.lota("tree", "randompets", "-A").out, s.Namespace+" RandomPet/top")
	if nodes := itemsIn[render.Node](t, u.lota("tree", "randompet", "top", "-o", "json").out); len(nodes) != 3 || len(nodes[0].Needs) != 2 {
		t.Errorf("the nodes are %+v", nodes)
	}
	for typed, want := range map[string]string{"randompe": "randompet :4", "randompet/": "randompet/base randompet/top :4", "randompet t": "top :4"} {
		output, err := u.program(u.plugin(), append([]string{"__complete", "approve", "-n", s.Namespace}, strings.Fields(typed)...)...).Output()
		u.must(err)
		wantIn(t, string(output), want)
	}
}

func TestAnExampleFromTheClusterBecomesReady(t *testing.T) {
	s := lab.Quick(t)
	u := userOf(t, s)
	s.Put("LotaProvider", "dice", "name: random, version: 3.9.0").AwaitReady()
	var example printed
	s.Eventually(func() (err error) { // the API server publishes a schema a little after the kind
		if example, err = u.try("example", "randompasswords"); err != nil {
			return fmt.Errorf("%w: %s", err, example.err)
		}
		return nil
	})
	s.Kubectl("apply", "-f", u.write("example.yaml", example.out))
	s.Handle("RandomPassword", "example").AwaitReady()
	u.refused("did you mean RandomPet", "example", "randompat")
}

func TestInstallAppliesWhatItsDryRunPrints(t *testing.T) {
	t.Parallel()
	s := lab.New(t).Prepare(t)
	u := userOf(t, s)
	u.refused("LOTA is not installed", "plan")
	u.refused("use the Helm chart", "install")
	u.flags = nil

	const image = "--image=example.test/lota:1"
	manifests := offline(t).lota("install", image, "--dry-run", "-o", "json").out
	applied := u.lota("install", image).out
	if want := itemsIn[metav1.PartialObjectMetadata](t, manifests); strings.Count(applied, " serverside-applied\n") != len(want) {
		t.Errorf("%d objects were printed, but applied were:\n%s", len(want), applied)
	}
	kubectl := func(args ...string) string { return s.Kubectl(append(args, "--namespace=lota-system")...) }
	wantIn(t, kubectl("get", "-f", u.write("lota.json", manifests), "-o", "yaml"), "image: example.test/lota:1", "name: lotaproviders.")

	kubectl("set", "image", "deployment", "--all", "*=example.test/lota:2")
	u.refused("--force-conflicts", "install", image)
	wantIn(t, u.lota("install", image, "--force-conflicts", "-o", "yaml").out, "image: example.test/lota:1")

	// The operator takes the CRDs that the plugin prints for its own.
	s.Kubectl("apply", "--server-side", "-f", u.write("crds.yaml", u.lota("crds", "random", "--version=3.9.0").out))
	s.Must(s.Operator.Start())
	s.Provider("random")
	s.Put("RandomPet", "a", "provider: random").AwaitReady()
}
