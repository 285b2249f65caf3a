package lab

import (
	"fmt"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/test/harness"
)

// OnBothCLIs runs a test in the shared lab, in parallel, once on Terraform and once on OpenTofu.
func OnBothCLIs(t *testing.T, test func(*testing.T, *Scenario), args ...string) {
	t.Parallel()
	for _, cli := range []string{"terraform", "tofu"} {
		t.Run(cli, func(t *testing.T) {
			test(t, Quick(t, append([]string{"--terraform-binary=" + harness.Tool(cli)}, args...)...))
		})
	}
}

// Files returns the source field of a LotaModule with this main.tf, and further pairs of a path and a text.
func Files(main string, more ...string) string {
	files := map[string]string{"main.tf": main}
	for i := 0; i < len(more); i += 2 {
		files[more[i]] = more[i+1]
	}
	return fmt.Sprintf("source: {files: %s}", document.Marshal(files))
}

// Module applies a LotaModule of the kind App, with more of its spec as YAML. Its API group is the scenario's own.
func (s *Scenario) Module(name, format string, args ...any) Handle {
	s.T.Helper()
	return s.Put("LotaModule", name, "kind: App, group: m$NS, "+format, args...)
}

// App names an object of that kind.
func (s *Scenario) App(name string) Handle {
	h := s.Handle("App", name)
	h.Group = v1alpha1.GroupOf("m" + s.Namespace)
	return h
}
