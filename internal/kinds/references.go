package kinds

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
)

const indexReference, indexMovedFrom = "reference", "movedFrom"

// Heirs returns the cached objects of a watched kind whose movedFrom names key.
func (k *Kind) Heirs(key object.Key) (heirs []object.Key) {
	items, _ := k.informer.GetIndexer().ByIndex(indexMovedFrom, key.Ref()) // every informer has the index
	for _, item := range items {
		if u := item.(*unstructured.Unstructured); u.GetDeletionTimestamp() == nil && object.KeyOf(u) != key {
			heirs = append(heirs, object.KeyOf(u))
		}
	}
	return heirs
}

func movedFromOf(item any) ([]string, error) {
	u := item.(*unstructured.Unstructured)
	if from, _, _ := unstructured.NestedString(u.Object, "spec", "lifecycle", "movedFrom"); from != "" {
		return []string{object.KeyOf(u).Sibling(from).Ref()}, nil
	}
	return nil, nil
}

// Referrers returns the cached objects that have a resource, and whose spec refers to key.
func (s *Set) Referrers(key object.Key) []object.Key {
	var keys []object.Key
	for _, k := range s.all() {
		items, _ := k.informer.GetIndexer().ByIndex(indexReference, key.Kubectl()) // every informer has the index
		for _, item := range items {
			keys = append(keys, object.KeyOf(item.(*unstructured.Unstructured)))
		}
	}
	return keys
}

// referencesOf never fails, since an index that does panics its informer.
func referencesOf(item any) ([]string, error) {
	u := item.(*unstructured.Unstructured)
	has := func(field ...string) bool {
		value, _, _ := unstructured.NestedFieldNoCopy(u.Object, field...)
		return value != nil
	}
	var references []string
	// A status can outlive its resource, but the lineage goes with it.
	if has("status", "attributes") && has("metadata", "annotations", v1alpha1.AnnotationLineage) && (has("spec", "valuesFrom") || has("spec", "dependsOn")) {
		if o, err := object.From(u); err == nil {
			for _, key := range o.References() {
				references = append(references, key.Kubectl())
			}
		}
	}
	return references, nil
}
