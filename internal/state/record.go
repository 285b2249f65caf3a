// Package state keeps each object's state record in Secrets of the operator's
// namespace, and in step with the store if there is one. docs/reference/formats.md describes the format.
package state

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Format is the version of the envelope that this build writes. migrate.go reads the earlier ones.
const Format = 3

// Record is all that LOTA remembers of one object. A copy of it can be changed without changing the original.
type Record struct {
	Envelope
	ledger.Ledger
	// Extras are only for a module. They are stored with the state, and are never changed in place.
	Extras tfstate.Extras

	// stored is nil until the record has been loaded or saved.
	stored *snapshot
	// sent is what the store has taken, while the Secret has yet to.
	sent *snapshot
	// sealed is the state that Chunks and Layers hold, if this process has written those.
	sealed ledger.Instances
}

// Envelope is what LOTA keeps beside the ledger. Its JSON, with that of the ledger's facts, is a released format.
type Envelope struct {
	Object object.Key `json:"object"`
	// SecretUID is that of the record's own Secret, from the second write on.
	SecretUID types.UID `json:"secretUID,omitempty"`
	// Serial counts the states that have been saved.
	Serial  uint64  `json:"serial"`
	InStore InStore `json:"inStore,omitzero"`

	// Provider is the LotaProvider or the LotaModule; Source and Version are of the provider that wrote the state.
	Provider object.Key    `json:"provider"`
	Source   string        `json:"source"`
	Version  string        `json:"version"`
	Mode     tfschema.Mode `json:"mode"`
	Type     string        `json:"type"`
	Module   Module        `json:"module,omitzero"`

	// SecretPaths have at some time been fed from a secret, and EchoPaths have
	// echoed one. SensitivePaths are the spec's. None has indexes.
	SecretPaths    []string `json:"secretPaths,omitempty"`
	EchoPaths      []string `json:"echoPaths,omitempty"`
	SensitivePaths []string `json:"sensitivePaths,omitempty"`
	// SecretParts are secrets that a template built into an argument.
	SecretParts []string `json:"secretParts,omitempty"`

	// PlainItems are the values in a list that are known to be no secrets, though one beside them is. See redact.Mask.
	PlainItems []string `json:"plainItems,omitempty"`

	// MadeFrom tells what the next change comes from, and History is status.history.
	MadeFrom status.Origins          `json:"madeFrom,omitzero"`
	History  []v1alpha1.HistoryEntry `json:"history,omitempty"`

	References []object.Key `json:"references,omitempty"`
	// Output is the name of the Secret that writeSecret last wrote.
	Output string `json:"output,omitempty"`

	// Chunks names the Secrets that hold a state too large for this one, in order.
	Chunks []string `json:"chunks,omitempty"`
	// Layers is set while a large apply runs. It has the ends of the names of the Secrets with changes to that state, in order.
	Layers []string `json:"layers,omitempty"`
}

// storedEnvelope is the JSON under a record's envelope key.
type storedEnvelope struct {
	Format int `json:"format"`
	Envelope
	ledger.Facts
}

// EnvelopeJSON returns all of the record but its state, as it is stored.
func (r *Record) EnvelopeJSON() []byte {
	data, _ := json.Marshal(r.envelope()) // none of its fields can fail
	return data
}

func (r *Record) envelope() storedEnvelope {
	return storedEnvelope{Format: Format, Envelope: r.Envelope, Facts: r.Facts()}
}

// snapshot is a record as the API server last had it.
type snapshot struct {
	meta     metav1.ObjectMeta
	own      storedEnvelope
	envelope []byte
	ledger   ledger.Ledger
	extras   tfstate.Extras
	// data is the Secret's, and overwritten says that another program has written that.
	data        map[string][]byte
	overwritten bool
}

func (s *snapshot) hasStateOf(r *Record) bool {
	return sameInstances(r.Ledger, s.ledger) && sameExtras(r.Extras, s.extras)
}

