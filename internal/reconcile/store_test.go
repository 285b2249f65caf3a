package reconcile_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/sim"
)

const (
	standby     = v1alpha1.ReasonStandby
	unavailable = v1alpha1.ReasonStoreUnavailable
)

// withStore is aloneAndInAModule, in a cluster that owns a store.
func withStore(t *testing.T, test func(*testing.T, world, sim.Clusters)) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		w.Clusters().AddStore()
		test(t, w, w.Clusters())
	})
}

// publishing has the object put its pet's secret, or its module's count, into the Secret out.
func (th thing) publishing() thing {
	th.Patch("writeSecret: {name: out}")
	th.AwaitReady()
	return th
}

// version returns the name of the nth file of an object's record.
func (th thing) version(number int) string {
	return fmt.Sprintf("records/%s/%s.%s/%s/%010d.age", th.Namespace, th.Kind, th.Group, th.Name, number)
}

func TestARebuiltClusterWithNoStoreOrAnEmptyOneCreatesNothingUntilItIsToldTo(t *testing.T) {
	for _, emptyStore := range []bool{false, true} {
		t.Run(fmt.Sprint("an empty store: ", emptyStore), func(t *testing.T) {
			aloneAndInAModule(t, func(t *testing.T, w world) {
				first, second := w.ready(sim.Pet, "first", "name: a"), w.ready(sim.Pet, "second", "name: b")
				ids, backups := w.IDs(), []*corev1.Secret{first.Backup(), second.Backup()}
				if w.Clusters().Switch(); emptyStore {
					w.Clusters().AddStore()
				}
				w.put(sim.Pet, "first", "name: a")
				w.put(sim.Pet, "second", "name: b").Await(v1alpha1.ReasonNewInstallation, "kubectl lota state init", "kubectl patch", "Its plan is to create")
				w.Restore(backups[0])
				first.Await(v1alpha1.ReasonNewInstallation, "It needs no change")
				w.Restart()
				w.RunFor(time.Hour)
				equal(t, "the files in the store", len(w.Files), 0)

				w.Restore(backups[1])
				w.Initialized = true
				w.Clusters().Step()
				first.AwaitReady()
				second.AwaitReady()
				equal(t, "the pets", w.IDs(), ids)
			})
		})
	}
}

func TestAStandbyShowsWhatATakeoverWouldChangeAndItsObjectsGoWithoutHarm(t *testing.T) {
	withStore(t, func(t *testing.T, w world, clusters sim.Clusters) {
		same, edited := w.ready(sim.Pet, "same", "name: a").publishing(), w.ready(sim.Pet, "edited", "name: b")
		ids, published := w.IDs(), w.Data("out", "result")+w.Data("out", "count")
		clusters.Switch()
		w.Calls = nil
		w.put(sim.Pet, "same", "name: a").Patch("writeSecret: {name: out}").Await(standby, "The cluster first owns", "It needs no change", "state takeover")
		equal(t, "the plan", w.put(sim.Pet, "edited", "name: c").Await(standby).Status.Plan.Action, "Update")
		w.put(sim.Pet, "new", "name: d").Await(standby, "create")
		w.Handle(same.Kind, "new").Delete()
		equal(t, "the Secret", w.Data("out", "result")+w.Data("out", "count"), published)
		equal(t, "the calls", w.calls(), "")

		files := len(w.Files)
		clusters.TakeOver()
		same.AwaitReady()
		edited.AwaitReady()
		equal(t, "the new files: an owner, an intent and a result", len(w.Files)-files, map[bool]int{false: 3, true: 4}[w.module])

		clusters.Switch() // the former owner has not looked at the store since
		w.Calls = nil
		same.Delete().Run()
		edited.setLifecycle("onDelete: Orphan").Delete().Run()
		clusters.Step()
		same.AwaitGone()
		edited.AwaitGone()
		equal(t, "the calls and the pets", w.calls()+w.IDs(), ids)
		equal(t, "the store has both records", clusters.Stored(same.Handle) != nil && clusters.Stored(edited.Handle) != nil, true)
	})
}

