package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/state"
)

// Indexes of the cache.
const (
	indexTag   = "tag"
	indexGroup = "group"
)

// CacheOptions says what the manager caches.
func CacheOptions() cache.Options {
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
		if _, isRecord := state.ObjectOf(item); isRecord || item.Labels[state.LabelRole] != "" || item.Labels[v1alpha1.LabelRunOf] != "" || item.Namespace == "" {
			delete(item.Annotations, corev1.LastAppliedConfigAnnotation)
			kept.Labels, kept.Annotations, kept.CreationTimestamp = item.Labels, item.Annotations, item.CreationTimestamp
		}
		item.ObjectMeta = kept
	}
	return item, nil
}

// MetadataOf returns the type under which the objects of a core kind are cached.
func MetadataOf(coreKind string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: coreKind}}
}

// MetadataOfOwn is MetadataOf for LotaPreviews and LotaRuns, which are large, and are read once or never.
func MetadataOfOwn(kind string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind}}
}

// AddIndexes adds the indexes that a Cluster looks things up by.
func AddIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	err := indexer.IndexField(ctx, MetadataOf("Secret"), indexTag, func(secret client.Object) []string { return state.IndexOf(secret) })
	if err != nil {
		return err
	}
	return indexer.IndexField(ctx, &apiextensionsv1.CustomResourceDefinition{}, indexGroup, func(crd client.Object) []string {
		return []string{crd.(*apiextensionsv1.CustomResourceDefinition).Spec.Group}
	})
}
