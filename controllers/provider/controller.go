// Package provider is the controller of LotaProviders. It installs each one, resolves its settings, and gives its types their CRDs.
package provider

import (
	"cmp"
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

// Controller is keyed by LotaProvider. Its exported fields must be set.
type Controller struct {
	Installer        *install.Installer
	Engines          map[v1alpha1.Engine]runner.Engine
	DefaultEngine    v1alpha1.Engine
	OperationTimeout time.Duration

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

	// memos holds a *memo for each LotaProvider.
	memos sync.Map
}

// memo is what is remembered of a LotaProvider between its runs.
type memo struct {
	// failures counts the runs in a row that failed, and unread those in which a source could not be read.
	failures, unread int
}

// run is one pass over a LotaProvider.
type run struct {
	*Controller
	key      object.Key
	provider *v1alpha1.LotaProvider
	status   v1alpha1.LotaProviderStatus
	memo     *memo
	watch    schedule.Run
	redactor redact.Redactor
	// again, if set, is the wait before the next pass.
	again time.Duration
}

// Reconcile gives a LotaProvider one run, if it is this shard's.
func (c *Controller) Reconcile(ctx context.Context, key object.Key) (reconcile.Result, error) {
	if c.belongsElsewhere(ctx, key) {
		return reconcile.Result{}, nil
	}
	p, err := c.Cluster.LiveProvider(ctx, key)
	switch {
	case err != nil:
		return reconcile.Result{}, err
	case p == nil:
		c.Catalog.Remove(key)
		c.Metrics.Forget(key.Ref())
		c.memos.Delete(key)
		c.Watches.Forget(key)
		return reconcile.Result{}, nil
	case !c.Life.Leading():
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	remembered, _ := c.memos.LoadOrStore(key, &memo{})
	r := &run{Controller: c, memo: remembered.(*memo), key: key, provider: p, status: *p.Status.DeepCopy(), watch: c.Watches.Begin(key)}
	defer r.watch.End()

	var ours bool
	ours, r.again, err = c.Shard.Take(ctx, lifetime.Claim{
		Key: key, Object: p, ServedBy: &r.status.ServedBy, WriteStatus: r.writeStatus,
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
	if r.provider.DeletionTimestamp != nil {
		return r.finalize(ctx)
	}
	if r.status.ObservedGeneration != r.provider.Generation {
		r.status.Warnings = nil // they were about other settings
	}
	if err := r.Cluster.SetFinalizer(ctx, r.provider, controllerutil.AddFinalizer); err != nil {
		return err
	}
	pkg, trouble := r.offer(ctx)
	if pkg == nil {
		return trouble
	}
	// The kinds do not wait for the settings, whose sources may be objects of those very kinds.
	return cmp.Or(trouble, r.installKinds(ctx, pkg))
}

// belongsElsewhere spares each shard a read of every other's providers. If the cache lags, its next event brings the provider back.
func (c *Controller) belongsElsewhere(ctx context.Context, key object.Key) bool {
	p, _ := c.Cluster.Provider(ctx, key)
	return p != nil && !c.Shard.Has(p) && p.Status.ServedBy != c.Shard.Lease() && !c.Catalog.Serves(key)
}
