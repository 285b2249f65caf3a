package lab

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/lota-operator/lota/test/harness"
)

// NewKey returns the path of a new file from age-keygen.
func NewKey(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key.txt")
	if output, err := exec.CommandContext(t.Context(), harness.Tool("age-keygen"), "-o", path).CombinedOutput(); err != nil {
		t.Fatalf("age-keygen: %v: %s", err, output)
	}
	return path
}

// NewS3 starts a server for one test.
func NewS3(t testing.TB) *harness.S3 {
	t.Helper()
	server, err := harness.StartS3()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	return server
}

// Twin returns a scenario in a new cluster, with the same namespace and the same PostgreSQL. Its operator has not been started.
func (s *Scenario) Twin(args ...string) *Scenario {
	s.T.Helper()
	cluster, err := start(s.Postgres, false, s.cache)
	s.Must(err)
	s.T.Cleanup(cluster.Cluster.Stop)
	twin := cluster.Prepare(s.T, args...)
	twin.Kubectl("create", "namespace", s.Namespace)
	twin.Namespace = s.Namespace
	return twin
}

// Initialize marks the cluster, as kubectl lota state init does.
func (s *Scenario) Initialize() {
	s.T.Helper()
	plugin, err := harness.Build("cmd/kubectl-lota")
	s.Must(err)
	s.Must(s.Cluster.Command(s.Context(), plugin, "state", "init").Run())
}
