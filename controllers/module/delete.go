package module

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/catalog"
	"github.com/lota-operator/lota/controllers/internal/lifetime"
	"github.com/lota-operator/lota/controllers/internal/report"
)

// finalize lets a deleted LotaModule go once no object with state uses it, and serves them until then.
func (r *run) finalize(ctx context.Context) error {
	users, err := r.Cluster.LastUsers(ctx, r.watch, r.Records, r.key, func() bool {
		r.Catalog.PutModule(r.key, &catalog.Module{LotaModule: r.module.DeepCopy(), Trouble: v1alpha1.ReasonInUse})
		return !r.Lanes.Busy(r.key)
	})
	if errors.Is(err, report.ErrNotNow) {
		r.again = lifetime.PollDelay
	}
	if err != nil {
		return err
	}
	if len(users) > 0 {
		if err := r.offer(ctx); errors.Is(err, report.ErrNotNow) { // with any other trouble, its objects can still be deleted
			return err
		}
		return report.StillServes("module", users)
	}
	if err := r.Records.ForgetSettings(ctx, r.key); err != nil {
		return err
	}
	if err := r.Cluster.SetFinalizer(ctx, r.module, controllerutil.RemoveFinalizer); err != nil {
		return err
	}
	r.Catalog.Remove(r.key)
	return report.ErrGone
}
