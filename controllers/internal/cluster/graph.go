package cluster

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
)

// Needs implements graph.Index.
func (c *Cluster) Needs(ctx context.Context, key object.Key) ([]object.Key, error) {
	if key.IsModule() {
		m, err := c.Module(ctx, c.Cached, key)
		if m == nil {
			return nil, err
		}
		return append(object.ModuleReferences(m), object.ModuleProviders(m)...), nil
	}
	if key.Group == v1alpha1.GroupVersion.Group {
		p, err := c.Provider(ctx, key)
		if p == nil {
			return nil, err
		}
		return object.ProviderReferences(p), nil
	}
	o, err := c.Get(ctx, key)
	if o == nil {
		return nil, err
	}
	return append(o.References(), o.Provider()), nil
}

// Referrers implements graph.Index.
func (c *Cluster) Referrers(ctx context.Context, source object.Key) ([]object.Key, error) {
	keys := c.Kinds.Referrers(source)
	providers, err := c.Providers(ctx, metav1.NamespaceAll)
	for i := range providers {
		if p := &providers[i]; slices.Contains(object.ProviderReferences(p), source) {
			keys = append(keys, object.ProviderKey(p.Namespace, p.Name))
		}
	}
	modules, modulesErr := c.Modules(ctx, c.Cached, metav1.NamespaceAll)
	for i := range modules {
		if m := &modules[i]; slices.Contains(object.ModuleReferences(m), source) {
			keys = append(keys, object.ModuleKey(m.Namespace, m.Name))
		}
	}
	return keys, errors.Join(err, modulesErr)
}

// Heirs implements reconcile.Cluster.
func (c *Cluster) Heirs(key object.Key) []object.Key {
	if kind := c.Kinds.Lookup(key.Group, key.Kind); kind != nil {
		return kind.Heirs(key)
	}
	return nil
}
