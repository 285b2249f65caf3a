// Package server is what the controllers of LotaProviders and of LotaModules share. Both kinds serve objects: they
// are taken by a shard, offered to their objects, reported on, and kept until their objects are gone.
package server

import (
	"context"
	"errors"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/controllers/internal/crds"
	"github.com/lota-operator/lota/controllers/internal/lifetime"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/metrics"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
)

// Parts are what both controllers work with. All must be set.
type Parts struct {
	Installer   *install.Installer
	Cluster     *cluster.Cluster
	Catalog     *catalog.Catalog
	CRDs        *crds.Writer
	Records     *state.Records
	NewResolver func(schedule.Run, *redact.Redactor) *inputs.Resolver
	Events      report.Announcer
	Metrics     *metrics.Metrics

	Watches *schedule.Watches
	Lanes   *schedule.Lanes
	Life    *lifetime.Lifetime
	Shard   lifetime.Shard
}

// Controller is keyed by LotaProvider, or by LotaModule. M is what else is remembered of each between its runs.
type Controller[M any] struct {
	Parts
	Queue priorityqueue.PriorityQueue[object.Key]

	// memos holds a *memo for each key.
	memos sync.Map
}

type memo[M any] struct {
	// failures counts the runs in a row that failed, and unread those in which a request failed.
	failures, unread int
	own              M
}

// Steps are what each of the two kinds does in its own way, in one run.
type Steps interface {
	// Object is as it was last read or written, and Status is the one that WriteStatus will write.
	Object() client.Object
	Status() Status
	// WriteStatus is a compare-and-swap, which is what makes status.servedBy a lock.
	WriteStatus(context.Context) error
	// Offer hands it to its objects, and OfferToDelete does so as far as their deletions need. Withdraw stops new work.
	Offer(context.Context) error
	OfferToDelete(context.Context) error
	Withdraw()
	// Forget removes what is kept for it beside its settings.
	Forget(context.Context) error
	// Summarize completes the status, and returns the message for when all is well.
	Summarize() string
}

// Status points at the fields that both kinds have.
type Status struct {
	ObservedGeneration             *int64
	Conditions                     *[]metav1.Condition
	ServedBy, LastHandledReconcile *string
}

// Run is one pass over a LotaProvider or a LotaModule.
type Run[M any] struct {
	*Controller[M]
	Key      object.Key
	Watch    schedule.Run
	Redactor redact.Redactor
	Memo     *M
	// Again, if set, is the wait before the next pass.
	Again time.Duration
	// Core, if set, stands in for the cluster's Secrets and ConfigMaps.
	Core inputs.Core

	memo  *memo[M]
	steps Steps
}

// Serve gives a LotaProvider or a LotaModule one run, if it is this shard's.
func (c *Controller[M]) Serve(ctx context.Context, key object.Key, stepsOf func(*Run[M], client.Object) Steps) (reconcile.Result, error) {
	// This spares each shard a read of every other's. If the cache lags, its next event brings the key back.
	if s, _ := c.Cluster.Server(ctx, key, false); s != nil && !c.Shard.Has(s) && s.ServedBy != c.Shard.Lease() && !c.Catalog.Serves(key) {
		return reconcile.Result{}, nil
	}
	live, err := c.Cluster.Server(ctx, key, true)
	switch {
	case err != nil:
		return reconcile.Result{}, err
	case live == nil:
		c.Catalog.Remove(key)
		c.Metrics.Forget(key.Ref())
		c.memos.Delete(key)
		c.Watches.Forget(key)
		return reconcile.Result{}, nil
	case !c.Life.Leading():
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	remembered, _ := c.memos.LoadOrStore(key, &memo[M]{})
	r := &Run[M]{Controller: c, Key: key, Watch: c.Watches.Begin(key), memo: remembered.(*memo[M])}
	defer r.Watch.End()
	r.Memo, r.steps = &r.memo.own, stepsOf(r, live.Object)

	var ours bool
	ours, r.Again, err = c.Shard.Take(ctx, lifetime.Claim{
		Key: key, Object: live.Object, ServedBy: r.steps.Status().ServedBy, WriteStatus: r.steps.WriteStatus,
		Withdraw: c.Catalog.Remove, Busy: c.Lanes.Busy, Leases: c.Cluster.Live, Namespace: c.Cluster.StateNamespace,
	})
	if ours {
		err = r.work(ctx)
	}
	if ours || err != nil {
		err = r.Finish(ctx, err)
	}
	if apierrors.IsConflict(err) || ctx.Err() != nil {
		return reconcile.Result{RequeueAfter: lifetime.PollDelay}, nil
	}
	return reconcile.Result{RequeueAfter: r.Again}, client.IgnoreNotFound(err)
}

// Aside returns a run that only reads, for a preview. It has no steps, and nothing wakes it.
func (c *Controller[M]) Aside(key object.Key, core inputs.Core) *Run[M] {
	r := &Run[M]{Controller: c, Key: key, Core: core, Watch: schedule.NewWatches(func(object.Key, bool) {}).Begin(key), memo: &memo[M]{unread: report.QuietRetries}}
	r.Memo = &r.memo.own
	return r
}

// Resolver returns a new one for the run's sources.
func (r *Run[M]) Resolver() *inputs.Resolver {
	resolver := r.NewResolver(r.Watch, &r.Redactor)
	if r.Core != nil {
		resolver.Core = r.Core
	}
	return resolver
}

// Explain returns the problem in an error, with a cause that is fit to be shown, or nil.
func (r *Run[M]) Explain(err error) error {
	p := problem.From(err, v1alpha1.ReasonInstallFailed)
	if p == nil {
		return nil
	}
	return problem.New(p.Reason, "%s", status.Message(&problem.Problem{Cause: p.Cause}, &r.Redactor))
}

func (r *Run[M]) work(ctx context.Context) error {
	if r.steps.Object().GetDeletionTimestamp() != nil {
		return r.finalize(ctx)
	}
	if err := r.Cluster.SetFinalizer(ctx, r.steps.Object(), controllerutil.AddFinalizer); err != nil {
		return err
	}
	return r.steps.Offer(ctx)
}

// Passes reports whether an error is too brief to be told: ErrNotNow, or one of the first few requests in a row that fail.
func (r *Run[M]) Passes(err error) bool {
	switch {
	case !problem.IsPlain(err):
		r.memo.unread = 0
		return false
	case errors.Is(err, problem.ErrNotNow):
		return true
	}
	r.memo.unread++
	r.Again = schedule.Retry(r.memo.unread)
	return r.memo.unread <= report.QuietRetries
}
