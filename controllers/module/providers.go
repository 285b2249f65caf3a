package module

import (
	"context"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
)

// provider returns a binding's provider if it is installed. Its settings are the objects' concern.
func (r *run) provider(ctx context.Context, b state.Binding) (*catalog.Provider, error) {
	r.Watch.Watch(b.Provider)
	r.Watch.Watch(object.NamespaceKey(r.Key.Namespace)) // which the provider may select
	current, err := r.Cluster.Provider(ctx, b.Provider)
	loaded := r.Catalog.Get(b.Provider)
	switch {
	case err != nil:
		return nil, err
	case current == nil:
		return nil, catalog.NotReady(b, "does not exist").Advise("Create it, or correct spec.providers.")
	case !r.Shard.Has(current):
		return nil, catalog.NotReady(b, "is on another shard").Advise("Give both the same label %s.", v1alpha1.LabelShard)
	case loaded == nil && r.module.Status.ObservedGeneration == r.module.Generation:
		return nil, problem.ErrNotNow // a restart must change no status
	case loaded == nil:
		return nil, catalog.NotReady(b, "is being installed")
	}
	return loaded, nil
}
