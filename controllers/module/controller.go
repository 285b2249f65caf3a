// Package module is the controller of LotaModules. It fetches each one's files, checks them against
// its providers, gives it its CRD, and counts its objects.
package module

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/catalog"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/controllers/internal/crds"
	"github.com/lota-operator/lota/controllers/internal/lifetime"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/metrics"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
)

// Controller is keyed by LotaModule. Its exported fields must be set.
type Controller struct {
	Installer *install.Installer
	Engine    runner.ModuleEngine

	Cluster     *cluster.Cluster
	Catalog     *catalog.Catalog
	CRDs        *crds.Writer
	Records     *state.Store
	NewResolver func(schedule.Run, *redact.Redactor) *inputs.Resolver
	Events      report.Announcer
	Metrics     *metrics.Metrics

	Queue   priorityqueue.PriorityQueue[object.Key]
	Watches *schedule.Watches
	Lanes   *schedule.Lanes
	Life    *lifetime.Lifetime
	Shard   lifetime.Shard

	// memos holds a *memo for each LotaModule.
	memos sync.Map
}

// memo is what is remembered of a LotaModule between its runs.
type memo struct {
	// failures counts the runs in a row that failed, and unread those in which a request failed.
	failures, unread int
	// fetches are those of its present source, and of the last good one.
	fetches []*fetch
}

// run is one pass over a LotaModule.
type run struct {
	*Controller
	key      object.Key
	module   *v1alpha1.LotaModule
	status   v1alpha1.LotaModuleStatus
	memo     *memo
	watch    schedule.Run
	redactor redact.Redactor
	// again, if set, is the wait before the next pass.
	again time.Duration
}

// Reconcile gives a LotaModule one run, if it is this shard's.
func (c *Controller) Reconcile(ctx context.Context, key object.Key) (reconcile.Result, error) {
	if m, _ := c.Cluster.Module(ctx, c.Cluster.Cached, key); m != nil && !c.Shard.Has(m) && m.Status.ServedBy != c.Shard.Lease() && !c.Catalog.Serves(key) {
		return reconcile.Result{}, nil // if the cache lags, its next event brings the module back
	}
	m, err := c.Cluster.Module(ctx, c.Cluster.Live, key)
	switch {
	case err != nil:
		return reconcile.Result{}, err
	case m == nil:
		c.Catalog.Remove(key)
		c.Metrics.Forget(key.Ref())
		c.memos.Delete(key)
		c.Watches.Forget(key)
		return reconcile.Result{}, nil
	case !c.Life.Leading():
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	remembered, _ := c.memos.LoadOrStore(key, &memo{})
	r := &run{Controller: c, memo: remembered.(*memo), key: key, module: m, status: *m.Status.DeepCopy(), watch: c.Watches.Begin(key)}
	defer r.watch.End()

	var ours bool
	ours, r.again, err = c.Shard.Take(ctx, lifetime.Claim{
		Key: key, Object: m, ServedBy: &r.status.ServedBy, WriteStatus: r.writeStatus,
		Withdraw: c.Catalog.Remove, Busy: c.Lanes.Busy, Leases: c.Cluster.Live, Namespace: c.Cluster.StateNamespace,
	})
	if ours {
		err = r.serve(ctx)
	}
	if ours || err != nil {
		err = r.finish(ctx, err)
	}
	if apierrors.IsConflict(err) || ctx.Err() != nil {
		return reconcile.Result{RequeueAfter: lifetime.PollDelay}, nil
	}
	return reconcile.Result{RequeueAfter: r.again}, client.IgnoreNotFound(err)
}

func (r *run) serve(ctx context.Context) error {
	if r.module.DeletionTimestamp != nil {
		return r.finalize(ctx)
	}
	if err := r.Cluster.SetFinalizer(ctx, r.module, controllerutil.AddFinalizer); err != nil {
		return err
	}
	return r.offer(ctx)
}
