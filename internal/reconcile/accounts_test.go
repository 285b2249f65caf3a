package reconcile_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/sim"
)

const (
	hostOfTheAccount = `schema: [{name: host, template: "{{ .namespace.labels.account }}"}]`
	notAllowed       = v1alpha1.ReasonProviderNotAllowed
)

func TestEachNamespaceGetsItsOwnAccountAndOneWithoutALabelGetsNone(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		w.Provider("sim", hostOfTheAccount)
		w.Label("red", "account", "one")
		w.Label("blue", "account", "two")
		red, blue := w.ready(sim.Role, "red/role", "name: role"), w.ready(sim.Role, "blue/role", "name: role")
		green := w.put(sim.Role, "green/role", "name: role")
		green.Await(notAllowed, "The namespace green lacks", "account")
		w.Label("green", "account", "")
		green.Await(notAllowed, "account")
		equal(t, "the roles", w.IDs(), "one:role,two:role")

		w.Label("green", "account", "three")
		green.AwaitReady()
		w.Restart()
		red.Delete().AwaitGone()
		w.Label("blue")
		blue.Delete().Await(notAllowed, "account")
		equal(t, "the roles", w.IDs(), "three:role,two:role")
	})
}

func TestNoWayToReadALabelOrAnAnnotationFallsBackOnAnotherAccount(t *testing.T) {
	for _, template := range []string{`index .namespace.labels "example.com/account"`, `index .namespace.annotations "example.com/account"`, ".namespace.annotations.account"} {
		t.Run(template, func(t *testing.T) {
			w := alone(t)
			w.Provider("sim", `schema: [{name: host, template: '{{ %s }}'}]`, template)
			role := w.put(sim.Role, "red/role", "name: role")
			role.Await(notAllowed, "account")
			w.Annotations = map[string]string{"example.com/account": "one", "account": "one"}
			w.Label("red", "example.com/account", "one")
			role.AwaitReady()
			equal(t, "the roles", w.IDs(), "one:role")
		})
	}
}

func TestANamespaceWithAnotherAccountHasAnotherServer(t *testing.T) {
	// The label may pick no more than a credential, whose change is otherwise harmless.
	for _, setting := range []string{"host", "password"} {
		t.Run(setting, func(t *testing.T) {
			aloneAndInAModule(t, func(t *testing.T, w world) {
				w.Provider("sim", `schema: [{name: %s, template: "{{ .namespace.labels.account }}"}]`, setting)
				w.Label("red", "account", "the-first")
				w.Make(sim.Role, "host", "the-second", "name", "deleted")
				deleted, edited := w.ready(sim.Role, "red/deleted", "name: deleted", never), w.ready(sim.Role, "red/edited", "name: edited", never)
				w.Calls = nil
				w.Label("red", "account", "the-second")
				deleted.Delete().Await(waits, "another server", "labels and annotations")
				edited.set("size: big").Await(waits)
				w.RunFor(time.Hour)
				equal(t, "the calls", w.calls(), "")

				w.Label("red", "account", "the-first")
				deleted.AwaitGone()
				edited.AwaitReady()
			})
		})
	}
}

func TestOneAnnotationSaysOfSeveralAccountsThatTheyAreTheSame(t *testing.T) {
	w := alone(t)
	const spec = `schema: [{name: password, template: "{{ .namespace.labels.account }}"}%s]`
	w.Provider("sim", spec, "")
	var roles []thing
	for _, team := range []string{"red", "blue"} {
		w.Label(team, "account", "of-"+team)
		w.Make(sim.Role, "host", "other", "name", team)
		roles = append(roles, w.ready(sim.Role, team+"/role", "name: "+team))
	}
	w.Provider("sim", spec, ", {name: host, value: other}")
	var ids []string
	for _, role := range roles {
		role.set("size: big").Await(waits)
		ids = append(ids, role.providersApproval())
	}
	w.Provider("sim", "approve: %q, "+spec, strings.Join(ids, ", "), ", {name: host, value: other}")
	for _, role := range roles {
		role.AwaitReady()
	}
}

func TestTwoNamespacesOfOneAccountCannotHoldOneResource(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		w.Provider("sim", hostOfTheAccount+", "+expectSchemas)
		w.Label("red", "account", "one")
		w.Label("blue", "account", "one")
		w.ready(sim.Schema, "red/schema", "name: schema, zone: a")
		w.Restart()
		w.put(sim.Schema, "blue/schema", "name: schema, zone: a").Await(v1alpha1.ReasonConflict)
		equal(t, "the calls", w.calls(), "create a.schema")
	})
}

