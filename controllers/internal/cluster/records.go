package cluster

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/state"
)

func (c *Cluster) secrets(ctx context.Context, options ...client.ListOption) ([]metav1.PartialObjectMetadata, error) {
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	err := c.Cached.List(ctx, list, append(options, client.InNamespace(c.StateNamespace), client.UnsafeDisableDeepCopy)...)
	return list.Items, err
}

// StateSecrets returns the metadata of the Secrets in the state namespace. They are the cache's own: read-only.
func (c *Cluster) StateSecrets(ctx context.Context) ([]metav1.Object, error) {
	secrets, err := c.secrets(ctx)
	all := make([]metav1.Object, len(secrets))
	for i := range secrets {
		all[i] = &secrets[i]
	}
	return all, err
}

func objectsOf(secrets []metav1.PartialObjectMetadata, objectOf func(metav1.Object) (object.Key, bool)) (keys []object.Key) {
	for i := range secrets {
		if key, ok := objectOf(&secrets[i]); ok && key.IsGenerated() {
			keys = append(keys, key)
		}
	}
	return keys
}

// Tagged returns the objects whose records have a tag, as the cache has them.
func (c *Cluster) Tagged(ctx context.Context, tag string) ([]object.Key, error) {
	secrets, err := c.secrets(ctx, client.MatchingFields{indexTag: tag})
	return objectsOf(secrets, state.TaggedObject), err
}

// MayBeTagged reports whether any record has a tag, or the cache cannot tell.
func (c *Cluster) MayBeTagged(ctx context.Context, tag string) bool {
	records, err := c.Tagged(ctx, tag)
	return err != nil || len(records) > 0
}

// RecordOf returns the metadata of a record as the cache has it, which is empty if it has none.
func (c *Cluster) RecordOf(ctx context.Context, key object.Key) metav1.Object {
	secret := MetadataOf("Secret")
	_ = c.Cached.Get(ctx, client.ObjectKey{Namespace: c.StateNamespace, Name: state.SecretName(key)}, secret, client.UnsafeDisableDeepCopy)
	return secret
}

// HasTag reports whether the cache has an object's record, with a tag.
func (c *Cluster) HasTag(ctx context.Context, key object.Key, tag string) bool {
	return slices.Contains(state.TagsOf(c.RecordOf(ctx, key)), tag)
}

// PinOf returns the pin of an object's record in the cache, or else of the record that it is to take.
func (c *Cluster) PinOf(ctx context.Context, o *object.Object) state.Pin {
	pin := state.PinOf(c.RecordOf(ctx, o.Key()))
	if from := o.MovedFrom(); pin == (state.Pin{}) && from.Name != "" {
		return state.PinOf(c.RecordOf(ctx, from))
	}
	return pin
}

// MayHaveChunks reports whether there may be chunks of an object's record, such as those of a write that was cut off.
func (c *Cluster) MayHaveChunks(ctx context.Context, key object.Key) bool {
	chunks, err := c.secrets(ctx, client.MatchingFields{indexTag: state.ChunksOf(key)})
	return err != nil || len(chunks) > 0
}

// CountRecordsWithoutObject leaves out the records of a kind whose objects have yet to be listed.
func (c *Cluster) CountRecordsWithoutObject(ctx context.Context) (count int) {
	secrets, _ := c.secrets(ctx) // a cache that has not started knows of none
	for _, key := range objectsOf(secrets, state.ObjectOf) {
		if kind := c.Kinds.Lookup(key.Group, key.Kind); kind.Synced() {
			if !kind.Has(key) {
				count++
			}
		} else if crd, err := c.crdOf(ctx, key); crd == nil && err == nil {
			count++
		}
	}
	return count
}
