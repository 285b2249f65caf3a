package state_test

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
	"github.com/lota-operator/lota/test/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }

type rig struct {
	*testing.T
	records *state.Records
	secrets corev1client.SecretInterface
}

func newRig(t *testing.T) rig {
	core := corev1client.NewForConfigOrDie(lab.Shared(t).Cluster.Config)
	namespace, err := core.Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "state-"}}, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return rig{t, state.NewRecords(core.Secrets(namespace.Name), namespace.Name), core.Secrets(namespace.Name)}
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

var key = object.Key{Group: "random.lota-operator.io", Kind: "RandomPet", Namespace: "team", Name: "pet"}

func instance(id string, padding int) *tfstate.Instance {
	private := make([]byte, padding)
	_, _ = rand.Read(private)
	return &tfstate.Instance{Attributes: fmt.Appendf(nil, `{"id":%q}`, id), Private: private}
}

// begun returns a stored record with an open intent.
func (r rig) begun() *state.Record {
	record := state.NewRecord(key, object.ProviderKey("team", "random"), tfschema.TypeName{Mode: tfschema.Managed, Name: "random_pet"}, ledger.New("uid", "lineage", []byte("key"), ledger.Requests{}, ledger.Unused))
	record.Source = "registry.terraform.io/hashicorp/random"
	begin(record)
	r.must(r.records.Save(r.Context(), record))
	return record
}

func begin(record *state.Record) {
	record.Note(ledger.Progressed{Progress: ledger.Progress{InFlight: []string{ledger.Current.Resource}}, IntentID: rand.Text()})
}

// end ends a create, which has made the instance or, with nil, nothing.
func end(record *state.Record, made *tfstate.Instance) {
	record.Note(ledger.Progressed{Progress: ledger.Progress{State: ledger.Instances{ledger.Current: made}}})
}

func (r rig) load() *state.Record {
	r.Helper()
	record, err := r.records.Load(r.Context(), key)
	r.must(err)
	return record
}

func (r rig) count() int {
	list, err := r.secrets.List(r.Context(), metav1.ListOptions{})
	r.must(err)
	return len(list.Items)
}

func (r rig) edit(change func(*corev1.Secret)) {
	secret, err := r.secrets.Get(r.Context(), state.SecretName(key), metav1.GetOptions{})
	r.must(err)
	change(secret)
	_, err = r.secrets.Update(r.Context(), secret, metav1.UpdateOptions{})
	r.must(err)
}

func TestAStaleWriterLosesAndAnUnchangedRecordIsNotWritten(t *testing.T) {
	r := newRig(t)
	first := r.begun()
	r.must(r.records.Save(t.Context(), first)) // which notes the UID of its Secret
	second := r.load()
	version := second.ResourceVersion()
	if r.must(r.records.Save(t.Context(), second)); r.load().ResourceVersion() != version {
		t.Error("an unchanged record was written")
	}
	end(first, instance("first", 0))
	end(second, instance("second", 0))
	r.must(r.records.Save(t.Context(), first))
	if err := r.records.Save(t.Context(), second); !errors.Is(err, state.ErrChanged) || r.load().State().ID() != "first" {
		t.Errorf("the stale write gave %v, and the state is %q", err, r.load().State().ID())
	}
	if err := r.records.Delete(t.Context(), key, version, true); !errors.Is(err, state.ErrChanged) || r.load() == nil {
		t.Errorf("the stale delete gave %v", err)
	}
}

func TestAResultIsKeptUnlessAnotherWriterHasMovedOn(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(rig, *state.Record)
		want      string
	}{
		"a plan was published": {func(r rig, other *state.Record) {
			other.Note(ledger.Held{Digest: "x"})
			r.must(r.records.Save(r.Context(), other))
		}, "ours"},
		"it was labelled": {func(r rig, _ *state.Record) { r.edit(func(s *corev1.Secret) { s.Labels["backup"] = "yes" }) }, "ours"},
		"it was deleted":  {func(r rig, _ *state.Record) { r.must(r.records.Delete(r.Context(), key, "", true)) }, "ours"},
		"another create began": {func(r rig, other *state.Record) {
			begin(other)
			r.must(r.records.Save(r.Context(), other))
		}, ""},
		"another result came": {func(r rig, other *state.Record) {
			end(other, instance("theirs", 0))
			r.must(r.records.Save(r.Context(), other))
		}, "theirs"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			ours := r.begun()
			c.meanwhile(r, r.load())
			end(ours, instance("ours", 0))
			err := r.records.Commit(t.Context(), ours, func(err error) { t.Error("retried:", err) })
			if got := r.load().State().ID(); got != c.want || errors.Is(err, state.ErrChanged) != (c.want != "ours") {
				t.Errorf("the state is %q, want %q; the error is %v", got, c.want, err)
			}
		})
	}
}

func TestChunksComeAndGoWithTheSizeOfTheState(t *testing.T) {
	r := newRig(t)
	record := r.begun()
	for _, c := range []struct{ padding, secrets int }{{2 << 20, 4}, {1 << 20, 3}, {0, 1}, {1 << 20, 3}} {
		end(record, instance("pet", c.padding))
		r.must(r.records.Save(t.Context(), record))
		record.Output += "x" // a write of the envelope alone must keep the chunks
		r.must(r.records.Save(t.Context(), record))
		if !r.load().State().Equal(record.State()) || r.count() != c.secrets {
			t.Fatalf("%d bytes are in %d Secrets, want %d, whole", c.padding, r.count(), c.secrets)
		}
	}
	r.must(r.secrets.Delete(t.Context(), record.Chunks[1], metav1.DeleteOptions{}))
	if _, err := r.records.Load(t.Context(), key); !errors.Is(err, state.ErrDamaged) {
		t.Errorf("a missing chunk gave %v", err)
	}
	if r.must(r.records.Delete(t.Context(), key, record.ResourceVersion(), true)); r.count() != 0 {
		t.Errorf("%d Secrets are left", r.count())
	}
}