func TestAResourceStaysItsHoldersWhenTheNamespaceIsRelabelled(t *testing.T) {
	aloneAndInAModule(t, func(_ *testing.T, w world) {
		w.Provider("sim", hostOfTheAccount)
		w.Label("red", "account", "one")
		w.Label(sim.Home, "account", "one")
		w.ready(sim.Role, "red/role", "name: role")
		w.Label("red", "account", "two")
		w.RunFor(time.Minute)
		w.put(sim.Role, "role", "name: role", w.importing("role")).Await(v1alpha1.ReasonConflict, "red/role")
	})
}

func TestAProviderWithTemplatesAndOneWithoutCannotHoldOneResource(t *testing.T) {
	w := alone(t)
	w.Provider("sim", `schema: [{name: password, template: "{{ .namespace.labels.account }}"}]`)
	w.Provider("plain", `schema: [{name: password, value: the-first}]`)
	w.Label("red", "account", "the-first")
	w.Put("SimRole", "red/role", "name: role").AwaitReady()
	w.Put("SimRole", "role", "provider: plain, name: role, lifecycle: {importID: role}").Await(v1alpha1.ReasonConflict, "red/role")
}

func TestADeletionDoesNotLeaveItsResourceToANamesakeInAnotherAccountOfOneHost(t *testing.T) {
	w := alone(t)
	w.Provider("sim", `schema: [{name: host, value: api}, {name: password, template: "{{ .namespace.labels.account }}"}]`)
	w.Label("red", "account", "the-first")
	w.Label("blue", "account", "the-second")
	red := w.ready(sim.Schema, "red/schema", "name: schema, zone: a")
	w.ready(sim.Schema, "blue/schema", "name: schema, zone: a")
	red.Delete().Await(waits, "blue/schema")
}

func TestADeletionDoesNotLeaveItsResourceToANamesakeAfterARelabel(t *testing.T) {
	for name, c := range map[string]struct{ other, deleted string }{
		"the relabelled one is deleted": {"blue/other", "red/role"},
		"the other is deleted":          {"blue/other", "blue/other"},
		"both are in one namespace":     {"red/other", "red/role"},
	} {
		t.Run(name, func(t *testing.T) {
			aloneAndInAModule(t, func(t *testing.T, w world) {
				w.Provider("sim", hostOfTheAccount)
				w.Label("red", "account", "one")
				w.Label("blue", "account", "two")
				roles := map[string]thing{"red/role": w.ready(sim.Role, "red/role", "name: role")}
				w.Label("red", "account", "two")
				roles[c.other] = w.ready(sim.Role, c.other, "name: role")
				roles[c.deleted].Delete().Await(waits)
				equal(t, "the roles", w.IDs(), "one:role,two:role")
			})
		})
	}
}

func TestAPlanIsNotAppliedAfterAnAnnotationThatItReadsHasChanged(t *testing.T) {
	w := alone(t)
	w.Module("app", `fixed: [{name: 'resources["sim_role.this"].zone', template: "{{ .namespace.annotations.zone }}"}]`)
	w.Annotations = map[string]string{"zone": "wrong"}
	app := w.Put("App", "red/app", "resources: {sim_role.this: {name: role}}")
	app.RunWith(func() { w.Annotations = map[string]string{"zone": "right"} })
	equal(t, "the calls", w.calls(), "")
	app.RunWith(func() { w.Annotations = map[string]string{"zone": "right", "unrelated": "new"} })
	equal(t, "the calls", w.calls(), "create role")
	equal(t, "the zone", w.Find("role").Values["zone"], "right")
}

func TestAPlanIsNotAppliedAfterItsNamespaceHasChanged(t *testing.T) {
	for name, labels := range map[string][]string{"another account": {"account", "two", "team", "yes"}, "not served": {"account", "one"}} {
		t.Run(name, func(t *testing.T) {
			aloneAndInAModule(t, func(t *testing.T, w world) {
				w.Provider("sim", hostOfTheAccount+", namespaceSelector: {matchExpressions: [{key: team, operator: Exists}]}")
				w.Label("red", "account", "one", "team", "yes")
				w.put(sim.Role, "red/role", "name: role").RunWith(func() { w.Label("red", labels...) })
				w.RunFor(time.Minute)
				equal(t, "the roles", w.IDs(), map[string]string{"another account": "two:role"}[name])
			})
		})
	}
}

