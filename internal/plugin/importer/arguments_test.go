package importer

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/tfmodule"
)

func TestASpecHoldsWhatWasSetAndAWarningNamesTheRest(t *testing.T) {
	plans := behaviour{defaults: document.Object{"size": "5"}}
	for name, c := range map[string]struct {
		behaviour
		attributes, spec, warned string
	}{
		"without a plan, what may differ from a default stays": {
			behaviour{}, `name: "${x}", size: 9007199254740993, note: "", legacy: true, result: r3sult, tags: {}, hosts: [h], rule: [{port: 0, cidr: null}]`,
			`name: "${x}", size: 9007199254740993, note: "", hosts: [h], rule: [{port: 0}]`, "rule",
		},
		"a default goes":                    {plans, `size: 5, note: "", rule: []`, "", ""},
		"a zero against a default stays":    {plans, `size: 0, note: text, rule: []`, "size: 0, note: text", ""},
		"what may be computed is warned of": {plans, `size: 5, name: a, owner: o, region: r, tags_all: {a: b}, rule: []`, "name: a", "owner, region, tags_all"},
		"a name that comes from a prefix":   {plans, `size: 5, name: n-1, name_prefix: n-, rule: []`, "name_prefix: n-", "name"},
		"a secret that may be computed stays": {
			plans, `size: 5, data: {key: ` + canary + `}, rule: []`, "data: {}, valuesFrom: [{targetPath: data.key, secretKeyRef: {name: testthing-a, key: data.key}}]", "",
		},
	} {
		result, err := convertState(t, Options{WithRecords: true}, c.behaviour, thing("name: a", "attributes: {"+c.attributes+"}"))
		if err != nil {
			t.Fatal(name, err)
		}
		wantSpec(t, result.Objects[0], c.spec)
		var named []string
		for _, warning := range result.Warnings {
			named = append(named, warning[strings.LastIndex(warning, ": ")+2:])
		}
		if strings.Join(named, "; ") != c.warned {
			t.Errorf("%s: the warnings are %q", name, result.Warnings)
		}
	}
}

func TestWhatNamesADependencyWasSet(t *testing.T) {
	result := withRecords(t, thing("name: a", "attributes: {name: boss}"), thing("name: b", "attributes: {owner: boss}, dependencies: [test_thing.a]"))
	wantSpec(t, result.Objects[1], "owner: boss, dependsOn: [{kind: TestThing, name: a}]")
}

func TestARegionStaysOnlyIfItVaries(t *testing.T) {
	result := withRecords(t, thing("name: a", "index_key: 0, attributes: {region: here}", "index_key: 1, attributes: {region: there}"))
	wantSpec(t, result.Objects[0], "region: here")
	wantSpec(t, result.Objects[1], "region: there")
}

func TestWhatTheProviderRefusesIsGivenUpOnlyIfThatLosesNothing(t *testing.T) {
	refuse := func(config document.Object) (names []string) {
		if config["size"] != nil {
			names = append(names, "size")
		}
		if strings.Contains(string(document.Marshal(config["rule"])), "cidr") {
			names = append(names, "rule")
		}
		if config["note"] == "needs an owner" && config["owner"] == nil {
			names = append(names, "owner")
		}
		return names
	}
	result, err := convertState(t, Options{WithRecords: true}, behaviour{refuse: refuse},
		thing("name: a", `attributes: {size: 0, note: needs an owner, owner: o, rule: [{cidr: "", port: 0}]}`),
		thing("name: b", `attributes: {size: 7, result: `+canary+`}`))
	if err != nil {
		t.Fatal(err)
	}
	wantSpec(t, result.Objects[0], `note: needs an owner, owner: o, rule: [{port: 0}]`)
	wantSpec(t, result.Objects[1], "size: 7")
	if diff := cmp.Diff([]string{"test_thing.b: size: bad (sensitive)"}, result.Refusals); diff != "" {
		t.Error(diff)
	}
}

func TestAConfigurationTellsWhatWasSetAndTheLifecycle(t *testing.T) {
	root, err := tfmodule.ReadRoot(fstest.MapFS{"main.tf": {Data: []byte(`
		resource "test_thing" "a" {
		  owner = "o"
		  size  = 5
		  note  = "at first"
		  rule { port = 1 }
		  lifecycle {
		    ignore_changes        = [note, tags["a.b"], rule[0].port, result]
		    prevent_destroy       = true
		    create_before_destroy = true
		    replace_triggered_by  = [test_thing.b]
		  }
		}`)}}, ".")
	if err != nil {
		t.Fatal(err)
	}
	const attributes = `attributes: {name: made-up, owner: o, region: r, size: 5, note: drifted, rule: [{port: 1, cidr: default}]}`
	result, err := convertState(t, Options{WithRecords: true, Config: root}, behaviour{}, thing("name: a", attributes), thing("name: b", "attributes: {id: b}"))
	if err != nil {
		t.Fatal(err)
	}
	wantSpec(t, result.Objects[0], "owner: o, size: 5, note: at first, rule: [{port: 1}]")
	if diff := cmp.Diff(v1alpha1.Lifecycle{
		Policy:        v1alpha1.Policy{OnDelete: v1alpha1.OnDeleteBlock, RequireApproval: v1alpha1.ApprovalOnReplace},
		IgnoreChanges: []string{"note", `tags["a.b"]`, "rule"}, CreateBeforeDestroy: true,
	}, result.Objects[0].Spec.Lifecycle); diff != "" {
		t.Error(diff)
	}
	warnings := strings.Join(result.Warnings, "\n")
	for _, want := range []string{"b: it is converted from the state alone", "ignore_changes has result", "no such thing: replace_triggered_by"} {
		if !strings.Contains(warnings, want) || len(result.Warnings) != 3 {
			t.Errorf("%q lacks %q, or has more", warnings, want)
		}
	}
}
