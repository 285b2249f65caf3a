// Package graph answers who refers to whom, among objects, LotaProviders and LotaModules.
package graph

import (
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
)

// Index is the cluster, as its caches have it.
type Index interface {
	// Get returns an object of a generated kind, or nil.
	Get(ctx context.Context, key object.Key) (*object.Object, error)
	// Tagged returns the objects whose records have a tag.
	Tagged(ctx context.Context, tag string) ([]object.Key, error)
	// Referrers returns those whose spec refers to an object: objects that have a resource, LotaProviders and LotaModules.
	Referrers(ctx context.Context, key object.Key) ([]object.Key, error)
	// Labels is an object.Labels.
	Labels(namespace string) map[string]string
	// Needs returns what the spec of an object, a LotaProvider or a LotaModule waits for.
	Needs(ctx context.Context, key object.Key) ([]object.Key, error)
}

// Graph reads an Index for one run, and watches all that its answers rest on.
type Graph struct {
	Index
	Watch schedule.Run
}

// CheckCycle returns a problem if what start needs leads back to it.
func (g Graph) CheckCycle(ctx context.Context, start object.Key) error {
	var failure error
	cycle := object.FindCycle(start, func(key object.Key) []object.Key {
		next, err := g.Needs(ctx, key)
		failure = errors.Join(failure, err)
		return slices.DeleteFunc(next, func(source object.Key) bool { return g.isWithheld(ctx, source, key) })
	})
	if cycle == nil {
		return failure
	}
	var names []string
	for _, key := range cycle {
		if names = append(names, key.String()); key != start {
			g.Watch.Watch(key)
		}
	}
	return problem.New(v1alpha1.ReasonDependencyCycle, "These wait for each other: %s", strings.Join(names, " → ")).
		Advise("Remove one of those references.")
}

// isWithheld reports whether an object in another namespace shares nothing with a user's. A cycle through it would tell of it.
func (g Graph) isWithheld(ctx context.Context, source, user object.Key) bool {
	if source.Namespace == user.Namespace || source.Group == v1alpha1.GroupVersion.Group {
		return false
	}
	o, _ := g.Get(ctx, source) // a cache that fails knows of none
	return o == nil || len(g.withConsent(o, []object.Key{user})) == 0
}

// RecordedUsers returns some of the objects whose records use an object, a LotaProvider or a LotaModule.
func (g Graph) RecordedUsers(ctx context.Context, used object.Key) ([]object.Key, error) {
	users, err := g.tagged(ctx, state.UsesTag(used))
	if err != nil {
		return nil, err
	}
	return g.Existing(ctx, users)
}

func (g Graph) tagged(ctx context.Context, tag string) ([]object.Key, error) {
	g.Watch.Watch(state.TagSource(tag))
	return g.Tagged(ctx, tag)
}

// Existing returns the first of the keys that still exist: enough to name
// some, and to tell that there are more. A record can outlive its object.
func (g Graph) Existing(ctx context.Context, keys []object.Key) (found []object.Key, err error) {
	for _, key := range slices.SortedFunc(slices.Values(keys), object.CompareKeys) {
		g.Watch.Watch(key)
		if key.Group != v1alpha1.GroupVersion.Group { // a LotaProvider or a LotaModule has no record to outlive it
			if o, err := g.Get(ctx, key); err != nil {
				return nil, err
			} else if o == nil {
				continue
			}
		}
		if found = append(found, key); len(found) > problem.MostNamed {
			break
		}
	}
	return found, nil
}

// Users returns some of those that an object's deletion has to wait for.
func (g Graph) Users(ctx context.Context, o *object.Object) ([]object.Key, error) {
	recorded := func(key object.Key) []object.Key {
		users, _ := g.Tagged(ctx, state.UsesTag(key)) // RecordedUsers reports a cache that fails
		return users
	}
	// A reference is not in the record yet while its object is queued, suspended, or waits for another input.
	declared := func(key object.Key) []object.Key {
		referrers, _ := g.Referrers(ctx, key)
		return slices.Concat(recorded(key), referrers)
	}
	users, err := g.tagged(ctx, state.UsesTag(o.Key()))
	referrers, referrersErr := g.Referrers(ctx, o.Key())
	users, existingErr := g.Existing(ctx, g.withConsent(o, users))
	if referrers, err = g.withConsent(o, referrers), errors.Join(err, referrersErr, existingErr); err != nil {
		return nil, err
	}
	// A user that this object uses in turn would wait for it for ever. What is recorded outranks what is only declared.
	users = slices.DeleteFunc(users, func(user object.Key) bool { return uses(o.Key(), user, recorded) })
	referrers, err = g.Existing(ctx, referrers)
	return append(users, slices.DeleteFunc(referrers, func(user object.Key) bool {
		return user == o.Provider() || slices.Contains(users, user) || uses(o.Key(), user, declared)
	})...), err
}

// withConsent leaves out the users in the namespaces that an object shares nothing with. Those must not be able to keep it.
func (g Graph) withConsent(used *object.Object, users []object.Key) []object.Key {
	return slices.DeleteFunc(users, func(user object.Key) bool {
		if user.Namespace == used.Namespace {
			return false
		}
		g.Watch.Watch(object.NamespaceKey(user.Namespace))
		return len(used.SharedWith(user.Namespace, g.Labels)) == 0
	})
}

// uses reports whether user is among the users of other, or theirs.
func uses(user, other object.Key, usersOf func(object.Key) []object.Key) (found bool) {
	object.FindCycle(other, func(key object.Key) []object.Key {
		users := usersOf(key)
		found = found || slices.Contains(users, user)
		return users
	})
	return found
}

// Laggards returns some of the objects that use one, directly or through others, and have yet to move off its old copy.
func (g Graph) Laggards(ctx context.Context, used object.Key, oldCopy string) (laggards []object.Key, err error) {
	moved, err := g.tagged(ctx, state.MovedOffTag(oldCopy))
	if err != nil {
		return nil, err
	}
	hasMoved, seen := sets.New(moved...), sets.New(used)
	for queue := []object.Key{used}; len(queue) > 0; queue = queue[1:] {
		users, err := g.tagged(ctx, state.UsesTag(queue[0]))
		if err != nil {
			return nil, err
		}
		if source, _ := g.Get(ctx, queue[0]); source != nil { // without it, every user counts
			users = g.withConsent(source, users)
		}
		for _, user := range users {
			switch {
			case seen.Has(user):
			case hasMoved.Has(user):
				queue = append(queue, user)
			default:
				laggards = append(laggards, user)
			}
			seen.Insert(user)
		}
	}
	return g.Existing(ctx, laggards)
}