func TestSettingsThatWereKeptDoNotHideAnotherAccount(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		w.Provider("sim", `schema: [{name: host, valueFrom: {resourceRef: {kind: SimPet, name: "{{ .namespace.labels.account }}", path: name}}}]`)
		w.Provider("plain", "")
		w.Put("SimPet", "one", "provider: plain, name: one").AwaitReady()
		w.Label("red", "account", "one")
		role := w.ready(sim.Role, "red/role", "name: role", never)
		w.Label("red", "account", "two")
		w.Calls = nil
		role.Delete().Await(v1alpha1.ReasonProviderNotReady, "for the namespace red", "two")
		equal(t, "the calls", w.calls(), "")
	})
}

func TestATeamLearnsNothingOfTheSourcesOfItsSettings(t *testing.T) {
	w := alone(t)
	w.Provider("sim", `schema: [{name: host, valueFrom: {resourceRef: {kind: SimPet, name: "{{ .namespace.labels.account }}", path: name}}}]`)
	w.Provider("plain", "")
	w.Put("SimPet", "one", "provider: plain, lifecycle: {ignoreChanges: [private-remark]}").Await(v1alpha1.ReasonInvalidSpec, "private-remark")
	w.Label("red", "account", "one")
	if message := w.Put("SimRole", "red/role", "name: role").Await(v1alpha1.ReasonProviderNotReady, "its owner").Ready().Message; strings.Contains(message, "private-remark") {
		t.Error(message)
	}
}

func TestANamespaceThatStopsMatchingDestroysNothing(t *testing.T) {
	aloneAndInAModule(t, func(t *testing.T, w world) {
		w.serve("namespaceSelector: {matchLabels: {team: yes-please}}")
		role := w.put(sim.Role, "red/role", "name: role", never)
		role.Await(notAllowed, "spec.namespaceSelector")
		w.Label("red", "team", "yes-please")
		role.AwaitReady()
		w.Label("red")
		role.Recheck()
		role.Delete().Await(notAllowed)
		equal(t, "the roles", w.IDs(), "role")
		w.Label("red", "team", "yes-please")
		role.AwaitGone()
		equal(t, "the roles", w.IDs(), "")
	})
}

func TestAFixedPathIsMergedOverWhatTheObjectGives(t *testing.T) {
	w := alone(t)
	w.Module("app", `fixed: [{name: 'resources["sim_role.this"].size', template: "{{ .namespace.labels.size }}-{{ .object.name }}"}]`)
	w.Label("red", "size", "small")
	app := w.Put("App", "red/app", "resources: {sim_role.this: {name: role, size: huge, zone: a}}")
	app.AwaitReady()
	equal(t, "the role", fmt.Sprint(w.Find("role").Values), "map[name:role size:small-app zone:a]")
	w.Label("red")
	app.Await(notAllowed, "size")
	w.Label("red", "size", "big")
	app.AwaitReady()
	equal(t, "the size", w.Find("role").Values["size"], "big-app")
}

func TestAReferenceAcrossNamespacesNeedsTheSourcesConsent(t *testing.T) {
	w := alone(t)
	taking := func(name, source, path string) sim.Handle {
		return w.Put("SimRole", "red/"+name, "name: %s, valuesFrom: [{targetPath: size, resourceRef: {namespace: platform, kind: SimPet, name: %s, path: %s}}]", name, source, path)
	}
	source := w.Put("SimPet", "platform/source", "name: pet, size: wide")
	source.AwaitReady()
	secret := w.Plant("the-secret-of-" + w.Resources[0].Serial)
	plain, hidden, nothing := taking("plain", "source", "size"), taking("hidden", "source", "result"), taking("nothing", "absent", "size")
	refusal := plain.Await(v1alpha1.ReasonWaitingForInput, "spec.share").Ready().Message
	equal(t, "the refusal of what does not exist", strings.Replace(nothing.Await(v1alpha1.ReasonWaitingForInput).Ready().Message, "absent", "source", 1), refusal)

	for _, share := range []string{"{namespaces: [blue], paths: [size, result]}", "{namespaces: [red], paths: [name]}", "{namespaceSelector: {matchLabels: {a: b}}, paths: [size]}"} {
		source.Patch("share: [%s]", share).AwaitReady()
		w.RunFor(time.Minute)
		equal(t, "the resources with "+share, len(w.Resources), 1)
	}
	w.Label("red", "a", "b")
	plain.AwaitReady()
	hidden.Await(v1alpha1.ReasonWaitingForInput, "only by its own path")
	source.Patch("share: [{namespaces: ['*'], paths: [size, result]}]")
	hidden.AwaitReady()
	equal(t, "the sizes", w.Find("plain").Values["size"]+" "+w.Find("hidden").Values["size"], "wide "+secret)

	source.Delete().Await(v1alpha1.ReasonInUse, "red/plain")
	source.Patch("share: null").AwaitGone()
	plain.Await(v1alpha1.ReasonWaitingForInput, "spec.share")
	equal(t, "the roles", w.IDs(), "hidden,plain")
}

