package e2e

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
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
	for _, page := range pages(t) {
		if strings.HasPrefix(page, "docs/") && page != "docs/provider.md" {
			manual += read(t, page)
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

// pages returns the paths of all Markdown, from the root of the checkout.
func pages(t *testing.T) (all []string) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		found, err := fs.Glob(os.DirFS(harness.Root()), pattern)
		if all = append(all, found...); err != nil || len(found) == 0 {
			t.Fatalf("%s matches nothing: %v", pattern, err)
		}
	}
	return all
}

var (
	link        = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	t.Parallel()
	unlinked := sets.New(pages(t)...).Delete("README.md")
	for _, page := range pages(t) {
		for _, found := range link.FindAllStringSubmatch(read(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(found[1], filepath.Base(page)))
			if _, err := os.Stat(harness.Root(target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, target)
			} else if found[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(read(t, target), -1), func(h []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == found[2]
			}) {
				t.Errorf("%s links to #%s, which %s lacks", page, found[2], target)
			}
			if page == "README.md" {
				unlinked.Delete(target)
			}
		}
	}
	if len(unlinked) > 0 {
		t.Errorf("the README does not lead to %v", sets.List(unlinked))
	}
}
