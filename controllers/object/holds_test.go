package object

import (
	"strings"
	"testing"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfstate"
)

func TestEveryCauseSaysWhatWouldHappenAndGivesACommand(t *testing.T) {
	for cause := ledger.Cause(1); cause < ledger.CauseCount; cause++ {
		if !strings.Contains(moduleHolds[cause], "%s") && cause != ledger.OldCopyInUse {
			t.Errorf("the cause %d has no explanation for a module", cause)
		}
		if cause == ledger.Removal || cause == ledger.WithoutFiles { // only a module has these
			continue
		}
		if explanations[cause] == nil {
			t.Fatalf("the cause %d has no explanation", cause)
		}
		for _, action := range []runner.Action{runner.Create, runner.Update, runner.Replace, runner.Delete} {
			if cause == ledger.CreateCutOff && action == runner.Update {
				continue // that is never approved
			}
			reason, why, advice := explanations[cause](held{
				Change: ledger.Change{Action: action}, approvable: true, intent: &ledger.Intent{}, approve: "APPROVE",
			})
			if reason == "" || why == "" || !strings.HasSuffix(advice, "APPROVE") {
				t.Errorf("the cause %d of a %s is explained as %q, %q, %q", cause, action, reason, why, advice)
			}
		}
	}
}

func TestAHeldReplacementSaysWhatForcesIt(t *testing.T) {
	for want, change := range map[string]ledger.Change{
		"encoding, rule[0] cannot be changed": {Forcing: []document.Path{document.Path{}.Key("encoding"), document.Path{}.Key("rule").Index(0)}},
		"tainted":                             {Found: new(tfstate.Instance).WithTaint(true)},
		"replace annotation":                  {Requested: true},
		"the present one then DESTROYED":      {CreateFirst: true},
	} {
		if _, why, _ := explainReplacement(held{Change: change}); !strings.Contains(why, want) {
			t.Errorf("%q is not in %q", want, why)
		}
	}
}
