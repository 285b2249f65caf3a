package reconcile_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/test/sim"
)

const bySRE = "enforce: {approvers: [{kind: Group, name: sre}, {kind: ServiceAccount, name: bot}]}"

// sign gives the plan in the status a LotaApproval.
func (th thing) sign(user string, groups ...string) thing {
	o := th.Get()
	th.w.Signed = append(th.w.Signed, v1alpha1.LotaApproval{Spec: v1alpha1.LotaApprovalSpec{Object: th.Subject(o.UID), PlanID: o.Status.Plan.ID, User: user, Groups: groups}})
	th.Run()
	return th
}

func TestAnObjectMayAskForMoreThanIsEnforcedAndNeverForLess(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		auto := map[bool]string{false: "autoApprove: [zone]", true: "autoApprove: ['*']"}[w.module]
		lax, automatic := w.ready(sim.Role, "lax", "name: a", never), w.ready(sim.Role, "automatic", "name: b", auto)
		w.serve("enforce: {requireApproval: OnReplace}")
		lax.set("size: big").AwaitReady()
		lax.set("zone: b").Await(waits, "DESTROYED")
		automatic.set("zone: b").Await(waits, "DESTROYED")
		w.put(sim.Role, "strict", "name: c", "requireApproval: Always").Await(waits)

		w.serve("enforce: {requireApproval: Always}")
		lax.set("zone: null, size: bigger").Await(waits, "Always")
		lax.Delete().Await(waits)
		equal(t, "the roles", w.IDs(), "a,b")
	})
}

func TestWithApproversOnlyTheirApprovalOfThatVeryPlanCountsAndOnlyOnce(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		w.serve(bySRE)
		role := w.ready(sim.Role, "role", "name: a", never)
		equal(t, "where to approve", role.set("zone: b").Await(waits, "kubectl lota approve", "Only an approver").Status.Plan.ApproveIn, sim.Home)
		role.Approve().Await(waits, "annotation does not count")
		role.sign("mallory", "developers").Await(waits, "mallory is no approver")
		role.sign("sre").Await(waits, "sre is no approver")
		equal(t, "the approver", role.sign("alice", "sre").AwaitReady().Status.History[0].ApprovedBy, "alice")
		role.set("zone: null").Await(waits)
		role.sign("system:serviceaccount:home:bot").AwaitReady()
		role.set("zone: b").Await(waits)
	})
}

func TestNamingALaxerProviderOrModuleIsNoWayRound(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		w.serve(bySRE)
		field := map[bool]string{false: "provider", true: "moduleRef"}[w.module]
		for name, spec := range map[string]string{"lax": "", "own": "enforce: {approvers: [{kind: User, name: mallory}]}", "same": bySRE} {
			w.Provider(name, "%s", spec)
			w.Module(name, "%s", spec)
		}
		role := w.ready(sim.Role, "role", "name: a", never)
		role.Patch("%s: lax", field).Await(v1alpha1.ReasonDenied, "enforces approvals")
		role.Patch("%s: own", field).Await(v1alpha1.ReasonDenied)
		role.Patch("%s: same", field).AwaitReady()
		w.put(sim.Role, "heir", "name: a", "movedFrom: role").Patch("%s: lax", field).Await(v1alpha1.ReasonDenied)
		w.Handle(role.Kind, "heir").Delete().AwaitGone()
		role.Patch("%s: lax", field).Delete().Await(v1alpha1.ReasonDenied)
		equal(t, "the roles", w.IDs(), "a")
	})
}

func TestRulesDenyAndHoldByWhatAPlanDoesToEachResource(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		w.serve(`rules: [
			{expression: 'plan.resources.all(r, r.after.?size.orValue("") != "huge")', message: too large},
			{types: [sim_role], effect: Hold, message: big ones are kept,
				expression: 'namespace.labels.name != "home" || plan.resources.all(r, r.type == "sim_role" && r.before.?size.orValue("") != "big")'},
			{expression: 'lifecycle.onDelete != "Orphan"'}]`)
		role := w.ready(sim.Role, "role", "name: a, size: big", never)
		w.Calls = nil
		role.set("size: huge").Await(v1alpha1.ReasonDenied, "denies this plan: too large")
		equal(t, "the preview", role.Preview().Reason, v1alpha1.ReasonDenied)
		role.set("size: big").setLifecycle("onDelete: Orphan").Await(v1alpha1.ReasonDenied, "Orphan")
		role.setLifecycle("onDelete: null").set("size: small").Await(waits, "big ones are kept")
		role.Delete().Await(waits, "big ones are kept")
		equal(t, "the calls", w.calls(), "")
		role.Approve().AwaitGone()
	})
}

