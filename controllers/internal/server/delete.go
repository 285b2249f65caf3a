package server

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/lifetime"
	"github.com/lota-operator/lota/internal/graph"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
)

// finalize lets what is deleted go once no object with state uses it, and serves them until then.
func (r *Run[M]) finalize(ctx context.Context) error {
	users, err := r.lastUsers(ctx)
	if err != nil {
		return err
	}
	if len(users) > 0 {
		what := strings.ToLower(strings.TrimPrefix(r.Key.Kind, "Lota"))
		inUse := problem.New(v1alpha1.ReasonInUse, "This %s is being deleted, and serves its objects until they are gone: %s", what, problem.NameSome(users)).
			Advise("To keep their resources, first set spec.lifecycle.onDelete: Orphan on them. Then delete them, starting with: kubectl delete %s", users[0].Kubectl())
		return cmp.Or(r.steps.OfferToDelete(ctx), error(inUse))
	}
	if err := errors.Join(r.Records.ForgetSettings(ctx, r.Key), r.steps.Forget(ctx)); err != nil {
		return err
	}
	if err := r.Cluster.SetFinalizer(ctx, r.steps.Object(), controllerutil.RemoveFinalizer); err != nil {
		return err
	}
	r.Catalog.Remove(r.Key) // now: the news of its end may be slow, and another shard may get a new one of its name
	return problem.ErrGone
}

// Graph returns who refers to whom, for this run.
func (r *Run[M]) Graph() graph.Graph { return graph.Graph{Index: r.Cluster, Watch: r.Watch} }

// lastUsers returns some of the objects with state that use it. If there seem to be none, a create may still be about
// to write its record. So new work is then stopped, and once the old has ended, the API server is asked.
func (r *Run[M]) lastUsers(ctx context.Context) ([]object.Key, error) {
	users, err := r.Graph().RecordedUsers(ctx, r.Key)
	if len(users) > 0 || err != nil {
		return users, err
	}
	if r.steps.Withdraw(); r.Lanes.Busy(r.Key) {
		r.Again = lifetime.PollDelay
		return nil, problem.ErrNotNow
	}
	if users, err = r.Records.Tagged(ctx, state.UsesTag(r.Key)); err != nil {
		return nil, err
	}
	return r.Graph().Existing(ctx, users)
}
