package inputs

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/test/harness"
)

func TestASourceThatCannotBeUsedSaysWhy(t *testing.T) {
	const waits, invalid = v1alpha1.ReasonWaitingForInput, v1alpha1.ReasonInvalidSpec
	for source, want := range map[string]struct{ reason, cause string }{
		"secretKeyRef: {name: foreign, key: key}":           {waits, "Secret shop/foreign, which does not exist"},
		"configMapKeyRef: {name: absent, key: key}":         {waits, "ConfigMap shop/absent, which does not exist"},
		"secretKeyRef: {name: db, key: pasword}":            {waits, `the key "pasword" in Secret shop/db (did you mean password?)`},
		"secretKeyRef: {name: db, key: binary}":             {invalid, "not UTF-8"},
		"secretKeyRef: {name: record, key: envelope}":       {invalid, "LOTA's own"},
		"resourceRef: {kind: RandomPet, name: a, path: id}": {waits, "does not exist in the group random.lota-operator.io"},
	} {
		t.Run(source, func(t *testing.T) {
			_, err := newResolver().Resolve(t.Context(), withSpec(t, "valuesFrom: [{targetPath: name, "+source+"}]"), thing(t))
			wantProblem(t, err, want.reason, want.cause)
		})
	}
}

func TestAReferenceReadsTheRecordOfAReadyObject(t *testing.T) {
	r := newResolver()
	var err error
	if r.Installer, err = install.New(install.Options{DataDir: t.TempDir(), Binary: harness.Tool("terraform"), Mirror: harness.Mirror()}); err != nil {
		t.Fatal(err)
	}
	key := object.RefKey(namespace, v1alpha1.ObjectRef{Kind: "RandomPassword", Name: "p"})
	source := &object.Object{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}}
	r.Objects = objects{key: source}
	taking := func(path string) string {
		return "valuesFrom: [{targetPath: name, resourceRef: {kind: RandomPassword, name: p, path: '" + path + "'}}]"
	}
	fails := func(fields, reason, cause string) {
		t.Helper()
		fresh := *r // a resolver reads each record once
		fresh.records = nil
		_, err := fresh.Resolve(t.Context(), withSpec(t, fields), thing(t))
		wantProblem(t, err, reason, cause)
	}
	fails(taking("result"), v1alpha1.ReasonWaitingForInput, "to be Ready")
	fails("name: a, dependsOn: [{kind: RandomPassword, name: p}]", v1alpha1.ReasonWaitingForInput, "to be Ready")
	source.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}}
	fails(taking("result"), v1alpha1.ReasonWaitingForInput, "to have a resource")

	made := ledger.Instances{ledger.Current: {Attributes: []byte(`{"result": "` + canary + `", "length": 9, "keepers": {"fed": "from a Secret", "plain": "text"}}`)}}
	record := state.NewRecord(key, object.ProviderKey(namespace, "random"), tfschema.TypeName{Mode: tfschema.Managed, Name: "random_password"}, ledger.Open(ledger.Facts{}, made, nil))
	record.Source, record.Version, record.SecretPaths = "registry.opentofu.org/hashicorp/random", harness.ProviderVersions["random"], []string{"keepers.fed"}
	if err := r.Records.(*state.Records).Save(t.Context(), record); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"result": canary + " [name]", "keepers.fed": "from a Secret [name]", "keepers.plain": "text []", ".status.attributes.length": "9 []",
	} {
		in := resolve(t, r, taking(path))
		if got := fmt.Sprint(in.Config.GetAttr("name").AsString(), " ", in.SecretPaths); got != want {
			t.Errorf("%s gives the value and secret paths %q, want %q", path, got, want)
		}
	}
	if !r.Redactor.Echoes(canary) {
		t.Error("the redactor was not told of the password")
	}
	fails(taking("reslt"), v1alpha1.ReasonInvalidSpec, "did you mean result?")
	fails(taking("override_special"), v1alpha1.ReasonWaitingForInput, "to have a value at override_special")
	source.DeletionTimestamp = new(metav1.Now())
	fails(taking("result"), v1alpha1.ReasonWaitingForInput, "is being deleted")
}
