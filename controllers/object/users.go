package object

import (
	"context"
	"errors"
	"slices"

	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/state"
)

// users returns some of the objects with state, and the LotaProviders and LotaModules, that refer to this one.
func (r *run) users(ctx context.Context) ([]object.Key, error) {
	recorded := func(key object.Key) []object.Key {
		users, _ := r.Cluster.Tagged(ctx, state.UsesTag(key)) // UsersOf reports a cache that fails
		return users
	}
	// A reference is not in the record yet while its object is queued, suspended, or waits for another input.
	declared := func(key object.Key) []object.Key {
		providers, _ := r.providersThatRefer(ctx, key)
		return slices.Concat(recorded(key), r.Cluster.Kinds.Referrers(key), providers)
	}

	users, err := r.Cluster.UsersOf(ctx, r.watch, r.key)
	if err != nil {
		return nil, err
	}
	referrers, err := r.Cluster.Existing(ctx, r.watch, r.Cluster.Kinds.Referrers(r.key))
	if err != nil {
		return nil, err
	}
	providers, err := r.providersThatRefer(ctx, r.key)
	if err != nil {
		return nil, err
	}
	// A user that this object uses in turn would wait for it for ever. What is recorded outranks what is only declared.
	users = slices.DeleteFunc(users, func(user object.Key) bool { return r.uses(user, recorded) })
	referrers = slices.DeleteFunc(referrers, func(user object.Key) bool { return slices.Contains(users, user) || r.uses(user, declared) })
	providers = slices.DeleteFunc(providers, func(user object.Key) bool { return user == r.object.Provider() || r.uses(user, declared) })
	return slices.Concat(users, referrers, providers), nil
}

func (r *run) providersThatRefer(ctx context.Context, source object.Key) (keys []object.Key, err error) {
	providers, err := r.Cluster.Providers(ctx, source.Namespace)
	for i := range providers {
		p := &providers[i]
		if key := object.ProviderKey(p.Namespace, p.Name); slices.Contains(object.ProviderReferences(p), source) {
			r.watch.Watch(key)
			keys = append(keys, key)
		}
	}
	modules, modulesErr := r.Cluster.Modules(ctx, r.Cluster.Cached, source.Namespace)
	for i := range modules {
		m := &modules[i]
		if key := object.ModuleKey(m.Namespace, m.Name); slices.Contains(object.ModuleReferences(m), source) {
			r.watch.Watch(key)
			keys = append(keys, key)
		}
	}
	return keys, errors.Join(err, modulesErr)
}

// uses reports whether this object is among the users of other, or theirs.
func (r *run) uses(other object.Key, usersOf func(object.Key) []object.Key) (found bool) {
	object.FindCycle(other, func(key object.Key) []object.Key {
		users := usersOf(key)
		found = found || slices.Contains(users, r.key)
		return users
	})
	return found
}
