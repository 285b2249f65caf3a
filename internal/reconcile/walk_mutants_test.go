//go:build long

package reconcile_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lota-operator/lota/internal/document"
)

// mutants are the pipeline with one rule taken out. Walk picks the walk that must then find the broken promise.
var mutants = []struct{ without, file, old, new, walk, promise string }{
	{
		"asking who else holds what is replaced", "holders.go", "!c.Action.Destroys() {", "c.Action != runner.Delete {",
		"Events/sim_schema", "a resource that another object holds was changed or destroyed",
	}, {
		"the causes in a plan's id", "gate.go", "append(content, hold.Cause, hold.Change.Address)", "append(content, hold.Change.Address)[:len(content)]",
		"Events/sim_pet,module=false.*OnReplace", "an approval has lifted a hold that the person never saw",
	}, {
		"doubt about a create with no answer", "../subject/resource/apply.go", "result.Outcome == runner.Unknown && !result.Created", "false",
		"Events/sim_pet,module=false.*Never", "a resource has no record",
	}, {
		"keeping a request until it is done", "../ledger/apply.go", "!e.Plan.Has(func(c Change) bool { return c.Requested })", "true",
		"Events/sim_pet,module=false.*Never", "a request for a replacement was dropped",
	}, {
		"the time between two looks", "../ledger/intent.go", "LookInterval = 30 * time.Second", "LookInterval = 0 * time.Second",
		"Events/sim_role,module=false.*=false,Never", "a second resource was created",
	}, {
		"noticing a restore", "assess.go", "record.NoteIfRestored(ledger.Restored{Requests: r.requests(), Outdated: r.hasSeenLater(record), Now: r.Clock.Now()})", "",
		"Events/sim_pet,module=false.*Never", "a second resource was created",
	}, {
		"the copy of a move counting for nothing", "../ledger/move.go", "Moving: true", "Moving: false",
		"Moves", "the resource has no owner, or two",
	}, {
		"calling off a move that was cut off", "move.go", "case old != nil && !own.IsHeirOf(old.Ledger):", "case false:",
		"Moves", "the resource has no owner, or two",
	}, {
		"confirming the owner after the intent", "journal.go", "j.executor.Records.Confirm(j.executor.Life.Working, &record)", "error(nil)",
		"TwoClusters/sim_pet,module=false", "a cluster that does not own the store has changed a resource",
	}, {
		"the store having the result before Ready", "apply.go", "r.record.InStore.Ahead > 0", "false",
		"TwoClusters/sim_pet,module=false", "the object is Ready before the store has its resource",
	},
}

func TestTheWalkFindsEachRuleThatIsTakenOut(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.without, func(t *testing.T) {
			t.Parallel()
			file, _ := filepath.Abs(m.file)
			source, err := os.ReadFile(file)
			if err != nil || strings.Count(string(source), m.old) != 1 {
				t.Fatalf("%s does not have %q once: %v", m.file, m.old, err)
			}
			changed, overlay := filepath.Join(t.TempDir(), "changed.go"), filepath.Join(t.TempDir(), "overlay.json")
			for name, content := range map[string][]byte{
				changed: []byte(strings.Replace(string(source), m.old, m.new, 1)), overlay: document.Marshal(document.Object{"Replace": document.Object{file: changed}}),
			} {
				if err := os.WriteFile(name, content, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			output, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay, ".", "-run", "TestNoSequenceOf"+m.walk, "-length", "2").CombinedOutput()
			if !strings.Contains(string(output), m.promise) {
				t.Errorf("the walk does not find that %s:\n%.3000s", m.promise, output)
			}
		})
	}
}
