package state

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/tfstate"
)

const (
	// LabelRole is on every Secret that this package writes, and says what it is.
	LabelRole = v1alpha1.Domain + "/state"
	// annotationObject names a record's object, as JSON.
	annotationObject = v1alpha1.Domain + "/object"
	tagPrefix        = "tag." + v1alpha1.Domain + "/"

	roleRecord   = "record"
	roleChunk    = "chunk"
	roleSettings = "settings"
	roleKey      = "key"
)

func hash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:20])
}

func hashKey(k object.Key) string { return hash(k.Group, k.Kind, k.Namespace, k.Name) }

// SecretName returns the name of an object's record. It leaves out the UID, so that a restore finds it.
func SecretName(key object.Key) string { return "lota-" + hashKey(key) }

// A tag is a label key on the record of a resource that exists or may exist. Tags
// let records be found from their metadata alone.

// UsesTag is on the records that use a LotaProvider or a LotaModule, or refer to an object.
func UsesTag(used object.Key) string { return tagPrefix + "uses-" + hashKey(used) }

// WriterTag is on the records whose state this version of a provider, such as postgresql, wrote.
func WriterTag(provider, version string) string {
	return tagPrefix + "by-" + hash(provider, version)[:16]
}

// ClaimTag is on the records of a LotaProvider and a kind that hold a resource
// of this id. It is "" for an id that names no resource.
func ClaimTag(provider object.Key, kind, id string) string {
	if !ledger.IsRealID(id) {
		return ""
	}
	return tagPrefix + "holds-" + hash(hashKey(provider), kind, id)
}

// NameOf returns what an instance is claimed by: its id, or else its identity.
func NameOf(instance *tfstate.Instance) string {
	if id := instance.ID(); ledger.IsRealID(id) {
		return id
	}
	return instance.IdentityText()
}

// FilesTag is on the records that a module with this digest was last applied to.
func FilesTag(digest string) string { return tagPrefix + "files-" + hash(digest) }

// MovedOffTag is on the records whose resources have stopped using the old copy with this key.
func MovedOffTag(oldCopy string) string { return tagPrefix + "off-" + oldCopy }

// SlippedTag is on the records whose object has gone past its finalizer, and whose resource has yet to be dealt with.
const SlippedTag = tagPrefix + "slipped"

func (r *Record) tags() []string {
	var tags []string
	facts := r.Facts()
	if facts.LastLifecycle != nil {
		tags = append(tags, SlippedTag)
	}
	if !r.Occupied() {
		return tags
	}
	tags = append(tags, UsesTag(r.Provider), WriterTag(path.Base(r.Source), r.Version))
	tags = slices.AppendSeq(tags, maps.Values(facts.ImportClaims))
	tags = append(tags, r.claimsOn(changedSince(r.sealed, r.Instances()))...) // the layers have the rest
	for _, binding := range r.Module.Providers {
		tags = append(tags, UsesTag(binding.Provider))
	}
	if r.Module.Digest != "" {
		tags = append(tags, FilesTag(r.Module.Digest))
	}
	for _, ref := range r.References {
		tags = append(tags, UsesTag(ref))
	}
	for _, oldCopy := range facts.MovedOff {
		tags = append(tags, MovedOffTag(oldCopy))
	}
	return tags
}

func (r *Record) claimsOn(instances ledger.Instances) (tags []string) {
	for _, holding := range r.holdingsIn(instances) {
		if tag := holding.ClaimTag(); tag != "" {
			tags = append(tags, tag)
		}
	}
	return tags
}

// TagsOf returns the tags on a Secret.
func TagsOf(secret metav1.Object) []string {
	var tags []string
	for label := range secret.GetLabels() {
		if strings.HasPrefix(label, tagPrefix) {
			tags = append(tags, label)
		}
	}
	return tags
}

// ChunksOf stands, in an index, for the chunks of an object's record.
func ChunksOf(key object.Key) string { return "chunks of " + SecretName(key) }

// IndexOf returns what a record can be looked up by, which is its tags. A chunk has ChunksOf too.
func IndexOf(secret metav1.Object) []string {
	if head := secret.GetLabels()[labelOf]; head != "" {
		return append(TagsOf(secret), "chunks of "+head)
	}
	return TagsOf(secret)
}

// TagSource stands, in the watches, for the records that have a tag.
func TagSource(tag string) object.Key { return object.Key{Kind: "tag", Name: tag} }

// ObjectOf returns the object whose record a Secret is.
func ObjectOf(secret metav1.Object) (key object.Key, isRecord bool) {
	err := json.Unmarshal([]byte(secret.GetAnnotations()[annotationObject]), &key)
	return key, err == nil && SecretName(key) == secret.GetName()
}

// TaggedObject is ObjectOf, but also for a layer, whose tags count as its record's.
func TaggedObject(secret metav1.Object) (key object.Key, has bool) {
	key, isRecord := ObjectOf(secret)
	return key, isRecord || secret.GetLabels()[labelOf] == SecretName(key)
}
