package inputs

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/kubernetes/typed/core/v1/fake"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"

	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
)

const (
	namespace = "shop"
	canary    = "c4n4ry/pw"
)

func thing(t *testing.T) *tfschema.Resource {
	t.Helper()
	var schema tfjson.Schema
	if err := json.Unmarshal([]byte(`{"block": {"attributes": {
		"name": {"type": "string", "required": true}, "url": {"type": "string", "optional": true},
		"port": {"type": "number", "optional": true}, "arn": {"type": "string", "computed": true},
		"password": {"type": "string", "optional": true, "sensitive": true},
		"once": {"type": "string", "optional": true, "write_only": true},
		"tags": {"type": ["map", "string"], "optional": true}
	}, "block_types": {"rule": {"nesting_mode": "set", "block": {"attributes": {"port": {"type": "number", "optional": true}}}}}}}`), &schema); err != nil {
		t.Fatal(err)
	}
	return tfschema.NewResource(tfschema.TypeName{Mode: tfschema.Managed, Name: "test_thing"}, &schema)
}

type objects map[object.Key]*object.Object

func (o objects) Get(_ context.Context, key object.Key) (*object.Object, error) { return o[key], nil }

// newResolver reads from client-go's fake: sources are only fetched by name, so a server would add nothing.
func newResolver() *Resolver {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }
	record := &corev1.Secret{ObjectMeta: named("record"), Data: map[string][]byte{"envelope": []byte("{}")}}
	record.Labels = map[string]string{state.LabelRole: "record"}
	stored := clienttesting.NewObjectTracker(scheme.Scheme, scheme.Codecs.UniversalDecoder())
	for _, o := range []runtime.Object{record,
		&corev1.Secret{ObjectMeta: named("db"), Data: map[string][]byte{"password": []byte(canary), "binary": {0xff}, "id": []byte("i-1\r\n")}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "other", Name: "foreign"}, Data: map[string][]byte{"key": []byte("x")}},
		&corev1.ConfigMap{ObjectMeta: named("db"), Data: map[string]string{"port": "5432\n"}, BinaryData: map[string][]byte{"host": []byte("pg")}},
	} {
		utilruntime.Must(stored.Add(o))
	}
	core := &fake.FakeCoreV1{Fake: &clienttesting.Fake{}}
	core.AddReactor("*", "*", clienttesting.ObjectReaction(stored))
	noKinds := func() []schema.GroupKind { return nil }
	return &Resolver{Kinds: noKinds, Core: kinds.Core{Client: core}, Objects: objects{}, Records: state.NewRecords(core.Secrets("lota-system"), "lota-system"), Redactor: &redact.Redactor{}}
}

// withSpec returns an object whose spec has these fields, in YAML's flow style.
func withSpec(t *testing.T, fields string) *object.Object {
	t.Helper()
	var u unstructured.Unstructured
	if err := yaml.Unmarshal([]byte("{kind: TestThing, metadata: {namespace: "+namespace+"}, spec: {"+fields+"}}"), &u); err != nil {
		t.Fatal(err)
	}
	o, err := object.From(&u)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func wantProblem(t *testing.T, err error, reason string, phrases ...string) {
	t.Helper()
	var p *problem.Problem
	if !errors.As(err, &p) || p.Reason != reason {
		t.Fatalf("got %#v, want a problem with the reason %s", err, reason)
	}
	for _, phrase := range phrases {
		if !strings.Contains(p.Cause, phrase) {
			t.Errorf("%.300q lacks %q", p.Cause, phrase)
		}
	}
	if strings.Contains(p.Cause, canary) {
		t.Errorf("%q shows the secret", p.Cause)
	}
}
