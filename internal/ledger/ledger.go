// Package ledger is what LOTA knows of one object's resource, how each event changes
// that, and what may happen next. Every safety rule is here, and all of it is pure.
//
// A controller gathers what it has seen, tells the ledger through After, and asks it
// through Next, Decide, Brake and OnDelete. It has no other way to change a fact.
package ledger

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Ledger is a value: After returns a changed copy, and leaves the original as it is.
type Ledger struct {
	facts     Facts
	instances Instances
	// lost says that this is a blank, which stands in for a record that has gone missing.
	lost bool
}

// Facts are what a record keeps for the ledger, beside the instances. Their JSON is a released format.
type Facts struct {
	// Owner and Lineage tell this object, or a restore of it, from a later one of the same name.
	Owner   types.UID `json:"uid,omitempty"`
	Lineage string    `json:"lineage"`
	// DigestKey keys every digest, so that one in a status tells nothing of a secret.
	DigestKey []byte `json:"planKey"`

	// Intent is open from before a create until its result is known.
	Intent *Intent `json:"intent,omitempty"`
	// IDInDoubt says that the resource may have another id than the state has. It
	// holds from before an update, or from a restore, until the resource is seen.
	IDInDoubt bool `json:"unconfirmed,omitempty"`
	// MayLackResources says that a module may have made resources that the state lacks, since its record was lost or restored.
	MayLackResources bool `json:"mayLackResources,omitempty"`
	// Unfinished holds from before the apply of a module until one has done all of its plan, or nothing is left to do.
	Unfinished bool `json:"unfinished,omitempty"`
	// Adopted holds from an import, or from taking over a record, until the first change.
	Adopted bool `json:"adopted,omitempty"`
	// ImportClaim is the tag of the id that the resource was imported by.
	ImportClaim string `json:"importClaim,omitempty"`
	// KnownImport is a digest of the import id that the spec had when the resource last matched, or a change began.
	KnownImport string `json:"knownImport,omitempty"`
	// KnownImports is the same for a module: by address, the digests of the ids in lifecycle.imports that need no following.
	KnownImports map[string]string `json:"knownImports,omitempty"`
	// ArgumentsDigest is of the arguments that the resource last matched.
	ArgumentsDigest string `json:"applied,omitempty"`
	// Sighting is of the current instance.
	Sighting
	// OldCopies has an entry for each deposed instance, by its key.
	OldCopies map[string]OldCopy `json:"oldCopies,omitempty"`
	// MovedOff lists the old copies of other objects that this one's resource has stopped using.
	MovedOff []string `json:"movedOff,omitempty"`
	// Repairs are the latest kinds of drift that were repaired, oldest first.
	Repairs []Repair `json:"repairs,omitempty"`

	// WaitingPlan is the digest of the plan that waits. PlanCounter rises when that
	// plan is applied or withdrawn, which ends its id for good.
	WaitingPlan string `json:"waiting,omitempty"`
	PlanCounter int64  `json:"planCounter,omitempty"`
	// HandledReplace and HandledUntaint are the annotation values that were last acted on.
	HandledReplace string `json:"handledReplace,omitempty"`
	HandledUntaint string `json:"handledUntaint,omitempty"`
	// EarlierReplaces are digests of the values before HandledReplace, oldest first.
	EarlierReplaces []string `json:"earlierReplaces,omitempty"`

	// FinalizerRemovedAt is when someone last removed the object's finalizer, and nothing else.
	FinalizerRemovedAt time.Time `json:"disowned,omitzero"`
	// Retained says that the object has gone, and has left its record to the next of its name, or to an heir.
	Retained bool `json:"retained,omitempty"`
	Move

	// LastLifecycle is set while the object has gone past its finalizer, and its resource has yet to be dealt with.
	LastLifecycle *v1alpha1.Lifecycle `json:"lastLifecycle,omitempty"`
}

// OldCopy is an instance that a createBeforeDestroy replacement has yet to destroy.
type OldCopy struct {
	// Since is when its successor was made.
	Since time.Time `json:"since"`
	Sighting
}

// Address names one instance of a state.
type Address = tfstate.Address

