package object

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
)

// destroyOldCopies ends the replacements that made their new resource first.
func (r *run) destroyOldCopies(ctx context.Context) error {
	if r.object.Observes() {
		return nil
	}
	for _, at := range r.record.OldCopies() {
		if wait := r.record.Spared(at, r.memo.published, now()); wait > 0 {
			r.again = wait
			return problem.New(v1alpha1.ReasonInUse, "The resource is replaced, and the old one stays for a few seconds more").Advise(adviceWait)
		}
		laggards, err := r.laggards(ctx, at.OldCopy)
		if err != nil {
			return err
		}
		if err := r.destroy(ctx, at, laggards); err != nil {
			return err
		}
	}
	return nil
}

// laggards returns some of the objects that use this one, directly or through others, and have yet to move off an old copy.
func (r *run) laggards(ctx context.Context, oldCopy string) ([]object.Key, error) {
	r.watch.Watch(cluster.TagSource(state.MovedOffTag(oldCopy)))
	moved, err := r.Cluster.Tagged(ctx, state.MovedOffTag(oldCopy))
	if err != nil {
		return nil, err
	}
	hasMoved, seen := sets.New(moved...), sets.New(r.key)
	var laggards []object.Key
	for queue := []object.Key{r.key}; len(queue) > 0; queue = queue[1:] {
		r.watch.Watch(cluster.TagSource(state.UsesTag(queue[0])))
		users, err := r.Cluster.Tagged(ctx, state.UsesTag(queue[0]))
		if err != nil {
			return nil, err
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
	return r.Cluster.Existing(ctx, r.watch, laggards)
}