func TestTheResultOfAnApplyThatATakeoverHasOvertakenReachesTheNewOwner(t *testing.T) {
	withStore(t, func(t *testing.T, w world, clusters sim.Clusters) {
		w.BeforeChange = func(sim.Change) {
			clusters.Switch().TakeOver()
			pet := w.put(sim.Pet, "pet", "name: a", "onDelete: Retain")
			pet.Await(v1alpha1.ReasonCreateOutcomeUnknown)
			pet.Delete().AwaitGone() // which writes a version
			w.put(sim.Pet, "pet", "name: a").Await(v1alpha1.ReasonCreateOutcomeUnknown)
			clusters.Switch()
		}
		pet := w.put(sim.Pet, "pet", "name: a")
		pet.Run()
		clusters.Switch()
		pet.AwaitReady()
		equal(t, "the pets", w.IDs(), pet.id())
	})
}

func TestAModulesApplyStopsAtItsNextChangeAfterATakeover(t *testing.T) {
	for _, change := range []string{"sim_pet.z: {name: z}, sim_pet.zz: {name: zz}", "sim_pet.x: {size: big}, sim_pet.y: {size: big}", "sim_pet.x: null, sim_pet.y: null"} {
		w := sim.New(t)
		w.Clusters().AddStore()
		app := w.Put("App", "app", "resources: {sim_pet.x: {name: x}, sim_pet.y: {name: w}}, lifecycle: {%s}", never)
		app.AwaitReady()
		w.Calls, w.BeforeChange = nil, func(sim.Change) {
			w.Clusters().Switch().TakeOver()
			w.Clusters().Switch()
		}
		app.Patch("resources: {%s}", change).Run()
		equal(t, "the calls for "+change, len(w.Calls), 1)
	}
}

func TestWhileTheStoreIsAwayChangesWaitAndChecksGoOn(t *testing.T) {
	withStore(t, func(t *testing.T, w world, clusters sim.Clusters) {
		settled, edited, deleted := w.ready(sim.Pet, "settled", "name: a"), w.ready(sim.Pet, "edited", "name: b"), w.ready(sim.Pet, "deleted", "name: c")
		w.BeforeChange = func(sim.Change) { w.StoreAway = true }
		made := w.put(sim.Pet, "made", "name: d")
		made.Await(unavailable, "does not answer")
		equal(t, "the result is in the cluster", made.Record().InStore.Ahead > 0 && made.id() != "", true)
		w.Calls, w.BeforeChange = nil, nil
		for range 2 {
			edited.set("size: big").Await(unavailable)
			deleted.Delete().Await(unavailable)
			equal(t, "the check", settled.Recheck().IsReady(), true)
			w.Restart()
		}
		equal(t, "the calls", w.calls(), "")

		w.StoreAway = false
		clusters.Step()
		made.AwaitReady()
		edited.AwaitReady()
		deleted.AwaitGone()
		equal(t, "the calls", len(w.Calls), 2)
		equal(t, "the store has the result, and no deleted record", len(clusters.Stored(made.Handle).Instances()) == 1 && clusters.Stored(deleted.Handle) == nil, true)
	})
}

func TestAStoreThatDoesNotWorkAtFirstStopsNoCheck(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		settled, edited := w.ready(sim.Pet, "settled", "name: a"), w.ready(sim.Pet, "edited", "name: b")
		w.Calls, w.StoreAway = nil, true
		w.Clusters().AddStore()
		equal(t, "the check", settled.Recheck().IsReady(), true)
		edited.set("size: big").Await(unavailable)
		equal(t, "the calls", w.calls(), "")

		w.StoreAway = false
		w.Clusters().Step()
		edited.AwaitReady()
		equal(t, "the store has the record", w.Clusters().Stored(settled.Handle) != nil, true)
	})
}

