package cluster

import (
	"context"
	"fmt"
	"time"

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

// labelsTimeout bounds the rare look at a namespace that the cache lacks.
const labelsTimeout = 10 * time.Second

// Labels is an object.Labels.
func (c *Cluster) Labels(name string) map[string]string {
	ctx, cancel := context.WithTimeout(context.Background(), labelsTimeout)
	defer cancel()
	namespace, _ := c.Namespace(ctx, name)
	return namespace.Labels
}
