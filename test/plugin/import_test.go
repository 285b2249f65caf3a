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

func TestImportTellsWhatWasSetFromWhatWasComputed(t *testing.T) {
	s := lab.Quick(t)
	u, secret := userOf(t, s), s.Password()
	u.must(os.CopyFS(u.path("in"), os.DirFS("testdata/computed")))
	u.write("in/terraform.tfvars", fmt.Sprintf("kubeconfig = %q\nnamespace = %q\nsecret = %q\n", s.Cluster.Kubeconfig, s.Namespace, secret))
	u.cli("terraform", "in", "init")
	u.cli("terraform", "in", "apply", "-auto-approve")
	s.KubernetesProvider("kubernetes_secret_v1")
	s.Provider("time")

	imported := u.lota("import", "in/terraform.tfstate", "--records")
	if again := u.lota("import", "in/terraform.tfstate", "--records"); again != imported || s.Leaks(imported.out+imported.err) != nil {
		t.Errorf("a second import printed %v, and the first %v", again, imported)
	}
	wantIn(t, imported.out, "targetPath: data.token", "provider: time rotation_minutes: 60",
		"container: - image: web:1 name: web port: - container_port: 80 volume: - empty_dir: {} name: scratch wait_for_rollout: false")
	wantIn(t, imported.err, "time_rotating.this: these are left out, as the provider may have computed them; add any that were set: rfc3339, rotation_rfc3339")
	s.Kubectl("apply", "--server-side", "-f", u.path("lota-secrets.yaml"), "-f", u.write("objects.yaml", imported.out))
	for _, kind := range []string{"KubernetesSecretV1", "KubernetesDeploymentV1", "TimeRotating"} {
		s.Handle(kind, "this").AwaitReady()
	}
	if applies := s.Operations(`operation="apply"`); applies != 0 {
		t.Errorf("%d applies followed the import", applies)
	}

	s.Handle("Secret", "token").Delete()
	owner := s.Handle("KubernetesSecretV1", "this")
	owner.Patch("spec: {lifecycle: {requireApproval: Never}}")
	if owner.AwaitReady(); s.Handle("Secret", "token").Data("token") != secret {
		t.Error("the Secret came back without its data")
	}

	u.stdin = strings.Replace(u.read("in/terraform.tfstate"), `"rotation_minutes": 60`, `"rotation_minutes": -1`, 1)
	refused := u.exits(1, "import", "-", "--config=in")
	wantIn(t, refused.err, "refused: time_rotating.this: rotation_minutes")
	wantIn(t, refused.out, "rotation_minutes: -1")
}

func TestAdoptTakesHandMadeRolesAndDatabasesToReadyWithNoChange(t *testing.T) {
	s := lab.Quick(t)
	s.PostgresProvider()
	u, password := userOf(t, s), rand.Text()
	s.Plant(password)
	ids := map[string][]string{}
	for i := range 20 {
		name := fmt.Sprintf("%s_%d", s.Namespace, i)
		options := []string{"", "login password '" + password + "'", "createdb connection limit 3", "noinherit in role $NS_0", "valid until '2040-01-01'"}[i%5]
		s.SQL("postgres", "create role %s %s", name, options)
		if ids["PostgresqlRole"] = append(ids["PostgresqlRole"], name); i < 5 {
			s.SQL("postgres", "create database %s owner %[1]s connection limit %d", name, i-1)
			ids["PostgresqlDatabase"] = append(ids["PostgresqlDatabase"], name)
		}
	}
	before := s.SQL("postgres", rowVersions)

	databases := u.lota(append([]string{"adopt", "postgresql_database"}, ids["PostgresqlDatabase"]...)...).out
	wantIn(t, databases, s.Expand("spec: lifecycle: importID: $NS_0 onDelete: Orphan name: $NS_0 provider: postgresql ---"), "connection_limit: 0")
	// The file of Secrets is there even where there are none.
	s.Kubectl("apply", "--server-side", "-f", u.path("lota-secrets.yaml"), "-f", u.write("databases.yaml", databases))
	roles := u.lota(append([]string{"adopt", "PostgresqlRole"}, ids["PostgresqlRole"]...)...)
	if s.Leaks(roles.out+roles.err) != nil || strings.Contains(roles.out+roles.err, "SCRAM") {
		t.Errorf("a secret is in %v", roles)
	}
	s.Kubectl("apply", "--server-side", "-f", u.path("lota-secrets.yaml"), "-f", u.write("roles.yaml", roles.out))
	for kind, names := range ids {
		for _, name := range names {
			s.Handle(kind, strings.ReplaceAll(name, "_", "-")).AwaitReady()
		}
	}
	if after := s.SQL("postgres", rowVersions); after != before || s.Operations(`operation="apply"`) != 0 {
		t.Errorf("PostgreSQL's rows went from %s to %s", before, after)
	}

	u.refused("found nothing with this id", "adopt", "PostgresqlRole", "absent")
	u.refused("cannot list this type", "adopt", "PostgresqlRole", "--all")
	u.refused("did you mean PostgresqlRole", "adopt", "PostgresqlRol", "x")
}

func TestOneChartHoldsCRDsTheirProviderAndItsObjects(t *testing.T) {
	s := lab.Quick(t)
	u := userOf(t, s)
	u.write("chart/Chart.yaml", "{apiVersion: v2, name: all, version: 1.0.0}")
	u.write("chart/crds/all.yaml", u.lota("crds", s.Namespace, "--source=hashicorp/random", "--version=3.9.0", "--include=random_pet,random_id").out)
	pet := s.Handle("RandomPet", "pet").InGroup(s.Namespace)
	u.write("chart/templates/all.yaml", s.Expand(manifest(pet, "", "provider: random")+manifest(s.Handle("LotaProvider", "random"),
		"labels: {"+v1alpha1.LabelShard+": $NS}", "name: $NS, source: hashicorp/random, version: 3.9.0, resources: {include: [random_pet]}")))
	if output, err := u.program(harness.Tool("helm"), "install", "all", "chart", "--wait", "-n", s.Namespace).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	pet.AwaitReady()
	s.Kubectl("get", "crd", "randomids."+pet.Group) // no provider selects it, and it is not the operator's to remove
}

func TestAProvidersOwnFailureToReadIsNotBlamedOnTheID(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("postgresql", lab.PostgresSettings(s.Postgres, "value: wrong"))
	role := s.Put("PostgresqlRole", "role", "provider: postgresql, name: $NS, lifecycle: {importID: $NS}")
	if message := role.Await(v1alpha1.ReasonPlanFailed, "password authentication failed").Ready().Message; strings.Contains(message, "Check the id") {
		t.Error(message)
	}
}