// NewRecord returns a record with no state, not yet stored.
func NewRecord(key, provider object.Key, t tfschema.TypeName, blank ledger.Ledger) *Record {
	return &Record{
		Envelope: Envelope{Object: key, Provider: provider, Mode: t.Mode, Type: t.Name},
		Ledger:   blank,
	}
}

// Note tells the record's ledger of an event.
func (r *Record) Note(e ledger.Event) { r.Ledger = r.After(e) }

// With returns the record as it is after some events.
func (r Record) With(events ...ledger.Event) Record {
	for _, e := range events {
		r.Note(e)
	}
	return r
}

// TypeName returns the resource's Terraform type.
func (e *Envelope) TypeName() tfschema.TypeName { return tfschema.TypeName{Mode: e.Mode, Name: e.Type} }

// Stored reports whether the record exists on the API server.
func (r *Record) Stored() bool { return r.stored != nil }

// HasNewState reports whether State is not the one that is stored.
func (r *Record) HasNewState() bool {
	return r.stored == nil || !r.stored.ledger.State().Equal(r.State())
}

// NewHoldings returns those that are not stored.
func (r *Record) NewHoldings() []Holding {
	if r.stored == nil {
		return r.Holdings()
	}
	return r.holdingsIn(changedSince(r.stored.ledger.Instances(), r.Instances()))
}

// IsRestored reports whether the record is in another Secret than it was written to, or has been put back into that by another program.
func (r *Record) IsRestored() bool {
	return r.stored != nil && r.SecretUID != "" && (r.SecretUID != r.stored.meta.UID || r.stored.overwritten)
}

// NoteIfRestored tells the ledger of that, once.
func (r *Record) NoteIfRestored(e ledger.Restored) {
	if restore := r.Facts().Restore; r.IsRestored() {
		r.SecretUID = ""
		r.Note(e)
	} else if restore != nil && restore.Unseen {
		e.Now = restore.At
		r.Note(e)
	}
}

// ResourceVersion returns the version of the record's Secret, or "".
func (r *Record) ResourceVersion() string {
	if r.stored == nil {
		return ""
	}
	return r.stored.meta.ResourceVersion
}

// Mask covers all in a block's values that the record knows must not be shown.
func (e *Envelope) Mask(block *tfschema.Block) redact.Mask {
	return redact.Mask{Block: block, Paths: parsePaths(e.SecretPaths, e.SensitivePaths, e.EchoPaths), PlainItems: e.PlainItems}
}

// OriginMask is Mask without the paths that only echo a secret.
func (e *Envelope) OriginMask(block *tfschema.Block) redact.Mask {
	return redact.Mask{Block: block, Paths: parsePaths(e.SecretPaths, e.SensitivePaths), PlainItems: e.PlainItems}
}

// CopiedFrom returns the first write of a move: the record with all that old has, but for where it is stored.
func (r Record) CopiedFrom(old Record, e ledger.Copied) Record {
	own := r.Envelope
	r.Envelope, r.Extras = old.Envelope, old.Extras
	r.Object, r.SecretUID, r.Serial, r.InStore, r.Chunks, r.Layers = own.Object, own.SecretUID, own.Serial, own.InStore, own.Chunks, own.Layers
	return r.With(e)
}

// EmptiedBy is With for an event that may leave the record with nothing. What it knew of the resource then goes too.
func (r Record) EmptiedBy(e ledger.Event) Record {
	if r.Note(e); !r.Occupied() {
		r.Envelope = Envelope{Object: r.Object, SecretUID: r.SecretUID, Serial: r.Serial, InStore: r.InStore, Provider: r.Provider, Mode: r.Mode, Type: r.Type, Chunks: r.Chunks, Layers: r.Layers}
		r.Extras = tfstate.Extras{}
	}
	return r
}

// SecretInputs returns the paths of a module's inputs that are secret.
func (e *Envelope) SecretInputs() []document.Path { return parsePaths(e.Module.SecretInputs) }

func parsePaths(lists ...[]string) []document.Path {
	var paths []document.Path
	for _, text := range slices.Concat(lists...) {
		// A path that cannot be read is empty, which hides everything.
		path, _ := document.ParsePath(text)
		paths = append(paths, path)
	}
	return paths
}
