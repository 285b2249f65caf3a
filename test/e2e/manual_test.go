package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(harness.Root(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var manifestBlock = regexp.MustCompile("(?s)```yaml\n(apiVersion: .*?)```")

func TestTheManifestsInTheManualWork(t *testing.T) {
	s := lab.Quick(t)
	here := harness.PointingAt(startPostgres(s))
	s.Apply(here.Replace(read(t, "examples", "providers", "postgresql.yaml") + "---\n" + read(t, "examples", "modules", "app-database.yaml")))
	s.Provider("random")
	// Later pages use the providers of these.
	manual := read(t, "README.md") + read(t, "docs", "provider.md")
	pages, _ := filepath.Glob(harness.Root("docs", "*.md"))
	for _, page := range pages {
		if name := filepath.Base(page); name != "provider.md" {
			manual += read(t, "docs", name)
		}
	}
	var applied []lab.Handle
	for _, block := range manifestBlock.FindAllStringSubmatch(manual, -1) {
		for manifest := range strings.SplitSeq(block[1], "\n---\n") {
			var o object.Object
			s.Must(yaml.Unmarshal([]byte(manifest), &o))
			if s.Apply(here.Replace(manifest)); o.APIVersion != "v1" {
				h := s.Handle(o.Kind, o.Name)
				h.Group = o.Key().Group
				applied = append(applied, h)
			}
		}
	}
	if len(applied) < 9 {
		t.Fatalf("only %d manifests were found", len(applied))
	}
	for _, h := range applied {
		h.AwaitReady()
	}
	contains(t, s.Handle("Secret", "billing-database").Data("url"), "postgres://billing:")
}

func TestTheManualHasEveryReasonAndFlag(t *testing.T) {
	t.Parallel()
	reasons := regexp.MustCompile(`Reason\w+ += "(\w+)"`).FindAllStringSubmatch(read(t, "api", "v1alpha1", "names.go"), -1)
	flags := regexp.MustCompile(`set\.\w+\((?:&[\w.]+, )?"([a-z-]+)", `).FindAllStringSubmatch(read(t, "cmd", "lota-operator", "flags.go"), -1)
	if len(reasons) < 20 || len(flags) < 15 {
		t.Fatalf("only %d reasons and %d flags were found", len(reasons), len(flags))
	}
	for _, reason := range reasons {
		if reason[1] != "Ready" && !strings.Contains(read(t, "docs", "runbook.md"), "### "+reason[1]+"\n") {
			t.Errorf("the runbook has no entry for %s", reason[1])
		}
	}
	for _, flag := range flags {
		if !strings.Contains(read(t, "docs", "operations.md"), "`--"+flag[1]+"`") {
			t.Errorf("the manual does not describe --%s", flag[1])
		}
	}
}
