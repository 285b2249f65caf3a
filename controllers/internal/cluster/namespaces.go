package cluster

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/internal/object"
)

// Namespace returns one that exists, though the cache may not have it yet.
func (c *Cluster) Namespace(ctx context.Context, name string) (object.Namespace, error) {
	found := MetadataOf("Namespace")
	if c.Cached.Get(ctx, client.ObjectKey{Name: name}, found, client.UnsafeDisableDeepCopy) != nil {
		if err := c.Live.Get(ctx, client.ObjectKey{Name: name}, found); err != nil {
			return object.Namespace{}, fmt.Errorf("reading the namespace %s: %w", name, err)
		}
	}
	return object.Namespace{Name: name, Labels: found.Labels, Annotations: found.Annotations}, nil
}
