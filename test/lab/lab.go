// Package lab is the harness as tests use it. A Lab is a cluster and PostgreSQL;
// a Scenario is one test's namespace and operator in it.
package lab

import (
	"context"
	"errors"
	"flag"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/test/harness"
)

// These run the same tests in another setup. A test that names its own keeps that.
var (
	cli      = flag.String("cli", "terraform", "the operators' CLI: terraform or tofu")
	unshared = flag.Bool("unshared", false, "give every LotaProvider spec.process.shared: false")
	program  = flag.String("operator", "", "an operator to run in place of the one that is built from source")
)

// Lab is the real parts around an operator.
type Lab struct {
	Cluster  *harness.Cluster
	Postgres *harness.Postgres
	// Client is an administrator's.
	Client client.WithWatch

	// shared says that several scenarios run here, each with a shard of its own.
	shared bool
	// cache is their operators' common --data-dir, which installer fills ahead of them.
	cache     string
	installer *install.Installer
}

// start starts PostgreSQL too, unless one is given.
func start(postgres *harness.Postgres, shared bool, cache string) (l *Lab, err error) {
	log.SetLogger(logr.Discard())
	l = &Lab{shared: shared, cache: cache}
	defer func() {
		if err != nil {
			l.stop()
		}
	}()
	if l.Cluster, err = harness.StartCluster(); err != nil {
		return l, err
	}
	if shared { // once, and not at each start of an operator
		if _, err = envtest.InstallCRDs(l.Cluster.Config, envtest.CRDInstallOptions{Paths: []string{harness.Root("config", "crd")}, MaxTime: Patience}); err != nil {
			return l, err
		}
		if _, err = l.Cluster.Kubectl(context.Background(), "", "create", "-f", harness.Root("config", "rbac", "callers.yaml")); err != nil {
			return l, err
		}
	}
	if l.Postgres = postgres; postgres == nil {
		if l.Postgres, err = harness.StartPostgres(); err != nil {
			return l, err
		}
	}
	l.installer, err = install.New(install.Options{DataDir: l.cache, Binary: harness.Tool(*cli), Mirror: harness.Mirror()})
	scheme := runtime.NewScheme()
	if err = errors.Join(err, clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return l, err
	}
	l.Client, err = client.NewWithWatch(l.Cluster.Config, client.Options{Scheme: scheme, FieldOwner: "test"})
	return l, err
}

func (l *Lab) stop() {
	if l.Postgres != nil {
		l.Postgres.Stop()
	}
	if l.Cluster != nil {
		l.Cluster.Stop()
	}
}

// New returns a lab for one test alone. Its scenarios' operators have no shard, and an empty cache.
func New(t testing.TB) *Lab {
	t.Helper()
	l, err := start(nil, false, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.stop)
	return l
}

var common struct {
	once sync.Once
	lab  *Lab
	err  error
}

// Shared returns the lab that a package's tests share. The package's TestMain must call Main.
func Shared(t testing.TB) *Lab {
	t.Helper()
	common.once.Do(func() { common.lab, common.err = start(nil, true, harness.Cache()) })
	if common.err != nil {
		t.Fatal(common.err)
	}
	return common.lab
}

// Main runs a package's tests, and then stops the shared lab.
func Main(m *testing.M) {
	m.Run()
	if common.lab != nil && common.err == nil {
		common.lab.stop()
	}
}