func TestWhileANewStoreIsFilledWhatItLacksIsCounted(t *testing.T) {
	w := alone(t)
	for _, name := range []string{"a", "b", "c"} {
		w.ready(sim.Pet, name, "name: "+name)
	}
	var counts []int
	w.Meets = func(sim.Fault) bool {
		if health := w.Clusters().Health(); health.Records > 0 {
			counts = append(counts, health.Records+health.Behind)
		}
		return false
	}
	if w.Clusters().AddStore(); len(counts) == 0 || slices.Min(counts) < 3 || w.Clusters().Health().Behind > 0 {
		t.Errorf("it has counted %v records, and ends with %+v", counts, w.Clusters().Health())
	}
}

func TestACheckThatFindsNothingWritesNothingToTheStore(t *testing.T) {
	withStore(t, func(t *testing.T, w world, clusters sim.Clusters) {
		w.ready(sim.Pet, "pet", "name: a")
		files, writes := len(w.Files), w.Writes
		w.Restart()
		w.RunFor(time.Hour)
		clusters.Step()
		equal(t, "the new files and writes", len(w.Files)-files+w.Writes-writes, 0)
	})
}

func TestARecordThatIsMissingOrOlderComesFromTheStore(t *testing.T) {
	withStore(t, func(t *testing.T, w world, _ sim.Clusters) {
		pet := w.ready(sim.Pet, "pet", "name: a", never)
		old := pet.Backup()
		pet.set("zone: b").AwaitReady()
		ids := w.IDs()
		for _, happen := range []func(){func() { pet.LoseRecord() }, func() { w.Restore(old) }} {
			happen()
			lacks(t, pet.Recheck().Ready().Message, "restored")
			equal(t, "the pet", pet.AwaitReady().IsReady() && pet.id() == ids && w.IDs() == ids, true)
		}
	})
}

func TestAnExistingClusterFillsANewStore(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		kept := w.ready(sim.Pet, "kept", "name: a", "onDelete: Retain")
		kept.Delete().AwaitGone()
		w.Clusters().AddStore()
		equal(t, "the store has the retained record", w.Clusters().Stored(kept.Handle).Facts().Retained, true)
	})
}

func TestAStateThatTheOwnersHistoryReplacesIsSetAside(t *testing.T) {
	withStore(t, func(t *testing.T, w world, clusters sim.Clusters) {
		w.BeforeChange = func(sim.Change) { w.StoreAway = true }
		pet := w.put(sim.Pet, "pet", "name: a")
		pet.Await(unavailable)
		w.StoreAway, w.BeforeChange = false, nil
		clusters.Switch().TakeOver()
		w.put(sim.Pet, "pet", "name: a").Await(v1alpha1.ReasonCreateOutcomeUnknown)
		pet.Approve().AwaitReady()
		second := pet.id()
		clusters.Switch().Step()
		equal(t, "the former owner's record", pet.id(), second)
		contains(t, strings.Join(slices.Collect(maps.Keys(w.Files)), " "), "set-aside/home/")
	})
}

func TestADamagedVersionChangesNothingUntilARollback(t *testing.T) {
	withStore(t, func(t *testing.T, w world, clusters sim.Clusters) {
		pet, other := w.ready(sim.Pet, "pet", "name: a"), w.ready(sim.Pet, "other", "name: b")
		good := clusters.Newest(pet.Handle)
		pet.set("size: big").AwaitReady()
		newest, ids := pet.version(int(clusters.Newest(pet.Handle))), w.IDs()
		w.Files[newest] = sim.File{Data: w.Files[newest].Data[:300]}
		clusters.Switch().TakeOver()
		w.put(sim.Pet, "other", "name: b")
		other.AwaitReady()
		w.put(sim.Pet, "pet", "name: a, size: big").Await(v1alpha1.ReasonStateLost, "is damaged", newest, "state rollback")
		w.Must(clusters.Rollback(pet.Handle, good))
		pet.Await(v1alpha1.ReasonReady, "restored from a copy")
		equal(t, "the pets", w.IDs(), ids)
	})
}