func TestARunTellsWhoApprovedWhatAndWhyAnApplyFailed(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		role := w.ready(sim.Role, "role", "name: a, password: "+w.Plant("hunter2-hunter2"))
		equal(t, "the runs of a create", len(w.Runs), map[bool]int{false: 0, true: 1}[w.module])
		w.Runs = nil
		id := role.set("zone: b").Await(waits).Status.Plan.ID
		w.BeforeChange = func(sim.Change) {
			equal(t, "the run during the apply", w.Runs[0].Spec.Outcome, v1alpha1.OutcomeRunning)
		}
		role.Annotate(v1alpha1.AnnotationApprovedBy, id+" alice")
		role.Approve().AwaitReady()
		run := w.Runs[0].Spec
		equal(t, "the run", fmt.Sprint(len(w.Runs), run.Outcome, " ", run.Cause, " ", run.Plan.ID, " ", run.ApprovedBy), "1Succeeded Spec "+id+" alice (unverified)")
		contains(t, string(document.Marshal(run.Plan)), `"path":"zone","after":"b"`)

		w.BeforeChange = nil
		role.set("size: refused").Await(v1alpha1.ReasonApplyFailed)
		role.Run().Run()
		equal(t, "the runs, after three like failures", fmt.Sprint(len(w.Runs), w.Runs[1].Spec.Outcome), "2Failed")
		contains(t, w.Runs[1].Spec.Log, "Error: ", "refuse")
	})
}

func TestAnApplyThatChangesSomethingHasARunThoughItFailsAsBefore(t *testing.T) {
	w := alone(t)
	const spec = "resources: {sim_role.a: {name: a, size: %s}, sim_role.b: {name: b, size: refused}}"
	app := w.Put("App", "app", spec, "small")
	app.Await(v1alpha1.ReasonApplyFailed)
	w.Runs = nil
	app.Put(spec, "big").Run()
	equal(t, "the size, and the runs", fmt.Sprint(w.Find("a").Values["size"], len(w.Runs)), "big1")
}

func TestARuleOverPlansThatIsBrokenLetsNoDeletionPast(t *testing.T) {
	const rule = `rules: [{types: [%s], effect: %s, expression: 'plan.resources.all(r, r.action != "Delete"%s'}]`
	for name, broken := range map[string]string{"a typo": fmt.Sprintf(rule, "", "Hold", ""), "a type that has gone": fmt.Sprintf(rule, "gone", "Deny", ")")} {
		t.Run(name, func(t *testing.T) {
			aloneAndInAModule(t, func(t *testing.T, w world) {
				role := w.ready(sim.Role, "role", "name: a")
				w.serve(broken)
				role.Delete().Await(v1alpha1.ReasonDenied, "rule 0 is broken")
				equal(t, "the roles", w.IDs(), "a")
				w.serve("rules: [{expression: 'arguments.name =='}]")
				role.AwaitGone()
			})
		})
	}
}

func TestAProtectedResourceCanBeDestroyedThoughEachStepNeedsAnApproval(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		role := w.ready(sim.Role, "role", "name: r, protected: always")
		w.serve("enforce: {requireApproval: Always}")
		approve := func(action string) {
			t.Helper()
			equal(t, "the plan", role.Await(waits).Status.Plan.Action, action)
			role.Approve().Run()
		}
		role.set("protected: null").Await(waits) // it waits from before the deletion, so the destroy comes first
		role.Delete()
		approve("Delete")
		w.Restart()
		approve("Update")
		approve("Delete")
		role.AwaitGone()
		equal(t, "the calls", w.calls(), "create r, update r, delete r")
	})
}

func TestADestroyThatNeedsNobodyIsTriedAgainWhileAnUpdateWaits(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		role := w.ready(sim.Role, "role", "name: r")
		w.serve(`rules: [{effect: Hold, expression: "false"}]`)
		role.set("size: big").Await(waits)
		w.Once(sim.Refusal, 1)
		role.Delete().Run().Await(waits, "holds this update", "Undo the change")
		w.RunFor(time.Hour)
		equal(t, "the calls", w.calls(), "create r, delete r")
	})
}
