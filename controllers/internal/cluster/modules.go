package cluster

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/object"
)

// ModulesSource stands, in the watches, for the LotaModules that define a kind.
func ModulesSource(kind schema.GroupKind) object.Key {
	return object.Key{Kind: "modules", Name: kind.String()}
}

// KindOf returns the kind that a LotaModule defines.
func KindOf(m *v1alpha1.LotaModule) schema.GroupKind {
	return schema.GroupKind{Group: v1alpha1.GroupOf(m.Spec.GroupName()), Kind: m.Spec.Kind}
}

// Modules returns the LotaModules of a namespace, or of all. Those from the cache are its own: read-only.
func (c *Cluster) Modules(ctx context.Context, from client.Reader, namespace string) ([]v1alpha1.LotaModule, error) {
	var list v1alpha1.LotaModuleList
	err := from.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// ModulesOf returns the LotaModules that define a kind.
func (c *Cluster) ModulesOf(ctx context.Context, from client.Reader, kind schema.GroupKind) ([]v1alpha1.LotaModule, error) {
	modules, err := c.Modules(ctx, from, "")
	return slices.DeleteFunc(modules, func(m v1alpha1.LotaModule) bool { return KindOf(&m) != kind }), err
}

// Module returns a LotaModule, or nil. One from the cache is its own: read-only.
func (c *Cluster) Module(ctx context.Context, from client.Reader, key object.Key) (*v1alpha1.LotaModule, error) {
	if !object.IsWellFormed(key) {
		return nil, nil
	}
	m := &v1alpha1.LotaModule{}
	if err := from.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: key.Name}, m, client.UnsafeDisableDeepCopy); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return m, nil
}

// Server is what a LotaProvider and a LotaModule have in common, as their objects see them.
type Server struct {
	client.Object
	Terms    catalog.Terms
	ServedBy string
	Audience object.Audience
}

// Server returns the LotaProvider or the LotaModule with a key, or nil.
func (c *Cluster) Server(ctx context.Context, key object.Key, live bool) (*Server, error) {
	if key.IsModule() {
		from := client.Reader(c.Cached)
		if live {
			from = c.Live
		}
		m, err := c.Module(ctx, from, key)
		if m == nil {
			return nil, err
		}
		return &Server{m, catalog.TermsOfModule(m), m.Status.ServedBy, object.AudienceOfModule(m)}, nil
	}
	get := c.Provider
	if live {
		get = c.LiveProvider
	}
	p, err := get(ctx, key)
	if p == nil {
		return nil, err
	}
	return &Server{p, catalog.TermsOfProvider(p), p.Status.ServedBy, object.AudienceOfProvider(p)}, nil
}

// Terms implements reconcile.Cluster.
func (c *Cluster) Terms(ctx context.Context, key object.Key, live bool) (catalog.Terms, error) {
	server, err := c.Server(ctx, key, live)
	if server == nil {
		return catalog.Terms{}, err
	}
	return server.Terms, nil
}