func TestVersionsThatTheStoreHasLostAreWrittenAgain(t *testing.T) {
	withStore(t, func(t *testing.T, w world, clusters sim.Clusters) {
		pet := w.ready(sim.Pet, "pet", "name: a")
		maps.DeleteFunc(w.Files, func(name string, _ sim.File) bool { return strings.HasPrefix(name, "records/") })
		w.Pass(time.Hour)
		clusters.Step()
		equal(t, "the resources in the store", len(clusters.Stored(pet.Handle).Instances()), 1)
	})
}

func TestAStoreThatIsEmptiedUnderItsOwnerHoldsEveryChange(t *testing.T) {
	withStore(t, func(t *testing.T, w world, clusters sim.Clusters) {
		pet := w.ready(sim.Pet, "pet", "name: a")
		clear(w.Files)
		pet.Delete().Await(unavailable, "emptied")
		clusters.Step()
		equal(t, "the files and the pets", fmt.Sprint(len(w.Files), len(w.Resources)), "0 1")
	})
}

func TestOldVersionsArePrunedAndTheNewestNever(t *testing.T) {
	withStore(t, func(t *testing.T, w world, clusters sim.Clusters) {
		pet := w.ready(sim.Pet, "pet", "name: a")
		for i := range 15 {
			pet.set(fmt.Sprint("size: s", i)).AwaitReady()
		}
		newest := int(clusters.Newest(pet.Handle))
		for days, first := range map[int]int{29: 1, 2 * 365: newest - 19} {
			later := w.Clone()
			later.Pass(time.Duration(days) * 24 * time.Hour)
			later.Clusters().Step()
			equal(t, fmt.Sprint("the files after ", days, " days"), len(later.Files), 1+newest-first+1)
			equal(t, "the oldest and the newest are there", later.Files[pet.version(first)].Data != nil && later.Files[pet.version(newest)].Data != nil, true)
		}
	})
}

func TestAMoveThatIsCutOffAnywhereLeavesOneOwnerInTheStore(t *testing.T) {
	t.Parallel()
	for _, fault := range []sim.Fault{sim.Kill, sim.LostAnswer, sim.Outage, sim.FailedWrite} {
		for nth := 1; nth < 12; nth++ {
			w := world{World: sim.New(t)}
			w.Clusters().AddStore()
			old := w.ready(sim.Pet, "old", "name: a")
			w.Once(fault, nth)
			heir := w.put(sim.Pet, "heir", "name: a", "movedFrom: old")
			heir.Run()
			w.Meets, w.StoreAway = nil, false
			w.Clusters().Step()
			heir.AwaitReady()
			w.RunFor(time.Hour)
			equal(t, fmt.Sprint("after ", fault, " ", nth, ", the resources of the heir, of the old object, and in all"),
				fmt.Sprint(len(w.Clusters().Stored(heir.Handle).Instances()), len(w.Clusters().Stored(old.Handle).Instances()), len(w.Resources)), "1 0 1")
		}
	}
}

func TestAnotherStoresRecordNeverReplacesOneThatIsInUse(t *testing.T) {
	withStore(t, func(t *testing.T, w world, clusters sim.Clusters) {
		pet := w.ready(sim.Pet, "pet", "name: a", never)
		former := w.Files
		clusters.AddStore()
		pet.set("zone: b").AwaitReady()
		ids := w.IDs()
		w.Files = former
		w.Restart()
		pet.Await(v1alpha1.ReasonStateLost, "has never been in this store", "state rollback")
		equal(t, "the pets, and the cluster's record", w.IDs()+pet.id(), ids+ids)
	})
}

