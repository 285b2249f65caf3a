// Package object is the controller of the objects of every generated kind. It has the queue, finds what serves
// each object, hands that to package reconcile, and writes the finalizer, the status and the Events.
package object

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/controllers/internal/lifetime"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/metrics"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/ownership"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/publish"
	"github.com/lota-operator/lota/internal/reconcile"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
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
	Records     *state.Records
	Secrets     publish.Writer
	NewResolver func(schedule.Run, *redact.Redactor) *inputs.Resolver
	Events      report.Announcer
	Runs        reconcile.Runs
	Metrics     *metrics.Metrics
	// Idle returns why this cluster may change nothing, or nil.
	Idle func(context.Context) (*problem.Problem, error)
	// Line is as in a subject.Env.
	Line runner.Line

	Queue   priorityqueue.PriorityQueue[object.Key]
	Watches *schedule.Watches
	Lanes   *schedule.Lanes
	Life    *lifetime.Lifetime
	Shard   lifetime.Shard

	// turns holds a channel for each object of a preview that waits for its turn.
	turns sync.Map

	// lastTold is when an object has last said that it waits for a turn, in nanoseconds.
	lastTold atomic.Int64

	memos  memos
	claims ownership.Claims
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

// WakeAll queues every object that has a reason, or with "" every one.
func (c *Controller) WakeAll(reason string) {
	c.Cluster.Kinds.Each(func(u *unstructured.Unstructured) {
		if reason == "" || object.ReadyOf(u).Reason == reason {
			c.Wake(object.KeyOf(u), false)
		}
	})
}

// Pause keeps an object's run from starting. It fails with problem.ErrStale if one is under way.
func (c *Controller) Pause(key object.Key) (release func(), err error) {
	running := &c.memos.of(key).running
	if !running.TryLock() {
		return nil, problem.ErrStale
	}
	return func() {
		running.Unlock()
		c.Wake(key, true)
	}, nil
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
	if c.claims.Cached(key, tags); slices.Contains(tags, state.SlippedTag) {
		c.Wake(key, false)
	}
}

// Reconcile waits for the object's turn, and gives it one run.
func (c *Controller) Reconcile(ctx context.Context, key object.Key) (ctrl.Result, error) {
	idle, err := c.Idle(ctx)
	if err != nil {
		return ctrl.Result{}, nil // the operator is ending
	}
	leave, admitted := c.Life.Enter()
	if !admitted {
		return ctrl.Result{}, nil
	}
	defer leave()

	kind, memo := c.Cluster.Kinds.Lookup(key.Group, key.Kind), c.memos.of(key)
	memo.running.Lock()
	defer memo.running.Unlock()
	o, err := fetch(ctx, kind, key, memo)
	slipped := o == nil && err == nil && c.Life.Leading()
	if slipped && idle != nil { // its resource is not this cluster's to destroy
		c.slips.Delete(key)
	} else if slipped {
		o, err = c.standIn(ctx, kind, key)
	} else if o != nil {
		err = c.chooseModule(ctx, kind, o)
	}
	switch {
	case ctx.Err() != nil || !c.Life.Leading():
		c.Lanes.Release(key)
		return ctrl.Result{RequeueAfter: time.Second}, nil
	case errors.Is(err, problem.ErrNotNow):
		c.Lanes.Release(key)
		return memo.retry(), nil
	case err != nil:
		c.Lanes.Release(key)
		return ctrl.Result{}, err
	case o == nil:
		c.forget(key)
		return ctrl.Result{}, nil
	case !c.Lanes.Acquire(key, o.Provider(), c.limitOf(o.Provider()), memo.urgent.Load() || hasNews(o)):
		return c.park(ctx, kind, o, memo), nil
	}
	defer c.Lanes.Release(key)
	memo.urgent.Store(false)

	h := &handle{Controller: c, kind: kind, object: o, standIn: slipped, idle: idle, memo: memo, edited: o.Status.ObservedGeneration != o.Generation || memo.hasSaidThatItWaits}
	memo.waitingSince, memo.hasSaidThatItWaits = time.Time{}, false
	watch := c.Watches.Begin(key)
	defer watch.End()
	return h.finish(ctx, c.run(ctx, h, watch)), nil
}

// run hands an object to the pipeline.
func (c *Controller) run(ctx context.Context, h *handle, watch schedule.Run) (result reconcile.Result) {
	env := c.envOf(h.kind, h.object, watch)
	env.Memo = &h.memo.engine
	defer survivePanic(ctx, env.Redactor, &result.Err)
	definition, err := c.define(ctx, h.kind, env)
	result.Request = reconcile.Request{Definition: definition, Memory: h.memo.pipeline, StandIn: h.standIn, Idle: h.idle}
	if h.unserved, h.redactor = definition.Terms.UID == "", env.Redactor; err == nil && h.object.Terminating() {
		err = h.confirmDeletion(ctx)
	} else if err == nil && h.edited {
		h.Show(problem.New(v1alpha1.ReasonProgressing, "Planning").Advise(problem.AdviceWait), false)
	}
	if result.Err = err; err != nil {
		return result
	}
	return reconcile.Run(ctx, c.assessor(c.Cluster, c.Cluster), c.executor(h), result.Request)
}

func (c *Controller) assessor(view reconcile.Cluster, holders ownership.Directory) reconcile.Assessor {
	return reconcile.Assessor{Cluster: view, Owners: ownership.Owners{Directory: holders, Pending: c.claims.Pending}, Approvals: c.Cluster}
}

func (c *Controller) executor(h reconcile.Handle) reconcile.Executor {
	return reconcile.Executor{
		Object: h, Cluster: c.Cluster, Records: c.Records, Secrets: c.Secrets, Owners: c.assessor(c.Cluster, c.Cluster).Owners, Claims: &c.claims, Runs: c.Runs,
		Life: reconcile.Life{Working: c.Life.Working, Saving: c.Life.Saving, Leading: c.Life.Leading},
	}
}

// survivePanic must be deferred. controller-runtime would log the panic's value, which can quote a secret.
func survivePanic(ctx context.Context, redactor *redact.Redactor, err *error) {
	if cause := recover(); cause != nil {
		*err = errors.New(redactor.Message(fmt.Sprint("LOTA has a bug: ", cause)))
		log.FromContext(ctx).Error(*err, "A reconcile panicked", "stack", string(debug.Stack()))
	}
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

// forget drops all that is held in memory for an object that is gone.
func (c *Controller) forget(key object.Key) {
	c.memos.byKey.Delete(key)
	c.claims.Forget(key)
	c.Watches.Forget(key)
	c.Lanes.Release(key)
}
