package provider

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/catalog"
	"github.com/lota-operator/lota/controllers/internal/lifetime"
	"github.com/lota-operator/lota/controllers/internal/report"
)

// finalize lets a deleted LotaProvider go once no object with state uses it, and serves them until then.
func (r *run) finalize(ctx context.Context) error {
	users, err := r.Cluster.LastUsers(ctx, r.watch, r.Records, r.key, func() bool {
		r.Catalog.Put(r.key, &catalog.Provider{LotaProvider: r.provider.DeepCopy(), Concurrency: 1, Trouble: v1alpha1.ReasonInUse})
		return !r.Lanes.Busy(r.key)
	})
	if errors.Is(err, report.ErrNotNow) {
		r.again = lifetime.PollDelay
	}
	if err != nil {
		return err
	}
	if len(users) > 0 {
		if pkg, err := r.offer(ctx); pkg == nil { // without its settings it can still delete, but not without its binary
			return err
		}
		return report.StillServes("provider", users)
	}
	if err := r.Records.ForgetSettings(ctx, r.key); err != nil {
		return err
	}
	if err := r.Cluster.SetFinalizer(ctx, r.provider, controllerutil.RemoveFinalizer); err != nil {
		return err
	}
	r.Catalog.Remove(r.key) // now: the news of its end may be slow, and another shard may get a new one of its name
	return report.ErrGone
}
