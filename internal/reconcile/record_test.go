package reconcile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/sim"
)

// restoreAfter makes a change, and then puts the object's record back as it was before.
func (th thing) restoreAfter(change func()) {
	backup := th.Backup()
	change()
	th.LoseRecord().Await(v1alpha1.ReasonStateLost)
	th.w.Restore(backup)
}

func TestAnOldBackupOfARecordReplaysNothing(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		approved := w.ready(sim.Role, "approved", "name: approved, zone: a")
		approved.set("zone: b").Await(waits)
		approved.restoreAfter(func() {
			approved.Approve().AwaitReady()
			w.Alter("approved", "zone", "a") // so that the very same plan is made again
		})
		approved.Await(waits, "is for another plan")

		named, generated := w.ready(sim.Role, "named", "name: named", never), w.ready(sim.Pet, "generated", "name: a", never)
		for _, th := range []thing{named, generated} {
			th.restoreAfter(func() { th.askForReplacement("1").Recheck() })
		}
		w.Calls = nil
		named.AwaitReady()
		generated.Await(mayBeOld, "has been changed since")
		generated.Follow("accept-restore").Await(waits, "record was restored", "THE-ID")
		equal(t, "the calls", w.calls(), "")
	})
}

func TestADeletedObjectWhoseRecordWasRestoredDestroysWhatAPersonNames(t *testing.T) {
	w := alone(t)
	role := w.ready(sim.Role, "role", "name: old")
	role.restoreAfter(func() {
		role.set("name: new").AwaitReady()
		role.Delete()
	})
	role.Await(waits, "record was restored")
	role.adopt("new").AwaitGone()
	equal(t, "the roles", w.IDs(), "")
}

func TestARenameWhoseResultIsLostWaitsToBeFoundAgain(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		role := w.ready(sim.Role, "role", "name: old", never)
		w.Once(sim.CutOffLate, 1)
		role.set("name: new").Run()
		role.set("name: old").Await(waits, "may have a new name")
		role.adopt("new").AwaitReady()
		equal(t, "the roles", w.IDs(), "old")
	})
}

func TestAnImportIDThatIsNotUsedSaysSo(t *testing.T) {
	alone(t).ready(sim.Role, "role", "name: r").setLifecycle("importID: postgres").Await(v1alpha1.ReasonReady, "importID is not used")
}

func TestACopyOfAManifestIsSeenToBeOne(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		original := w.ready(sim.Pet, "original", "name: a")
		id := original.id()
		copyAs := func(name string) thing {
			copied := thing{original.CopyTo(name), w, sim.Pet}
			copied.Await(waits, "is a copy", "movedFrom")
			return copied
		}
		copyAs("deleted").Delete().AwaitGone()
		equal(t, "the pets", w.IDs(), id)

		second := copyAs("second")
		if second.Follow("lineage-").AwaitReady(); second.id() == id {
			t.Error("the copy has the original's resource")
		}
		renamed := copyAs("renamed")
		renamed.Follow("movedFrom", "THE-OLD-NAME", "original").AwaitReady()
		equal(t, "the pet of the renamed object", renamed.id(), id)
	})
}

func TestACutOffCreateWithAKnownAddressNeedsNoPerson(t *testing.T) {
	w := alone(t)
	w.Provider("sim", expectRoles)
	w.Once(sim.CutOffLate, 1)
	made := w.ready(sim.Role, "made", "name: made")
	contains(t, w.events(), "made Recovered")
	made.set("size: big").AwaitReady() // it is the object's own, and no adoption

	w.Once(sim.CutOffEarly, 1)
	unmade := w.put(sim.Role, "unmade", "name: unmade")
	unmade.Await(v1alpha1.ReasonProgressing, "cut off", "looks once more")
	equal(t, "the roles between the looks", w.IDs(), "made")
	unmade.AwaitReady()
	equal(t, "the calls", w.calls(), "create made, update made, create unmade")
}

func TestThePlanMarksEachAddressInDoubt(t *testing.T) {
	w := alone(t)
	var resources []string
	for i := range 9 {
		resources = append(resources, fmt.Sprintf("sim_pet.p%d: {name: p%[1]d}", i))
	}
	w.BeforeChange = func(sim.Change) { w.Once(sim.Kill, 1) }
	app := w.Put("App", "app", "together: true, resources: {%s}", strings.Join(resources, ", ")).Run()
	w.BeforeChange = nil

	o := app.Patch("resources: {sim_pet.later: {name: later}}").Await(v1alpha1.ReasonCreateOutcomeUnknown, "sim_pet.p0", "sim_pet.p8")
	marked := 0
	for _, resource := range o.Status.Plan.Resources {
		if inDoubt := fmt.Sprint(resource.Holds) == "[CreateCutOff]"; inDoubt == (resource.Address == "sim_pet.later") {
			t.Errorf("%s has the holds %v", resource.Address, resource.Holds)
		} else if inDoubt {
			marked++
		}
	}
	equal(t, "the number of addresses in doubt", marked, 9)
}
