package reconcile_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/sim"
)

// twins returns ready roles that another server has too, just as they are.
func (w world) twins(names ...string) (roles []thing) {
	for _, name := range names {
		w.Make(sim.Role, "host", "other", "name", name)
		roles = append(roles, w.ready(sim.Role, name, "name: "+name, never))
	}
	w.Calls = nil
	return roles
}

var providersApproval = regexp.MustCompile(`lotaprovider\S* sim lota-operator.io/approve=(\w+)`)

func (th thing) providersApproval() string {
	th.w.T.Helper()
	contains(th.w.T, th.Get().Ready().Message, "the same server")
	return providersApproval.FindStringSubmatch(th.Get().Ready().Message)[1]
}

func TestAnotherServerIsNeverTakenForTheOldOneHoweverAlikeItLooks(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		roles := w.twins("deleted", "edited", "replaced")
		w.Provider("sim", "schema: [{name: host, value: other}]")
		for _, role := range roles {
			contains(t, role.Recheck().Ready().Message, "may now reach another server")
		}
		w.Restart()
		roles[0].Delete().Await(waits, "may hit another server")
		roles[1].set("size: big").Await(waits, "may hit another server")
		roles[2].set("zone: b").Await(waits, "may hit another server")
		equal(t, "the calls", w.calls(), "")

		roles[1].Approve().AwaitReady()
		roles[1].set("size: bigger").AwaitReady()
		w.Provider("sim", "")
		roles[0].AwaitGone()
		equal(t, "the roles", w.IDs(), "edited,other:deleted,other:edited,other:replaced,replaced")
	})
}

func TestOneApprovalOnTheProviderSaysThatItIsTheSameServerAndNoOtherChangeOfIt(t *testing.T) {
	aloneAndInAModule(t, func(_ *testing.T, w world) {
		roles := w.twins("first", "second")
		w.Provider("sim", "schema: [{name: host, value: other}]")
		roles[0].set("size: big").Await(waits)
		id := roles[0].providersApproval()
		w.Provider("sim", "approve: %s, schema: [{name: host, value: other}]", id)
		roles[0].AwaitReady()
		roles[1].set("size: big").AwaitReady()
		w.Provider("sim", "approve: %s", id)
		roles[1].Delete().Await(waits, "may hit another server")
	})
}

func TestADeletionDoesNotLeaveItsResourceToANamesakeThatWasMadeOnTheNewServer(t *testing.T) {
	aloneAndInAModule(t, func(_ *testing.T, w world) {
		old := w.ready(sim.Role, "old", "name: role")
		w.Provider("sim", "schema: [{name: host, value: other}]")
		w.ready(sim.Role, "new", "name: role")
		old.Delete().Await(waits, "may hit another server")
	})
}

func TestAResourceThatCannotBeImportedIsNotDestroyedUnderAHolderFromBeforeANewHost(t *testing.T) {
	aloneAndInAModule(t, func(_ *testing.T, w world) {
		w.IDsAreLabels = true
		w.ready(sim.Schema, "old", "name: schema, zone: a")
		w.Provider("sim", "schema: [{name: host, value: other}]")
		w.ready(sim.Schema, "new", "name: schema, zone: a").Delete().Await(waits, "home/old")
	})
}

func TestAResourceIsStillLeftToItsOtherHolderOnceTheServerIsSaidToBeTheSame(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		w.Make(sim.Schema, "host", "other", "name", "schema", "zone", "a")
		first, second := w.ready(sim.Schema, "first", "name: schema, zone: a"), w.ready(sim.Schema, "second", "name: schema, zone: a")
		w.Provider("sim", "schema: [{name: host, value: other}]")
		first.Recheck()
		w.Provider("sim", "approve: %s, schema: [{name: host, value: other}]", first.providersApproval())
		w.Calls = nil
		first.Delete().AwaitGone()
		second.AwaitReady()
		equal(t, "the calls", w.calls(), "")
	})
}

func TestWhichChangesOfSettingsMakeAChangeWait(t *testing.T) {
	const fingerprint = "fingerprint: {dataSource: sim_role, arguments: {name: account}, paths: [size]}, "
	for _, c := range []struct {
		fingerprint, setting, account, want string
	}{
		{"", "password", "1", ""},
		{"", "connect_timeout", "1", ""},
		{"", "role", "1", "may hit another server"},
		{fingerprint, "role", "1", ""},
		{fingerprint, "role", "2", "ANOTHER server"},
		{fingerprint, "password", "2", "ANOTHER server"},
		{fingerprint, "", "2", "ANOTHER server"},
		{fingerprint, "region", "1", "may hit another server"},
		{fingerprint, "password", "", "cannot read its spec.fingerprint"},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			aloneAndInAModule(t, func(t *testing.T, w world) {
				w.Make(sim.Role, "name", "account", "size", "1")
				w.Provider("sim", "%s", c.fingerprint)
				role := w.ready(sim.Role, "role", "name: role", never)
				if w.Alter("account", "size", c.account); c.setting != "" {
					w.Provider("sim", "%sschema: [{name: %s, value: changed}]", c.fingerprint, c.setting)
				}
				equal(t, "the check", role.Recheck().IsReady(), true)
				switch role.Delete(); {
				case c.want == "":
					role.AwaitGone()
				case c.account == "":
					role.Await(v1alpha1.ReasonPlanFailed, c.want)
				default:
					role.Await(waits, c.want)
				}
			})
		})
	}
}

func TestAResourceThatAnotherAccountLacksIsNeitherMadeAgainNorForgotten(t *testing.T) {
	aloneAndInAModule(t, func(_ *testing.T, w world) {
		w.Make(sim.Role, "name", "account", "size", "1")
		w.Provider("sim", "fingerprint: {dataSource: sim_role, arguments: {name: account}, paths: [size]}")
		role := w.ready(sim.Role, "role", "name: role", never)
		w.Alter("account", "size", "2")
		w.Drop("role")
		role.Recheck()
		role.Await(waits, "ANOTHER server")
		role.Delete().Await(waits, "ANOTHER server")
	})
}

func TestAnImportIDThatStaysInTheSpecTakesNoNamesakeOnAnotherServer(t *testing.T) {
	w := alone(t)
	w.Make(sim.Role, "name", "a")
	w.Make(sim.Role, "host", "other", "name", "a")
	role := w.ready(sim.Role, "role", "name: b", "importID: a", never)
	w.Provider("sim", "schema: [{name: host, value: other}]")
	role.Await(waits)
	role.Delete().Await(waits)
	equal(t, "the roles", w.IDs(), "b,other:a")
}
