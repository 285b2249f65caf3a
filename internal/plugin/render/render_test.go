package render

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/lota-operator/lota/internal/object"
)

func fromYAML[T any](t *testing.T, text string) (v T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestAPlanIsDrawnAsADiff(t *testing.T) {
	w := fromYAML[Waiting](t, `
object: {kind: PostgresqlDatabase, namespace: shop, name: db}
reason: AwaitingApproval
message: "It would\n\e[2Jgo."
plan:
  id: p1
  action: Replace
  omittedChanges: 2
  changes:
  - {path: encoding, before: UTF8, after: "SQL\e", forcesReplacement: true}
  - {path: id, before: 9007199254740993, after: (known after apply)}
  - {path: password, after: (sensitive)}
  - {path: roles, before: [a-role-with-a-rather-long-name, another-role-with-a-long-name]}`)
	const want = `# PostgresqlDatabase shop/db must be replaced: destroyed, then created again
  ~ encoding = "UTF8" -> "SQL\u001b" # forces replacement
  ~ id       = 9007199254740993 -> (known after apply)
  + password = (sensitive)
  - roles    = [
      "a-role-with-a-rather-long-name",
      "another-role-with-a-long-name"
    ] -> null
    # and 2 more changes, too many for the object's status

Plan p1. AwaitingApproval: It would ^[[2Jgo.
`
	if diff := cmp.Diff(want, Plan(w, false)); diff != "" {
		t.Error(diff)
	}
	for _, painted := range []string{"\x1b[33m~\x1b[0m", "\x1b[32m+\x1b[0m", "\x1b[31m-\x1b[0m", "\x1b[31m # forces replacement"} {
		if !strings.Contains(Plan(w, true), painted) {
			t.Errorf("the coloured plan lacks %q", painted)
		}
	}
}

func TestATreeExpandsEachObjectOnceAndMarksCycles(t *testing.T) {
	var nodes []Node
	for _, edges := range []string{"abc", "bd", "cd", "de", "e", "xy", "yx"} {
		node := Node{Object: object.Key{Kind: "K", Name: edges[:1]}, Provider: "p", Ready: edges < "x", Reason: "R"}
		for _, name := range edges[1:] {
			node.Needs = append(node.Needs, object.Key{Kind: "K", Name: string(name)})
		}
		nodes = append(nodes, node)
	}
	var got strings.Builder
	if err := Tree(&got, nodes, false); err != nil {
		t.Fatal(err)
	}
	const want = `OBJECT                  PROVIDER   READY   REASON
K/a                     p          True    R
├─ K/b                  p          True    R
│  └─ K/d               p          True    R
│     └─ K/e            p          True    R
└─ K/c                  p          True    R
   └─ K/d (see above)   p          True    R
K/x                     p          False   R
└─ K/y                  p          False   R
   └─ K/x (cycle)       p          False   R
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestAnExampleSetsWhatIsRequiredAndTakesSecretsFromASecret(t *testing.T) {
	root := fromYAML[apiextensionsv1.JSONSchemaProps](t, `
description: "A thing.\n\nkind: Other"
properties:
  spec:
    properties:
      provider: {type: string, description: The LotaProvider.}
      name: {type: string, description: "(Required) Its name."}
      size: {type: number, description: "(Optional, Computed) Its size."}
      old: {type: string, description: "(Optional, Deprecated)"}
      token: {type: string, description: "(Optional, Write-only)"}
      rule:
        type: array
        description: (Required)
        items:
          type: object
          properties:
            port: {type: number, description: (Required)}
            note: {type: string, description: (Optional)}
            key: {type: string, description: "(Required, Sensitive)"}`)
	text := Example(schema.GroupVersionKind{Group: "g", Version: "v1", Kind: "Thing"}, &root, "null")
	want := fromYAML[map[string]any](t, `{apiVersion: g/v1, kind: Thing, metadata: {name: example}, spec: {provider: "null",
		name: example, rule: [{port: 1}], valuesFrom: [{targetPath: "rule[0].key", secretKeyRef: {name: example, key: key}}]}}`)
	if diff := cmp.Diff(want, fromYAML[map[string]any](t, text)); diff != "" {
		t.Error(diff)
	}
	if !strings.Contains(text, "  # (Optional, Computed) Its size.\n  # size: 1\n") || !strings.Contains(text, "# - targetPath: token") || strings.Contains(text, " old") {
		t.Errorf("the comments are wrong in:\n%s", text)
	}
}
