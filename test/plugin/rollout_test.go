//go:build long

package plugin_test

import (
	"fmt"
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
func TestWhatAppliesAtOnceReachesAnOldRevisionAndOnlyAnApproverMovesIt(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("random")
	s.Secret("seed", "value", "the-first-seed")
	const main = "variable \"seed\" {}\nvariable \"length\" { default = 2 }\n" + `resource "random_pet" "this" {
		length  = var.length
		keepers = { seed = var.seed }
	}` + "\n"
	serve := func(more, files string) lab.Handle {
		return s.Module("app", `fixed: [{name: seed, valueFrom: {secretKeyRef: {name: seed, key: value}}}], rollout: {waves: [{approval: true}]}, %s`+withRandom, more, lab.Files(files))
	}
	serve("", main).AwaitReady()
	u, app := userOf(t, s), s.App("app").Put("lifecycle: {requireApproval: Never}")
	app.AwaitReady()
	serve("", main+firstKey).AwaitReady()
	wantIn(t, u.lota("rollout", "pause", "app", "--wait").out, "Paused")

	before := app.Field("status.resources[0].id")
	s.Secret("seed", "value", "the-second-seed")
	s.Eventually(func() error {
		if !app.Get().IsReady() || app.Field("status.resources[0].id") == before {
			return fmt.Errorf("the rotated Secret has not reached it: %s", app.Get().Ready().Message)
		}
		return nil
	})
	const strict = `enforce: {approvers: [{kind: Group, name: sre}]},
		rules: [{expression: 'plan.resources.all(r, r.type != "random_pet" || r.after.length < 3)', effect: Hold, message: Too long}], `
	serve(strict, main+firstKey).AwaitReady()
	app.Patch("spec: {length: 3}")
	app.Await(v1alpha1.ReasonAwaitingApproval, "Too long")
	app.Patch("spec: {length: 2}")
	wantEqual(t, "the revision", app.AwaitReady().Status.Revision, "1")

	wantIn(t, u.lota("rollout", "resume", "app", "--wait").out, "AwaitingApproval")
	u.refused("no approver", "rollout", "approve", "app", "--yes")
	u.flags = append(u.flags, "--as=alice", "--as-group=sre", "--as-group=system:masters")
	wantIn(t, u.lota("rollout", "approve", "app", "--yes", "--wait").out, "1 of 1 objects are on revision 2")
	wantEqual(t, "the approver", app.AwaitReady().Status.History[0].ApprovedBy, "alice")
}

func TestAnObjectKeepsItsLastFiveRunsAndTheyOutliveIt(t *testing.T) {
	s := lab.Quick(t)
	s.Module("app", "%s", lab.Files("variable \"n\" {}\nresource \"terraform_data\" \"this\" { input = var.n }"))
	app := s.App("app")
	for n := range 7 {
		app.Put("'n': %d", n).AwaitReady()
	}
	app.Delete().AwaitGone()
	s.Eventually(func() error {
		if runs := strings.Fields(s.Kubectl("get", "lotaruns", "--output=name")); len(runs) != 5 {
			return fmt.Errorf("the runs are %v", runs)
		}
		return nil
	})
	wantIn(t, userOf(t, s).lota("logs", "app."+app.Group+"/app").out, "Destruction complete")
}
