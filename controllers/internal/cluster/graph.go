package cluster

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
)

// needs returns what the spec of an object, a LotaProvider or a LotaModule waits for.
func (c *Cluster) needs(ctx context.Context, key object.Key) ([]object.Key, error) {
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

// CheckCycle returns a problem if what start needs leads back to it.
func (c *Cluster) CheckCycle(ctx context.Context, watch schedule.Run, start object.Key) error {
	var failure error
	cycle := object.FindCycle(start, func(key object.Key) []object.Key {
		next, err := c.needs(ctx, key)
		failure = errors.Join(failure, err)
		return next
	})
	if cycle == nil {
		return failure
	}
	var names []string
	for _, key := range cycle {
		if names = append(names, key.String()); key != start {
			watch.Watch(key)
		}
	}
	return problem.New(v1alpha1.ReasonDependencyCycle, "These wait for each other: %s", strings.Join(names, " → ")).
		Advise("Remove one of those references.")
}

// UsersOf returns some of the objects with state that use an object or a
// LotaProvider, and watches for them to stop.
func (c *Cluster) UsersOf(ctx context.Context, watch schedule.Run, used object.Key) ([]object.Key, error) {
	watch.Watch(TagSource(state.UsesTag(used)))
	users, err := c.Tagged(ctx, state.UsesTag(used))
	if err != nil {
		return nil, err
	}
	return c.Existing(ctx, watch, users)
}

// Existing returns the first of the objects that still exist: enough to name
// some, and to tell that there are more. A record can outlive its object.
func (c *Cluster) Existing(ctx context.Context, watch schedule.Run, keys []object.Key) ([]object.Key, error) {
	slices.SortFunc(keys, object.CompareKeys)
	var found []object.Key
	for _, key := range keys {
		watch.Watch(key)
		o, err := c.Get(ctx, key)
		if err != nil {
			return nil, err
		}
		if o == nil {
			continue
		}
		if found = append(found, key); len(found) > report.MostNamed {
			break
		}
	}
	return found, nil
}
