package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/state"
)

// Indexes of the cache.
const (
	indexTag   = "tag"
	indexGroup = "group"
)

func cacheOptions() cache.Options {
	generated, _ := labels.NewRequirement(v1alpha1.LabelProviderName, selection.Exists, nil) // a constant, valid key
	return cache.Options{
		DefaultTransform: slim,
		ByObject: map[client.Object]cache.ByObject{
			&apiextensionsv1.CustomResourceDefinition{}: {Label: labels.NewSelector().Add(*generated)},
		},
	}
}

// slim keeps the cache small, and free of secrets: kubectl copies a Secret's data into an annotation.
func slim(item any) (any, error) {
	switch item := item.(type) {
	case *apiextensionsv1.CustomResourceDefinition:
		item.ManagedFields, item.Spec.Versions = nil, nil
	case *metav1.PartialObjectMetadata:
		kept := metav1.ObjectMeta{Namespace: item.Namespace, Name: item.Name, ResourceVersion: item.ResourceVersion}
		if _, isRecord := state.ObjectOf(item); isRecord {
			delete(item.Annotations, corev1.LastAppliedConfigAnnotation)
			kept.Labels, kept.Annotations = item.Labels, item.Annotations
		}
		item.ObjectMeta = kept
	}
	return item, nil
}

func metadataOf(coreKind string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: coreKind}}
}

func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	err := indexer.IndexField(ctx, metadataOf("Secret"), indexTag, func(secret client.Object) []string { return state.IndexOf(secret) })
	if err != nil {
		return err
	}
	return indexer.IndexField(ctx, &apiextensionsv1.CustomResourceDefinition{}, indexGroup, func(crd client.Object) []string {
		return []string{crd.(*apiextensionsv1.CustomResourceDefinition).Spec.Group}
	})
}

// crdsOf returns LOTA's CRDs in a group, without their schemas. They are the cache's own: read-only.
func (op *operator) crdsOf(ctx context.Context, group string) ([]apiextensionsv1.CustomResourceDefinition, error) {
	var list apiextensionsv1.CustomResourceDefinitionList
	err := op.cached.List(ctx, &list, client.MatchingFields{indexGroup: group}, client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// cachedProvider returns a LotaProvider, or nil. It is the cache's own: read-only.
func (op *operator) cachedProvider(ctx context.Context, key object.Key) (*v1alpha1.LotaProvider, error) {
	p := &v1alpha1.LotaProvider{}
	if err := op.cached.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: key.Name}, p, client.UnsafeDisableDeepCopy); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return p, nil
}

// liveProvider returns a LotaProvider from the API server, or nil.
func (op *operator) liveProvider(ctx context.Context, key object.Key) (*v1alpha1.LotaProvider, error) {
	if len(content.IsPathSegmentName(key.Namespace))+len(content.IsPathSegmentName(key.Name)) > 0 || key.Namespace == "" || key.Name == "" {
		return nil, nil // spec.provider is free text, and the client refuses to ask for such a name
	}
	p := &v1alpha1.LotaProvider{}
	if err := op.live.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: key.Name}, p); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return p, nil
}

// Get implements inputs.Objects. Until a kind's cache is filled it asks the API
// server, so that a restart does not make sources seem missing.
func (op *operator) Get(ctx context.Context, key object.Key) (*object.Object, error) {
	if kind := op.kinds.Lookup(key.Group, key.Kind); kind.Synced() {
		return kind.Cached(key)
	}
	return op.liveObject(ctx, key)
}

func (op *operator) liveObject(ctx context.Context, key object.Key) (*object.Object, error) {
	crds, err := op.crdsOf(ctx, key.Group)
	for i := range crds {
		if crds[i].Spec.Names.Kind == key.Kind {
			return op.kinds.Of(&crds[i]).Live(ctx, key)
		}
	}
	return nil, err
}
