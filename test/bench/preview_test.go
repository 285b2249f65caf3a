package bench

import (
	"bytes"
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

// BenchmarkAPreview times the whole command: for objects that are new, and for edits of those that exist.
func BenchmarkAPreview(b *testing.B) {
	const objects = 200
	s := lab.New(b).Start(b, "--default-engine=Direct")
	s.PostgresProvider()
	plugin, err := harness.Build("cmd/kubectl-lota")
	s.Must(err)
	time.Sleep(crdWarmUp)

	var ofNew, ofEdits []float64
	for round := range runs {
		role := func(i, limit int) *unstructured.Unstructured {
			name := fmt.Sprint("r", round, "-", i)
			return manifest(s, "PostgresqlRole", name, document.Object{"provider": "postgresql", "name": name, "connection_limit": limit})
		}
		preview := func(limit int, want string) float64 {
			var manifests bytes.Buffer
			for i := range objects {
				manifests.Write(document.Marshal(role(i, limit).Object))
			}
			cmd, start := s.Cluster.Command(s.Context(), plugin, "plan", "-f", "-"), time.Now()
			cmd.Stdin = &manifests
			if output, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(output, []byte(want)) {
				b.Fatalf("%v: %s", err, output)
			}
			return time.Since(start).Seconds()
		}
		previewing := preview(1, fmt.Sprint(objects, " to add"))
		creating := objects / rateToReady(s, objects, func(i int) *unstructured.Unstructured { return role(i, 1) })
		ofNew, ofEdits = append(ofNew, previewing/creating), append(ofEdits, preview(2, fmt.Sprint(objects, " to change"))/creating)
		note(b, fmt.Sprint("creating-s-in-round-", round), creating)
	}
	report(b, "preview-of-new/creating", median(ofNew), median(ofNew) <= 1, "at most 1")
	report(b, "preview-of-edits/creating", median(ofEdits), median(ofEdits) <= 1, "at most 1")
}
