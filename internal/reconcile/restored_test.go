package reconcile_test

import (
	"strings"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/sim"
)

const mayBeOld = v1alpha1.ReasonStateMayBeOld

func TestARestoredPasswordNeverReplacesANewerOneUnasked(t *testing.T) {
	w := alone(t)
	pet := w.ready(sim.Pet, "pet", "name: a", never).publishing()
	backup, dead := pet.Backup(), w.Data("out", "result")
	old := *w.Find(pet.id())
	pet.set("zone: b").AwaitReady()
	pet.set("zone: null").AwaitReady()
	current := w.Data("out", "result")
	w.Resources = append(w.Resources, old) // a password is found wherever it is looked for
	user := w.Put("SimRole", "user", "name: user, valuesFrom: [{targetPath: password, resourceRef: {kind: SimPet, group: sim.lota-operator.io, name: pet, path: result}}]")
	user.AwaitReady()

	w.Restore(backup)
	user.Run() // before the pet has noticed
	pet.Await(mayBeOld, "Secret home/out has other values")
	pet.setLifecycle("suspend: true").Await(v1alpha1.ReasonSuspended)
	user.Await(v1alpha1.ReasonWaitingForInput)
	pet.setLifecycle("suspend: false").Await(mayBeOld)
	equal(t, "the passwords in use", w.Data("out", "result")+w.Find("user").Values["password"], current+current)

	pet.Follow("accept-restore").AwaitReady()
	user.AwaitReady()
	equal(t, "the passwords in use", w.Data("out", "result")+w.Find("user").Values["password"], dead+dead)
}

func TestDeletingTheNewerSecretDoesNotAcceptARestoredPassword(t *testing.T) {
	w := alone(t)
	pet := w.ready(sim.Pet, "pet", "name: a").publishing()
	w.Restore(pet.Backup())
	w.EditSecret("out", "result", "newer")
	pet.Await(mayBeOld, "has other values")
	w.DeleteSecret("out")
	equal(t, "the reason", pet.Recheck().Ready().Reason, mayBeOld)
	pet.Follow("accept-restore").AwaitReady()
}

func TestARestoredObjectWithGeneratedSecretsSaysSoUntilThatIsAcknowledged(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		pet, role := w.ready(sim.Pet, "pet", "name: a"), w.ready(sim.Role, "role", "name: a")
		w.Restore(pet.Backup())
		w.Restore(role.Backup())
		w.Restart()
		lacks(t, role.Recheck().Ready().Message, "restored")
		contains(t, strings.Join(pet.Await(v1alpha1.ReasonReady, "restored from a copy").Status.Warnings, ""), "may not be the one in use")
		w.Restart()
		after := pet.Follow("accept-restore").Recheck()
		lacks(t, after.Ready().Message+strings.Join(after.Status.Warnings, ""), "restored")

		w.Restore(pet.Backup()) // the annotation is for the earlier restore
		pet.Await(v1alpha1.ReasonReady, "restored from a copy")
	})
}

func TestTheRecordOfAnAdoptionIsKnownForACopyToo(t *testing.T) {
	w := alone(t)
	w.Make(sim.Pet, "name", "a")
	pet := w.ready(sim.Pet, "pet", "name: a", "importID: "+w.IDs())
	w.Restore(pet.Backup())
	pet.Await(v1alpha1.ReasonReady, "restored from a copy")
}
