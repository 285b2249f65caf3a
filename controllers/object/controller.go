// Package object is the controller of the objects of every generated kind. It gathers facts, tells them to
// the ledger, does what the ledger allows, and reports. run.go is one object's path, and each step has a file.
package object

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/catalog"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/controllers/internal/lifetime"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/metrics"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
)

// The priorities in the queue.
const (
	priorityRoutine = iota
	priorityUrgent
	priorityTurn // the object holds a turn, which stands idle until it runs
)

// Controller is keyed by object. Its exported fields must be set.
type Controller struct {
	Installer        *install.Installer
	DefaultEngine    v1alpha1.Engine
	OperationTimeout time.Duration

	Cluster     *cluster.Cluster
	Catalog     *catalog.Catalog
	Records     *state.Store
	Secrets     corev1client.SecretsGetter
	NewResolver func(schedule.Run, *redact.Redactor) *inputs.Resolver
	Events      report.Announcer
	Metrics     *metrics.Metrics

	Queue   priorityqueue.PriorityQueue[object.Key]
	Watches *schedule.Watches
	Lanes   *schedule.Lanes
	Life    *lifetime.Lifetime
	Shard   lifetime.Shard

	// previews is true of the copy that a Previewer runs on.
	previews bool
	// turns holds a channel for each object of a preview that waits for its turn.
	turns sync.Map

	memos  memos
	claims claims
	// slips holds a *ledger.Slipped for each object that has gone past its finalizer, until its record says so.
	slips sync.Map
}

// Wake queues an object. Urgent work goes before drift checks.
func (c *Controller) Wake(key object.Key, urgent bool) {
	if !urgent {
		c.Queue.Add(key)
		return
	}
	c.memos.of(key).urgent.Store(true)
	c.Queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(priorityUrgent)}, key)
}

// Resume queues an object that has been given its turn.
func (c *Controller) Resume(key object.Key) {
	if turn, previewed := c.turns.LoadAndDelete(key); previewed {
		close(turn.(chan struct{}))
	} else if key.Kind != previewTurn {
		c.Queue.AddWithOpts(priorityqueue.AddOpts{Priority: new(priorityTurn)}, key)
	}
}

// RecordCached is told of each version of a record that the cache gets.
func (c *Controller) RecordCached(key object.Key, tags []string) {
	if c.claims.dropIfAmong(key, tags); slices.Contains(tags, state.SlippedTag) {
		c.Wake(key, false)
	}
}

// Reconcile waits for the object's turn, and gives it one run.
func (c *Controller) Reconcile(ctx context.Context, key object.Key) (reconcile.Result, error) {
	leave, admitted := c.Life.Enter()
	if !admitted {
		return reconcile.Result{}, nil
	}
	defer leave()

	kind, memo := c.Cluster.Kinds.Lookup(key.Group, key.Kind), c.memos.of(key)
	memo.running.Lock()
	defer memo.running.Unlock()
	o, err := fetch(ctx, kind, key, memo)
	slipped := o == nil && err == nil && c.Life.Leading()
	if slipped {
		o, err = c.standIn(ctx, kind, key)
	} else if o != nil {
		err = c.chooseModule(ctx, kind, o)
	}
	switch {
	case ctx.Err() != nil || !c.Life.Leading():
		c.Lanes.Release(key)
		return reconcile.Result{RequeueAfter: time.Second}, nil
	case errors.Is(err, report.ErrNotNow):
		c.Lanes.Release(key)
		return memo.retry(), nil
	case err != nil:
		c.Lanes.Release(key)
		return reconcile.Result{}, err
	case o == nil:
		c.forget(key)
		return reconcile.Result{}, nil
	case !c.Lanes.Acquire(key, o.Provider(), c.concurrencyOf(o.Provider()), memo.urgent.Load() || hasNews(o)):
		return reconcile.Result{}, nil
	}
	defer c.Lanes.Release(key)
	memo.urgent.Store(false)

	r := &run{Controller: c, key: key, kind: kind, object: o, slipped: slipped, memo: memo, watch: c.Watches.Begin(key)}
	r.edited = o.Status.ObservedGeneration != o.Generation
	defer r.watch.End()
	return r.finish(ctx, r.work(ctx)), nil
}

// fetch returns the object from the cache, unless that lacks our own last write, or fields.
func fetch(ctx context.Context, kind *kinds.Kind, key object.Key, memo *memo) (*object.Object, error) {
	if kind == nil {
		return nil, nil
	}
	o, err := kind.Cached(key)
	if o == nil {
		return nil, err
	}
	if order, _ := resourceversion.CompareResourceVersion(o.ResourceVersion, memo.written); order < 0 || kind.Pruned() {
		return kind.Live(ctx, key)
	}
	return o, nil
}

func (c *Controller) concurrencyOf(provider object.Key) int {
	if p := c.Catalog.Get(provider); p != nil {
		return p.Concurrency
	}
	if m := c.Catalog.Module(provider); m != nil {
		return cmp.Or(int(m.Spec.Concurrency), catalog.DefaultConcurrency[v1alpha1.EngineWorkspace])
	}
	return catalog.DefaultConcurrency[c.DefaultEngine]
}

// forget drops all that is held in memory for an object that is gone.
func (c *Controller) forget(key object.Key) {
	c.memos.byKey.Delete(key)
	c.claims.drop(key)
	c.Watches.Forget(key)
	c.Lanes.Release(key)
}
