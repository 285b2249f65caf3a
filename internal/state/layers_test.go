package state_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/store"
	"github.com/lota-operator/lota/internal/store/bucket"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
	"github.com/lota-operator/lota/test/lab"
)

// withStore returns the rig's records with a store, which the first cluster that asks owns.
func (r rig) withStore(folder, keyFile, cluster string) *state.Records {
	files, err := bucket.Open("file://" + folder)
	keys, unreadable := store.ReadKeys(keyFile)
	r.must(errors.Join(err, unreadable))
	outside := store.New(store.Options{Bucket: files, Keys: keys, Cluster: cluster, Now: time.Now})
	owner, err := outside.TakeOver(r.Context(), store.Owner{})
	r.must(err)
	outside.NoteCaughtUp(owner)
	return r.records.WithStore(outside)
}

func TestARecordInLayersReadsAsItWasSavedAndKeepsItsClaims(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(1, 1))
	folder, keyFile := t.TempDir(), lab.NewKey(t)
	r.records = r.withStore(folder, keyFile, "first")
	record := state.NewRecord(key, object.ModuleKey("team", "app"), tfschema.TypeName{Mode: tfschema.Module, Name: "App"}, ledger.New("uid", "lineage", []byte("key"), ledger.Requests{}, ledger.Unused))
	record.Module.Providers = []state.Binding{{Name: "random", Source: "registry.terraform.io/hashicorp/random", Provider: object.ProviderKey("team", "random")}}
	mostLayers := 0
	for round := range 60 {
		instances := ledger.Instances{}
		maps.Copy(instances, record.Instances())
		for n := range 10 {
			made := instance(fmt.Sprint(round, "-", n), 0)
			made.Of = tfstate.Block{TypeName: tfschema.TypeName{Mode: tfschema.Managed, Name: "random_pet"}, Label: fmt.Sprint("p", random.IntN(150)), Provider: record.Module.Providers[0].Source}
			if instances[made.Of.AddressOf(made)] = made; n == 0 {
				delete(instances, made.Of.AddressOf(made))
			}
		}
		record.Note(ledger.Progressed{Progress: ledger.Progress{State: instances}})
		if round == 40 { // as after a write whose answer was lost
			r.edit(func(head *corev1.Secret) { head.Labels["touched"] = "" })
		}
		r.must(r.records.CommitProgress(t.Context(), record, func(err error) { t.Fatal(err) }))
		mostLayers = max(mostLayers, len(record.Layers))
		if !maps.EqualFunc(r.load().Instances(), instances, (*tfstate.Instance).Equal) {
			t.Fatalf("after %d saves it reads as another state", round+1)
		}
		list, err := r.secrets.List(t.Context(), metav1.ListOptions{})
		r.must(err)
		tags := sets.New[string]()
		for i := range list.Items {
			if owner, has := state.TaggedObject(&list.Items[i]); has && owner == key {
				tags.Insert(state.TagsOf(&list.Items[i])...)
			}
		}
		if slices.ContainsFunc(record.Holdings(), func(h state.Holding) bool { return !tags.Has(h.ClaimTag()) }) {
			t.Fatalf("after %d saves a resource has no claim", round+1)
		}
	}
	// The store has only the changes too, and another cluster puts them together.
	other := newRig(t)
	other.records = other.withStore(folder, keyFile, "second")
	versions, err := other.records.Versions(t.Context(), key)
	r.must(errors.Join(err, other.records.Sync(t.Context(), key)))
	if versions[0].Holds != "the middle of an apply" || !maps.EqualFunc(other.load().Instances(), record.Instances(), (*tfstate.Instance).Equal) {
		t.Errorf("the newest version has %s, or another state", versions[0].Holds)
	}
	loaded := r.load()
	r.must(r.records.Save(t.Context(), loaded))
	if mostLayers < 5 || r.count() != 1 || !maps.EqualFunc(r.load().Instances(), record.Instances(), (*tfstate.Instance).Equal) {
		t.Errorf("it had %d layers, and the next save has left %d Secrets, or another state", mostLayers, r.count())
	}
}
