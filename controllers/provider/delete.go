package provider

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/catalog"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
)

// finalize lets a deleted LotaProvider go once no object with state uses it, and serves them until then.
func (r *run) finalize(ctx context.Context) error {
	users, err := r.Cluster.UsersOf(ctx, r.watch, r.key)
	if err != nil {
		return err
	}
	if len(users) == 0 {
		// A create may be about to write its record. Stop new ones, let it end, and ask the API server.
		r.Catalog.Put(r.key, &catalog.Provider{LotaProvider: r.provider.DeepCopy(), Concurrency: 1, Trouble: v1alpha1.ReasonInUse})
		if r.Lanes.Busy(r.key) {
			r.again = pollDelay
			return report.ErrNotNow
		}
		if users, err = r.Records.Tagged(ctx, state.UsesTag(r.key)); err != nil {
			return err
		}
		if users, err = r.Cluster.Existing(ctx, r.watch, users); err != nil {
			return err
		}
	}
	if len(users) > 0 {
		if pkg, err := r.offer(ctx); pkg == nil { // without its settings it can still delete, but not without its binary
			return err
		}
		return problem.New(v1alpha1.ReasonInUse, "This provider is being deleted, and serves its objects until they are gone: %s", report.NameSome(users)).
			Advise("To keep their resources, first set spec.lifecycle.onDelete: Orphan on them. Then delete them, starting with: kubectl delete %s", users[0].Kubectl())
	}
	if err := r.Records.ForgetSettings(ctx, r.key); err != nil {
		return err
	}
	if err := r.setFinalizer(ctx, controllerutil.RemoveFinalizer); err != nil {
		return err
	}
	r.Catalog.Remove(r.key) // now: the news of its end may be slow, and another shard may get a new one of its name
	return report.ErrGone
}