func TestANewestVersionThatIsRemovedIsMissed(t *testing.T) {
	withStore(t, func(t *testing.T, w world, clusters sim.Clusters) {
		pet := w.ready(sim.Pet, "pet", "name: a")
		pet.set("size: big").AwaitReady()
		delete(w.Files, pet.version(int(clusters.Newest(pet.Handle))))
		pet.LoseRecord()
		pet.Await(v1alpha1.ReasonStateLost, "is missing", "state rollback")
		pet.Delete().Await(v1alpha1.ReasonStateLost, "Orphan")
		pet.setLifecycle("onDelete: Orphan").AwaitGone()
		equal(t, "the pets", len(w.Resources), 1)
	})
}

func TestOneFileThatCannotBeReadHoldsUpOneObject(t *testing.T) {
	withStore(t, func(_ *testing.T, w world, clusters sim.Clusters) {
		pet := w.ready(sim.Pet, "pet", "name: a")
		w.ready(sim.Pet, "other", "name: b")
		newest := pet.version(int(clusters.Newest(pet.Handle)))
		w.Files[newest] = sim.File{}
		clusters.Switch().TakeOver()
		w.put(sim.Pet, "pet", "name: a").Await(unavailable, newest, "cannot be read")
		w.put(sim.Pet, "other", "name: b, size: big").AwaitReady()
	})
}

func TestNoObjectTakesAValueFromARecordThatIsBehindTheStore(t *testing.T) {
	w := alone(t)
	clusters := w.Clusters()
	clusters.AddStore()
	const taking = "name: user, valuesFrom: [{targetPath: size, resourceRef: {kind: SimPet, name: pet, path: size}}]"
	pet, user := w.ready(sim.Pet, "pet", "name: a, size: old"), w.Put("SimRole", "user", taking)
	user.AwaitReady()
	clusters.Switch()
	w.put(sim.Pet, "pet", "name: a, size: new").Await(v1alpha1.ReasonStandby)
	w.Put("SimRole", "user", taking).Await(v1alpha1.ReasonStandby)
	clusters.Switch()
	pet.set("size: new").AwaitReady()
	user.AwaitReady()
	w.Files[pet.version(int(clusters.Newest(pet.Handle)))] = sim.File{}
	clusters.Switch().TakeOver()
	pet.Await(unavailable)
	w.RunFor(time.Minute)
	equal(t, "the size", w.Find("user").Values["size"], "new")
}

func TestAResultThatAFormerOwnerHasKeptThroughAnOutageReachesTheNewOwner(t *testing.T) {
	withStore(t, func(t *testing.T, w world, clusters sim.Clusters) {
		w.BeforeChange = func(sim.Change) { w.StoreAway = true }
		pet := w.put(sim.Pet, "pet", "name: a")
		pet.Await(unavailable)
		w.StoreAway, w.BeforeChange = false, nil
		clusters.Switch().TakeOver()
		w.put(sim.Pet, "pet", "name: a").Await(v1alpha1.ReasonCreateOutcomeUnknown)
		clusters.Switch().Step()
		clusters.Switch()
		pet.AwaitReady()
		equal(t, "the pets", w.IDs(), pet.id())
	})
}

func TestARollbackPastALaterChangeWaits(t *testing.T) {
	w := alone(t)
	w.Clusters().AddStore()
	pet := w.ready(sim.Pet, "pet", "name: a")
	before := w.Clusters().Newest(pet.Handle)
	pet.set("size: big").AwaitReady()
	w.Must(w.Clusters().Rollback(pet.Handle, before))
	pet.Await(mayBeOld, "has been changed since")
}

func TestARestoredRecordThatFillsAnEmptyStoreRepeatsNoRequest(t *testing.T) {
	w := alone(t)
	role := w.ready(sim.Role, "role", "name: a", never)
	backup := role.Backup()
	role.Annotate("replace", "once").AwaitReady()
	w.Restore(backup)
	w.Calls = nil
	w.Clusters().AddStore()
	role.AwaitReady()
	equal(t, "the calls", w.calls(), "")
}