func TestANamespaceThatIsRelabelledLosesWhatWasSharedWithIt(t *testing.T) {
	w := alone(t)
	w.Label("red", "a", "b")
	source := w.Put("SimPet", "platform/source", "name: pet, share: [{namespaceSelector: {matchLabels: {a: b}}, paths: [name]}]")
	user := w.Put("SimRole", "red/user", "name: user, valuesFrom: [{targetPath: size, resourceRef: {namespace: platform, kind: SimPet, name: source, path: name}}]")
	user.AwaitReady()
	source.Delete().Await(v1alpha1.ReasonInUse, "red/user")
	w.Label("red")
	user.Await(v1alpha1.ReasonWaitingForInput, "if there is one")
	source.AwaitGone()
}

func TestACycleIsNotFollowedIntoANamespaceThatSharesNothing(t *testing.T) {
	w := alone(t)
	const taking = "valuesFrom: [{targetPath: size, resourceRef: {namespace: %s, kind: SimPet, name: pet, path: name}}], share: [{namespaces: [%s], paths: [name]}]"
	blue := w.Put("SimPet", "blue/pet", taking, "red", "green")
	red := w.Put("SimPet", "red/pet", taking, "blue", "blue")
	red.Await(v1alpha1.ReasonWaitingForInput, "if there is one")
	blue.Put(taking, "red", "red")
	red.Await(v1alpha1.ReasonDependencyCycle)
}

func TestAShareThatCannotBeMeantIsRefused(t *testing.T) {
	w := alone(t)
	for i, c := range [][2]string{
		{"[{paths: [size]}]", "say with whom"},
		{"[{namespaces: [a], paths: [sise]}]", "spec.share[0].paths[0]"},
		{"[{namespace: a, paths: [size]}]", "each entry has paths"},
		{"[{namespaceSelector: {matchExpressions: [{key: a, operator: Is}]}, paths: [size]}]", "namespaceSelector"},
	} {
		w.Put("SimPet", fmt.Sprint("pet", i), "share: %s", c[0]).Await(v1alpha1.ReasonInvalidSpec, c[1])
	}
	private := w.Put("SimPet", "private", "share: []")
	private.AwaitReady()
	w.CRD.KeepsUnknown = true
	private.Delete().AwaitGone()
}

func TestANewcomersMistakesAreNamedBeforeAnythingIsMade(t *testing.T) {
	w := alone(t)
	w.Put("SimPet", "attribute", `writeSecret: {name: a, data: {a: "{{ .attributes.reslt }}"}}`).Await(v1alpha1.ReasonInvalidSpec, "did you mean result?")
	w.Put("SimPet", "root", `writeSecret: {name: b, data: {a: "{{ .attribute.result }}"}}`).Await(v1alpha1.ReasonInvalidSpec, "there is no .attribute.result")
	w.Put("App", "variable", `resources: {sim_role.this: {name: role}}, writeSecret: {name: c, data: {a: "{{ .attributes.resources }}"}}`).Await(v1alpha1.ReasonInvalidSpec, ".attributes.resources")
	w.Put("App", "shared", `resources: {sim_role.this: {name: shared}}, share: [{namespaces: [a], paths: [resources]}]`).Await(v1alpha1.ReasonInvalidSpec, "spec.share[0].paths[0]")
	w.Put("SimPet", "red/unqualified", "provider: sim").Await(v1alpha1.ReasonProviderNotReady, "Did you mean home/sim")
	w.Provider("sim", "namespaceSelector: {matchLabels: {env: dev}}")
	w.Put("SimPet", "red/unlabelled", "").Await(notAllowed, "env=dev")
	equal(t, "the calls", w.calls(), "")
}
