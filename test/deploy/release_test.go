package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

// runMainJob has a program outside the checkout turn the first example into a database, in an empty cluster.
func runMainJob(t *testing.T, program string) {
	s := lab.New(t).Prepare(t)
	s.Operator.Program = program
	s.Operator.Args = []string{"--provider-mirror=" + harness.Mirror()}
	s.Operator.Env = append(s.Operator.Env, "KUBECONFIG="+s.Cluster.Kubeconfig)
	s.Must(s.Operator.Start())

	s.Apply(swapped(t, "examples/postgresql.yaml", "value: postgres}", "value: 127.0.0.1}", "5432", s.Postgres.Port.String()))
	s.Handle("PostgresqlDatabase", "shop").AwaitReady()
	s.AwaitSQL("select pg_get_userbyid(datdba) || ' ' || datconnlimit from pg_database where datname = 'shop'", "shop-owner 20")
}

func TestTheReleaseArchivesRunTheLesson(t *testing.T) {
	t.Parallel()
	dist := t.TempDir()
	output(t, inCheckout(t, "make", "dist", "VERSION=v1.2.3", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH, "DIST="+dist))
	run := func(program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir = dist
		return output(t, cmd)
	}
	if checked := run("sha256sum", "--check", "checksums.txt"); strings.Count(checked, ": OK") != 3 {
		t.Errorf("want two archives and the chart, have:\n%s", checked)
	}
	for _, program := range []string{"lota-operator", "kubectl-lota"} {
		run("tar", "-xzf", fmt.Sprintf("%s_1.2.3_%s_%s.tar.gz", program, runtime.GOOS, runtime.GOARCH))
		if version := run(filepath.Join(dist, program), "--version"); !strings.Contains(version, " 1.2.3") {
			t.Errorf("%s says it is %q", program, version)
		}
	}
	pod := ofKind[appsv1.Deployment](t, "Deployment", run(harness.Tool("helm"), "template", "lota-1.2.3.tgz"))[0].Spec.Template.Spec
	if image := pod.Containers[0].Image; !strings.HasSuffix(image, ":1.2.3") {
		t.Errorf("the packaged chart runs %s", image)
	}
	followTheLesson(t, dist)
}

func TestAWrongVersionOrPlatformBuildsNothing(t *testing.T) {
	for _, setting := range []string{"VERSION=latest", "PLATFORMS=windows/amd64"} {
		dist := filepath.Join(t.TempDir(), "dist")
		printed, err := inCheckout(t, "make", "dist", setting, "DIST="+dist).CombinedOutput()
		if _, missing := os.Stat(dist); err == nil || missing == nil || !strings.Contains(string(printed), strings.Replace(setting, "=", ": ", 1)) {
			t.Errorf("%s gave %v:\n%s", setting, err, printed)
		}
	}
}

func TestGoInstallInAFreshCloneRunsTheMainJob(t *testing.T) {
	t.Parallel()
	clone, bin := t.TempDir(), t.TempDir()
	output(t, inCheckout(t, "git", "clone", "--depth=1", "file://"+harness.Root(), clone))
	install := exec.CommandContext(t.Context(), "go", "install", "./cmd/...")
	install.Dir, install.Env = clone, append(os.Environ(), "GOBIN="+bin)
	output(t, install)
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}
	runMainJob(t, filepath.Join(bin, "lota-operator"))
}
