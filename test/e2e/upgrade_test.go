//go:build upgrade

package e2e

import (
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

// release is the oldest commit whose records and objects must keep working.
const release = "769c0b5"

// buildRelease builds that operator from the repository's history.
func buildRelease(t *testing.T) string {
	dir := t.TempDir()
	build := exec.CommandContext(t.Context(), "sh", "-ec", `git archive -o "$0/source.tar" "$1"; cd "$0"; tar -xf source.tar; go build ./cmd/lota-operator`, dir, release)
	build.Dir = harness.Root()
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", release, err, output)
	}
	return filepath.Join(dir, "lota-operator")
}

func TestAnUpgradeUnderLiveObjectsChangesNothingAndKeepsEveryHold(t *testing.T) {
	old := buildRelease(t)
	for _, engine := range []string{"Workspace", "Direct"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			s := lab.New(t).Prepare(t, "--default-engine="+engine)
			current := s.Operator.Program
			s.Operator.Program = old
			proxy := s.ThroughProxy()
			s.PostgresProvider()
			s.Provider("random")
			s.SQL("postgres", "create role adopted")
			s.SQL("postgres", "create role unmatched")
			ready := s.Put("PostgresqlRole", "ready", "provider: postgresql, name: ready, writeSecret: {name: out}")
			adopted := s.Put("PostgresqlRole", "adopted", "provider: postgresql, name: adopted, lifecycle: {importID: adopted}")
			unmatched := s.Put("PostgresqlRole", "unmatched", "provider: postgresql, name: unmatched, login: true, lifecycle: {importID: unmatched}")
			chunked := s.Put("RandomBytes", "chunked", "provider: random, length: 1000000")
			waiting, cutOff := s.Put("RandomPet", "waiting", "provider: random"), s.Handle("PostgresqlRole", "cut-off")
			for _, h := range []lab.Handle{ready, adopted, chunked, waiting} {
				h.AwaitReady()
			}
			waiting.Patch("spec: {length: 3}")
			waiting.Await(v1alpha1.ReasonAwaitingApproval)
			unmatched.Await(v1alpha1.ReasonAwaitingApproval)
			crashAt(s, proxy, updatesASecret, func() { cutOff.Put("provider: postgresql, name: cut_off") })
			cutOff.Await(v1alpha1.ReasonCreateOutcomeUnknown)

			// What a user sees of each object, and each resource as it is.
			look := func() string {
				seen := document.List{s.SQL("postgres", "select rolname || xmin from pg_authid order by 1"), s.Handle("Secret", "out").Field("metadata.resourceVersion")}
				for _, h := range []lab.Handle{ready, adopted, unmatched, chunked, waiting, cutOff} {
					o, stored := h.Recheck(), record(s, h)
					seen = append(seen, o.Ready().Reason, o.Status.ID, o.Status.Plan, stored.Facts().Adopted, stored.Digest(stored.State()), len(stored.Chunks))
				}
				return string(document.Marshal(seen))
			}
			before := look()
			if len(record(s, chunked).Chunks) == 0 {
				t.Fatal("the large state has no chunks")
			}
			s.Operator.Program = current
			s.Restart(syscall.SIGTERM)
			equal(t, "what is seen after the upgrade", look(), before)
			equal(t, "the applies", s.Operations(`operation="apply"`), 0)

			for _, h := range []lab.Handle{waiting, unmatched} {
				approve(h)
				h.AwaitReady()
			}
			follow(s, cutOff, "importID", "THE-ID", "cut_off")
			cutOff.AwaitReady()
			adopted.Patch("spec: {login: true}")
			adopted.Await(v1alpha1.ReasonAwaitingApproval, "first change")
		})
	}
}
