package object

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
)

func role(t *testing.T, rest string) (*Object, error) {
	t.Helper()
	var u unstructured.Unstructured
	if err := yaml.Unmarshal([]byte("apiVersion: postgresql.lota-operator.io/v1alpha1\nkind: PostgresqlRole\n"+rest), &u); err != nil {
		t.Fatal(err)
	}
	return From(&u)
}

func mustRole(t *testing.T, rest string) *Object {
	t.Helper()
	o, err := role(t, rest)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestArgumentsAreTheSpecLessTheSharedFields(t *testing.T) {
	o := mustRole(t, `
metadata: {name: app, namespace: shop}
spec:
  provider: pg
  name: app
  connection_limit: 9007199254740993
  roles: []
  valuesFrom: [{name: a, template: b}]
  dependsOn: [{kind: K, name: n1}]
  sensitivePaths: [name]
  writeSecret: {name: out}
  lifecycle: {onDelete: Block, mode: Observe, importID: app}`)
	want := document.Object{"name": "app", "connection_limit": int64(9007199254740993), "roles": document.List{}}
	if diff := cmp.Diff(want, o.Arguments); diff != "" {
		t.Error(diff)
	}
	if o.Spec.Lifecycle.OnDelete != v1alpha1.OnDeleteBlock || !o.Observes() || !o.Imports() {
		t.Errorf("the lifecycle is %+v", o.Spec.Lifecycle)
	}
	if got := o.Key().Kubectl(); got != "-n shop postgresqlrole.postgresql.lota-operator.io app" {
		t.Errorf("kubectl would be given %q", got)
	}
}

func TestASharedFieldOfTheWrongTypeNamesTheObject(t *testing.T) {
	_, err := role(t, "metadata: {name: app, namespace: shop}\nspec: {valuesFrom: text}")
	if err == nil || !strings.Contains(err.Error(), "PostgresqlRole shop/app") {
		t.Errorf("got %v", err)
	}
}

func TestAProviderIsInTheObjectsNamespaceUnlessItNamesOne(t *testing.T) {
	for provider, want := range map[string]Key{"pg": ProviderKey("shop", "pg"), "infra/pg": ProviderKey("infra", "pg")} {
		if got := mustRole(t, "metadata: {namespace: shop}\nspec: {provider: "+provider+"}").Provider(); got != want {
			t.Errorf("%s is %s, want %s", provider, got, want)
		}
	}
}

func TestAReferenceTakesItsGroupFromItsKind(t *testing.T) {
	for _, c := range []struct{ group, kind, want string }{
		{"", "PostgresqlRole", "postgresql"},
		{"", "DataPostgresqlSchemas", "postgresql"},
		{"", "DatadogMonitor", "datadog"},
		{"", "DataDatadogMonitor", "datadog"},
		{"", "Auth0Client", "auth0"},
		{"", "DataHttp", "http"},
		{"google-beta.lota-operator.io", "GoogleProject", "google-beta"},
		{"random.lota-operator.io/v1alpha1", "RandomPet", "random"},
	} {
		if got := RefKey("shop", v1alpha1.ObjectRef{Group: c.group, Kind: c.kind}).Group; got != v1alpha1.GroupOf(c.want) {
			t.Errorf("%+v is in the group %s", c, got)
		}
	}
}

func TestAnObjectIsReadyOnlyForItsPresentGeneration(t *testing.T) {
	for rest, want := range map[string]bool{
		"metadata: {generation: 2}\nstatus: {conditions: [{type: Ready, status: 'True', observedGeneration: 2}]}":  true,
		"metadata: {generation: 3}\nstatus: {conditions: [{type: Ready, status: 'True', observedGeneration: 2}]}":  false,
		"metadata: {generation: 2}\nstatus: {conditions: [{type: Ready, status: 'False', observedGeneration: 2}]}": false,
		"metadata: {generation: 1}": false,
		"metadata: {generation: 2, deletionTimestamp: '2030-01-01T00:00:00Z'}\n" +
			"status: {conditions: [{type: Ready, status: 'True', observedGeneration: 2}]}": false,
	} {
		if got := mustRole(t, rest).IsReady(); got != want {
			t.Errorf("Ready is %v for\n%s", got, rest)
		}
	}
}

func TestAnObjectsPolicyOutranksItsProvidersAndTheDefault(t *testing.T) {
	provider := v1alpha1.Policy{RequireApproval: v1alpha1.ApprovalAlways, OnDelete: v1alpha1.OnDeleteBlock, Interval: "1h"}
	for _, c := range []struct {
		lifecycle string
		defaults  v1alpha1.Policy
		want      Policy
	}{
		{"{}", v1alpha1.Policy{}, Policy{v1alpha1.ApprovalOnReplace, v1alpha1.OnDeleteDestroy, v1alpha1.OnMissingRecreate, DefaultInterval}},
		{"{}", provider, Policy{v1alpha1.ApprovalAlways, v1alpha1.OnDeleteBlock, v1alpha1.OnMissingRecreate, time.Hour}},
		{"{onDelete: Orphan, onMissing: Hold, interval: 1m30s}", provider, Policy{v1alpha1.ApprovalAlways, v1alpha1.OnDeleteOrphan, v1alpha1.OnMissingHold, 90 * time.Second}},
		{"{requireApproval: Never, interval: 0s}", provider, Policy{v1alpha1.ApprovalNever, v1alpha1.OnDeleteBlock, v1alpha1.OnMissingRecreate, MinInterval}},
	} {
		if got := mustRole(t, "spec: {lifecycle: "+c.lifecycle+"}").Policy(c.defaults); got != c.want {
			t.Errorf("%s over %+v is %+v", c.lifecycle, c.defaults, got)
		}
	}
}

func TestReferencesNameEachObjectOnce(t *testing.T) {
	o := mustRole(t, `
metadata: {namespace: shop}
spec:
  valuesFrom:
  - {resourceRef: {kind: RandomPet, name: a, path: id}}
  - {resourceRef: {group: random.lota-operator.io, kind: RandomPet, name: a, path: length}}
  - {secretKeyRef: {name: s, key: k}}
  lifecycle: {importIDFrom: {resourceRef: {kind: RandomPet, name: b, path: id}}}
  dependsOn: [{kind: RandomPet, name: a}, {kind: RandomPet, name: c}]`)
	pet := func(name string) Key { return Key{"random.lota-operator.io", "RandomPet", "shop", name} }
	if diff := cmp.Diff([]Key{pet("a"), pet("b"), pet("c")}, o.References()); diff != "" {
		t.Error(diff)
	}

	var p v1alpha1.LotaProvider
	if err := yaml.UnmarshalStrict([]byte(`
metadata: {namespace: shop}
spec:
  schema: [{name: port, value: 1}, {name: host, valueFrom: {resourceRef: {kind: RandomPet, name: a, path: id}}}]
  env: [{name: X, valueFrom: {resourceRef: {kind: RandomPet, name: b, path: id}}}]`), &p); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]Key{pet("a"), pet("b")}, ProviderReferences(&p)); diff != "" {
		t.Error(diff)
	}
}

func TestACycleIsFoundOnlyThroughItsStart(t *testing.T) {
	for edges, want := range map[string]string{
		"aa": "aa", "ab ba": "aba", "ab ac cd da": "acda", "ab bc cb": "", "ab ac bd cd": "", "ab bc cb ca": "abca",
	} {
		next := func(from Key) (to []Key) {
			for edge := range strings.FieldsSeq(edges) {
				if edge[:1] == from.Name {
					to = append(to, Key{Name: edge[1:]})
				}
			}
			return to
		}
		var got string
		for _, key := range FindCycle(Key{Name: "a"}, next) {
			got += key.Name
		}
		if got != want {
			t.Errorf("the cycle in %q is %q, want %q", edges, got, want)
		}
	}
}
