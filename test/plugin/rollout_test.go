//go:build long

package plugin_test

import (
	"strings"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

func TestACheckThatOneRevisionHasBrokenStopsTheNextIfThatIsNoBetter(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("random")
	const check = "\ncheck \"size\" {\n assert {\n condition = length(random_id.second.hex) > 99\n error_message = \"Too short.\"\n }\n}\n"
	u := userOf(t, s)
	s.Module("app", withRandom, lab.Files(firstKey)).AwaitReady()
	s.App("app").Put("lifecycle: {requireApproval: Never}").AwaitReady()
	for number, main := range []string{secondKey + check, secondKey + check + "# no better"} {
		s.Module("app", withRandom, lab.Files(main)).Await(v1alpha1.ReasonRolloutStopped, "revision "+"23"[number:number+1], "/app")
	}
	u.lota("rollout", "resume", "app", "--wait")
	release(u, s, secondKey+check+"# its failure has been accepted")
	wantEqual(t, "the revision", s.App("app").Recheck().Status.Revision, "4")
}

func TestACheckThatAWaitingPlanHasShownStillStopsTheRollout(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("random")
	const check = "\ncheck \"size\" {\n assert {\n condition = random_id.first.byte_length > 99\n error_message = \"Too short.\"\n }\n}\n"
	s.Module("app", withRandom, lab.Files(firstKey)).AwaitReady()
	app := s.App("app").Put("")
	app.AwaitReady()
	module := s.Module("app", withRandom, lab.Files(strings.Replace(firstKey, "4", "5", 1)+check))
	app.Await(v1alpha1.ReasonAwaitingApproval)
	userOf(t, s).lota("approve", "app."+app.Group+"/app", "--yes")
	module.Await(v1alpha1.ReasonRolloutStopped, "check block")
}
