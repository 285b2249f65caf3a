package bench

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

const twoRoles = needsPostgres + `
variable "name" { type = string }
variable "limit" { default = 1 }
resource "postgresql_role" "group" {
  name             = var.name
  connection_limit = var.limit
}
resource "postgresql_role" "member" {
  name             = "${var.name}_member"
  connection_limit = 100
  roles            = [postgresql_role.group.name]
}
`

// BenchmarkARelease measures the preview and the rollout of a version that changes one role of each object.
func BenchmarkARelease(b *testing.B) {
	const objects, edits = 200, 7
	s := lab.New(b).Start(b)
	s.PostgresProvider("resources: {include: [postgresql_role]}")
	version := func(text string) string {
		return s.Expand("{apiVersion: " + v1alpha1.GroupVersion.String() + ", kind: LotaModule, metadata: {name: app, namespace: $NS}, " +
			"spec: {kind: App, group: m$NS, providers: [{name: postgresql, provider: postgresql}], " + lab.Files(text) + "}}")
	}
	module, next := s.Handle("LotaModule", "app"), version(strings.Replace(twoRoles, "100", "101", 1))
	s.Apply(version(twoRoles))
	module.AwaitReady()
	time.Sleep(crdWarmUp)
	creating := objects / rateToReady(s, objects, app(s, "r"))

	plugin, err := harness.Build("cmd/kubectl-lota")
	s.Must(err)
	cmd, start := s.Cluster.Command(s.Context(), plugin, "plan", "-f", "-"), time.Now()
	cmd.Stdin = strings.NewReader("---\n" + next)
	if output, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(output, fmt.Append(nil, objects, " to change")) {
		b.Fatalf("%v: %s", err, output)
	}
	previewing := time.Since(start).Seconds()

	limit := 1
	edit := func(during v1alpha1.RolloutPhase) float64 {
		var times []float64
		for range edits {
			limit++
			tenant, start := s.App("r99"), time.Now() // the last to be reached
			tenant.Patch("spec: %s", document.Marshal(document.Object{"limit": limit}))
			tenant.AwaitReady()
			times = append(times, time.Since(start).Seconds())
		}
		if phase := module.Field("status.rollout.phase"); phase != string(during) {
			b.Fatalf("after the edits the rollout is %q, and not %q", phase, during)
		}
		return median(times)
	}
	awaitPhase := func(phase v1alpha1.RolloutPhase) {
		awaitCount(s, func() int { return strings.Count(module.Field("status.rollout.phase"), string(phase)) }, 1, func(int) {})
	}
	atRest := edit("")
	start = time.Now()
	s.Apply(next)
	awaitPhase(v1alpha1.RolloutPlanning)
	whilePlanning := edit(v1alpha1.RolloutPlanning)
	awaitPhase(v1alpha1.RolloutChanging)
	time.Sleep(2 * time.Second) // past the one that changes alone
	slowest := max(whilePlanning, edit(v1alpha1.RolloutChanging))
	awaitPhase(v1alpha1.RolloutComplete)
	note(b, "rollout-s", time.Since(start).Seconds())
	note(b, "creating-s", creating)
	note(b, "edit-at-rest-s", atRest)
	report(b, "preview/creating", previewing/creating, previewing <= creating, "at most 1")
	report(b, "edit-in-a-rollout/at-rest", slowest/atRest, slowest <= 3*atRest, "at most 3")
}