// Instances is a state.
type Instances = tfstate.Instances

// Current is the address of an object's own resource, or of a module's outputs.
var Current = tfstate.Current

// New returns the ledger of an object that has no record. Lost says that it has had one.
// Annotations from before the resource's time do not act on it, so requests count as handled.
func New(owner types.UID, lineage string, digestKey []byte, requests Requests, lost bool) Ledger {
	l := Ledger{facts: Facts{Owner: owner, Lineage: lineage, DigestKey: digestKey}, lost: lost}
	l.handle(requests)
	return l
}

// Open returns the ledger that a record holds.
func Open(facts Facts, instances Instances) Ledger { return Ledger{facts: facts, instances: instances} }

// Facts returns the facts, to be read or stored.
func (l Ledger) Facts() Facts { return l.facts }

// Instances returns a copy of the state.
func (l Ledger) Instances() Instances { return maps.Clone(l.instances) }

// Instance returns one instance, or nil.
func (l Ledger) Instance(at Address) *tfstate.Instance { return l.instances[at] }

// State returns the current instance, or nil.
func (l Ledger) State() *tfstate.Instance { return l.instances[Current] }

// OldCopies returns the addresses of the old copies, in order.
func (l Ledger) OldCopies() []Address {
	var addresses []Address
	for _, key := range slices.Sorted(maps.Keys(l.facts.OldCopies)) {
		addresses = append(addresses, oldCopyAt(key))
	}
	return addresses
}

func oldCopyAt(key string) Address { return Address{Resource: Current.Resource, OldCopy: key} }

// Lost reports whether the object has had a record, and has none.
func (l Ledger) Lost() bool { return l.lost }

// Occupied reports whether a resource exists, or may exist.
func (l Ledger) Occupied() bool {
	return len(l.instances) > 0 || l.facts.Intent != nil || l.facts.IDInDoubt || l.facts.MayLackResources
}

// BelongsTo reports whether the ledger is this object's, or that of the object that it was restored from.
func (l Ledger) BelongsTo(uid types.UID, lineage string) bool {
	return l.facts.Owner == uid || l.facts.Lineage == lineage
}

// Matches reports whether the resource was as these arguments say when it was last checked.
func (l Ledger) Matches(argumentsDigest string) bool {
	return l.State() != nil && l.facts.ArgumentsDigest == argumentsDigest && !l.facts.Unfinished
}

// Digest returns a keyed digest of the parts.
func (l Ledger) Digest(parts ...document.Value) string { return Digest(l.facts.DigestKey, parts...) }

// Digest returns the HMAC of the parts under key.
func Digest(key []byte, parts ...document.Value) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(document.Marshal(parts))
	return hex.EncodeToString(mac.Sum(nil))[:32]
}

// put sets or removes an instance, without touching the maps that other copies of the ledger share.
func (l *Ledger) put(at Address, instance *tfstate.Instance) {
	next := Instances{}
	maps.Copy(next, l.instances)
	if l.instances, next[at] = next, instance.WithoutEmptyIdentity(); instance != nil {
		return
	}
	delete(next, at)
	if at == Current {
		l.facts.ImportClaim, l.facts.ArgumentsDigest = "", ""
	} else if !at.InModule() {
		l.facts.OldCopies = maps.Clone(l.facts.OldCopies)
		delete(l.facts.OldCopies, at.OldCopy)
	}
}

// see stores an instance as the provider at a place has given it.
func (l *Ledger) see(at Address, instance *tfstate.Instance, place Place) {
	if l.put(at, instance); instance != nil {
		l.setSighting(at, place.sighting())
	}
}

// depose keeps the current instance as an old copy, and leaves its address empty.
func (l *Ledger) depose(key string, now time.Time) {
	if old := l.State(); old != nil {
		l.put(oldCopyAt(key), old)
		l.setOldCopy(key, OldCopy{Since: now, Sighting: l.facts.Sighting})
		l.put(Current, nil)
	}
}

func (l *Ledger) setOldCopy(key string, old OldCopy) {
	next := map[string]OldCopy{}
	maps.Copy(next, l.facts.OldCopies)
	l.facts.OldCopies, next[key] = next, old
}