func TestARecordThatCannotBeReadIsNeverTakenForNone(t *testing.T) {
	for want, change := range map[error]func(*corev1.Secret){
		state.ErrTooNew:  func(s *corev1.Secret) { s.Data["envelope"] = []byte(`{"format": 4, "object": 7}`) },
		state.ErrDamaged: func(s *corev1.Secret) { s.Data["tfstate"] = s.Data["tfstate"][:30] },
	} {
		r := newRig(t)
		r.begun()
		r.edit(change)
		if _, err := r.records.Load(t.Context(), key); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestOnlyAnOccupiedRecordIsFoundByWhatItUses(t *testing.T) {
	r := newRig(t)
	record := r.begun()
	for _, want := range [][]object.Key{{key}, nil} {
		users, err := r.records.Tagged(t.Context(), state.UsesTag(record.Provider))
		if r.must(err); !slices.Equal(users, want) {
			t.Errorf("the users are %v, want %v", users, want)
		}
		end(record, nil)
		r.must(r.records.Save(t.Context(), record))
	}
}

func TestAnOldCopyIsStoredBesideItsSuccessor(t *testing.T) {
	r := newRig(t)
	record, old := r.begun(), ledger.Address{Resource: ledger.Current.Resource, OldCopy: "0a1b2c3d"}
	record.Note(ledger.Progressed{
		Plan:     ledger.Plan{Changes: []ledger.Change{{Address: ledger.Current, Action: runner.Replace, KeepsOld: true}}},
		Progress: ledger.Progress{State: ledger.Instances{old: instance("old", 0), ledger.Current: instance("new", 0)}, Done: map[ledger.Address]runner.Action{ledger.Current: runner.Replace}},
	})
	r.must(r.records.Save(t.Context(), record))
	if record = r.load(); !slices.Equal(record.OldCopies(), []ledger.Address{old}) || record.Instance(old).ID() != "old" || record.State().ID() != "new" {
		t.Errorf("the instances are %v", record.Instances())
	}
}

// migrated has, for each file in testdata, how its envelope differs once it is opened.
var migrated = map[string][]string{
	"format-1.yaml": {"endpoint: <nil> → unknown", "format: 1 → 3", "server: <nil> → unknown"},
	"format-1-every-field.yaml": {
		"endpoint: <nil> → unknown", "format: 1 → 3",
		"importClaim: " + claim + " → <nil>", "importClaims.this: <nil> → " + claim,
		"intent.addresses: <nil> → [this]", "intent.destroysFirst: <nil> → true", "mayLackResources: <nil> → true",
		"seenAt: 22222222222222222222222222222222 → <nil>", "server: <nil> → unknown",
	},
	"format-2-module.yaml":   {"format: 2 → 3"},
	"format-2-old-copy.yaml": {"format: 2 → 3"},
}

const claim = "tag.lota-operator.io/holds-0123456789abcdef0123456789abcdef01234567"

// Each file in testdata is a record that a release wrote. They are never changed or removed.
func TestTheRecordsOfEveryReleaseOpenWhole(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.yaml")
	if len(files) == 0 {
		t.Fatal("there are no records")
	}
	for _, file := range files {
		r := newRig(t)
		text, err := os.ReadFile(file)
		r.must(err)
		var head *corev1.Secret
		var packed []byte
		for manifest := range bytes.SplitSeq(text, []byte("\n---\n")) {
			secret := &corev1.Secret{}
			r.must(yaml.UnmarshalStrict(manifest, secret))
			_, err = r.secrets.Create(t.Context(), secret, metav1.CreateOptions{})
			if r.must(err); head == nil {
				head = secret
			}
			packed = append(packed, slices.Concat(secret.Data["tfstate"], secret.Data["chunk"])...)
		}

		owner, _ := state.ObjectOf(head)
		record, err := r.records.Load(t.Context(), owner)
		if r.must(err); record == nil || record.State() == nil {
			t.Fatalf("%s opens as %+v", file, record)
		}
		stored, _ := document.Parse(head.Data["envelope"])
		opened, _ := document.Parse(record.EnvelopeJSON())
		var differences []string
		for _, d := range document.Diff(stored.(document.Object), opened.(document.Object)) {
			differences = append(differences, fmt.Sprint(d.Path, ": ", d.Before, " → ", d.After))
		}
		if want := migrated[filepath.Base(file)]; !slices.Equal(differences, want) {
			t.Errorf("%s: the envelope opens with the differences\n%q, want\n%q", file, differences, want)
		}
		r.must(r.records.Save(t.Context(), record))
		if again, err := r.records.Load(t.Context(), owner); err != nil || !bytes.Equal(again.EnvelopeJSON(), record.EnvelopeJSON()) || !again.State().Equal(record.State()) {
			t.Errorf("%s: once it is saved, it opens as %+v, %v", file, again, err)
		}
		reader, err := gzip.NewReader(bytes.NewReader(packed))
		r.must(err)
		plain, err := io.ReadAll(reader)
		if r.must(err); bytes.Count(plain, []byte(`"schema_version"`)) != len(record.Holdings()) {
			t.Errorf("%s: the state\n%s\nopens with %d resources", file, plain, len(record.Holdings()))
		}
		for _, h := range record.Holdings() {
			instance := *h.Instance
			if instance.Deposed = h.At.OldCopy; instance.ID() == "" || !bytes.Contains(plain, document.Marshal(instance)) {
				t.Errorf("%s: the state\n%s\nopens as\n%s", file, plain, document.Marshal(instance))
			}
		}
	}
}
