// Package ledger is what LOTA knows of one object's resources, how each event changes
// that, and what may happen next. Every safety rule is here, and all of it is pure.
//
// A ledger has an instance at each address. A module has many addresses, a single resource has one, and a
// data source has none. The pipeline tells the ledger what has happened through After, and has no other way to change a fact.
package ledger

import (
	"cmp"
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
	// outputs are the attributes of an object that is no resource itself: a module's outputs, or what a data source has read.
	outputs *tfstate.Instance
	absence Absence
}

// Absence says why an object has no record.
type Absence int

// The absences.
const (
	// Unused is an object that has never had a record.
	Unused Absence = iota
	// Lost is one whose record has gone missing.
	Lost
	// OfACopy is one that was made from the YAML of another object, which has a record.
	OfACopy
)

// Facts are what a record keeps for the ledger, beside the instances. Their JSON is a released format.
type Facts struct {
	// Owner and Lineage tell this object, or a restore of it, from a later one of the same name.
	Owner   types.UID `json:"uid,omitempty"`
	Lineage string    `json:"lineage"`
	// Inherited says that they are those of an object in another cluster, whose place any of its name takes.
	Inherited bool `json:"inherited,omitempty"`
	// DigestKey keys every digest, so that one in a status tells nothing of a secret.
	DigestKey []byte `json:"planKey"`

	// Intent is open from before a create until its result is known.
	Intent *Intent `json:"intent,omitempty"`
	// IDInDoubt says that a resource may have another id than the state has. It
	// holds from before an update, or from a restore, until every resource is seen.
	IDInDoubt bool `json:"unconfirmed,omitempty"`
	// MayLackResources says that the object may have made resources that the state lacks, since its record was lost or restored.
	MayLackResources bool `json:"mayLackResources,omitempty"`
	// Unfinished holds from before an apply until one has done all of its plan, or nothing is left to do.
	Unfinished bool `json:"unfinished,omitempty"`
	// Adopted holds from an import, or from taking over a record, until the first change.
	Adopted bool `json:"adopted,omitempty"`
	// ImportClaims has, by address, the tag of the id that the resource there was imported by.
	ImportClaims map[string]string `json:"importClaims,omitempty"`
	// KnownImports has, by address, a digest of the import id that the spec had when the resources were last in order.
	KnownImports map[string]string `json:"knownImports,omitempty"`
	// ArgumentsDigest is of the arguments that the resources last matched.
	ArgumentsDigest string `json:"applied,omitempty"`
	// Restore holds from a restore until a person accepts it, or it turns out to put no secret in doubt.
	Restore *Restore `json:"restore,omitempty"`
	// Sighting and Servers are of every instance but those in OldCopies.
	Sighting
	Servers servers `json:"servers,omitempty"`
	// OldCopies has an entry for each instance that LOTA has replaced and kept, by its key.
	OldCopies map[string]OldCopy `json:"oldCopies,omitempty"`
	// MovedOff lists the old copies of other objects that this one's resource has stopped using.
	MovedOff []string `json:"movedOff,omitempty"`
	// Repairs are the latest kinds of drift that were repaired, oldest first.
	Repairs []Repair `json:"repairs,omitempty"`

	// WaitingPlan is the digest of the plan that waits. PlanCounter rises when that
	// plan is applied or withdrawn, which ends its id for good.
	WaitingPlan string `json:"waiting,omitempty"`
	PlanCounter int64  `json:"planCounter,omitempty"`
	// Unlocks says that WaitingPlan, if there is one, is an update that follows a destroy which has failed.
	Unlocks bool `json:"unlocks,omitempty"`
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
	Servers servers `json:"servers,omitempty"`
}

// Address names one instance of a state.
type Address = tfstate.Address

// Instances is a state.
type Instances = tfstate.Instances

// Current is the address of an object's own resource.
var Current = tfstate.Current

// New returns the ledger of an object that has no record.
// Annotations from before the resource's time do not act on it, so requests count as handled.
func New(owner types.UID, lineage string, digestKey []byte, requests Requests, absence Absence) Ledger {
	l := Ledger{facts: Facts{Owner: owner, Lineage: lineage, DigestKey: digestKey}, absence: absence}
	l.facts.handle(requests)
	return l
}

// Open returns the ledger that a record holds.
func Open(facts Facts, instances Instances, outputs *tfstate.Instance) Ledger {
	return Ledger{facts: facts, instances: instances, outputs: outputs}
}

// Facts returns the facts, to be read or stored.
func (l Ledger) Facts() Facts { return l.facts }

// Instances returns a copy of the state.
func (l Ledger) Instances() Instances { return maps.Clone(l.instances) }

// Instance returns one instance, or nil.
func (l Ledger) Instance(at Address) *tfstate.Instance { return l.instances[at] }

// State returns the instance that has the object's attributes, or nil.
func (l Ledger) State() *tfstate.Instance { return cmp.Or(l.instances[Current], l.outputs) }

// OldCopies returns the addresses of the old copies, in order.
func (l Ledger) OldCopies() []Address {
	var addresses []Address
	for _, key := range slices.Sorted(maps.Keys(l.facts.OldCopies)) {
		addresses = append(addresses, Address{Resource: Current.Resource, OldCopy: key})
	}
	return addresses
}

// Lost reports whether the object has had a record, and has none.
func (l Ledger) Lost() bool { return l.absence == Lost }

// Occupied reports whether the ledger has anything: a resource that exists or may exist, or attributes.
func (l Ledger) Occupied() bool {
	return len(l.instances) > 0 || l.outputs != nil || l.facts.Intent != nil || l.facts.IDInDoubt || l.facts.MayLackResources
}

// MayHoldResources reports whether the object has a resource, or may have one.
func (l Ledger) MayHoldResources() bool {
	return len(l.instances) > 0 || l.facts.Intent != nil || l.facts.MayLackResources || l.Lost()
}

// BelongsTo reports whether the ledger is this object's, or that of the object that it was restored from.
func (l Ledger) BelongsTo(uid types.UID, lineage string) bool {
	return l.facts.Owner == uid || l.facts.Lineage == lineage || l.facts.Inherited
}

// Matches reports whether the resources were as these arguments say when they were last checked.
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

// setState replaces the instances, and drops the facts about those that have gone.
// Like all that changes a ledger, it leaves alone the maps that other copies share.
func (l *Ledger) setState(state Instances) {
	before := l.instances
	l.instances = make(Instances, len(state))
	for at, instance := range state {
		if instance != before[at] {
			instance = instance.WithoutEmptyIdentity()
		}
		if instance != nil {
			l.instances[at] = instance
		}
	}
	l.facts.ImportClaims = without(l.facts.ImportClaims, func(address string) bool { return state[Address{Resource: address}] == nil })
	l.facts.OldCopies = without(l.facts.OldCopies, func(key string) bool { return state[Address{Resource: Current.Resource, OldCopy: key}] == nil })
	if l.State() == nil {
		l.facts.ArgumentsDigest = ""
	}
}

// put sets or removes one instance.
func (l *Ledger) put(at Address, instance *tfstate.Instance) {
	l.setState(with(l.instances, at, instance))
}

func with[M ~map[K]V, K comparable, V any](m M, key K, value V) M {
	next := make(M, len(m)+1)
	maps.Copy(next, m)
	next[key] = value
	return next
}

func without[V any](m map[string]V, unwanted func(key string) bool) map[string]V {
	next := maps.Clone(m)
	maps.DeleteFunc(next, func(key string, _ V) bool { return unwanted(key) })
	return next
}
