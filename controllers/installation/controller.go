// Package installation is the controller of the installation as a whole. It follows the
// store and the mark of a new cluster, answers kubectl lota state, and labels the state namespace.
package installation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/internal/installation"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/store"
)

// Settings are the operator's.
type Settings struct {
	// Bucket is nil if there is no store. StoreName is its URL as people may see it.
	Bucket    store.Bucket
	Keys      store.Keys
	StoreName string
	// AwaitInit says that a cluster with no store, or an empty one, needs a person's word that it is new.
	AwaitInit bool
}

// Objects is the controller of those.
type Objects interface {
	// WakeAll queues every object that has a reason, or with "" every one.
	WakeAll(reason string)
	// Pause keeps an object's run from starting. It fails if one is under way.
	Pause(key object.Key) (release func(), err error)
}

// Controller runs while this operator leads its shard.
type Controller struct {
	Settings
	// Objects and RoleChanged must be set before Start.
	Objects     Objects
	RoleChanged func(context.Context)
	// Records are kept in Store, which is nil if there is none.
	Records *state.Records
	Store   *store.Store

	cluster    *cluster.Cluster
	namespaces corev1client.NamespaceInterface
	clusterID  string
	mark       installation.Mark

	// keeper and initialized belong to the goroutine of Start. The rest has what others may read of them.
	keeper      installation.Keeper
	initialized bool
	standing    atomic.Pointer[installation.Standing]
	sweep       atomic.Pointer[state.Sweep]
	syncing     atomic.Pointer[string]
	started     chan struct{}
	startedAt   time.Time

	stepNow, labelNow chan struct{}
	requests          workqueue.TypedRateLimitingInterface[string]
}

// New finds out which cluster this is, and on its first start there, whether LOTA has run in it before.
func New(ctx context.Context, settings Settings, in *cluster.Cluster, core corev1client.CoreV1Interface) (*Controller, error) {
	c := &Controller{
		Settings: settings, cluster: in, namespaces: core.Namespaces(), started: make(chan struct{}), stepNow: make(chan struct{}, 1), labelNow: make(chan struct{}, 1),
		requests: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](100*time.Millisecond, 5*time.Second)),
	}
	own, err := c.namespaces.Get(ctx, in.StateNamespace, metav1.GetOptions{})
	system, systemErr := c.namespaces.Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err = cmp.Or(err, systemErr); err != nil {
		return nil, fmt.Errorf("reading a namespace (does the operator have the roles of this release?): %w", err)
	}
	c.clusterID, c.mark = string(system.UID), installation.Mark{ConfigMaps: core.ConfigMaps(own.Name), Namespace: own.Name, UID: own.UID}
	if c.Bucket != nil {
		c.Store = store.New(store.Options{Bucket: c.Bucket, Keys: c.Keys, Cluster: c.clusterID, Now: func() time.Time { return time.Now().UTC() }, Alarm: func() { poke(c.stepNow) }})
	}
	c.Records = state.NewRecords(core.Secrets(own.Name), own.Name).WithStore(c.Store)
	c.keeper = installation.Keeper{Store: c.Store, Records: c.Records}
	c.standing.Store(&installation.Standing{})
	c.sweep.Store(&state.Sweep{})
	if c.initialized = !c.AwaitInit; c.AwaitInit {
		err = c.startMark(ctx)
	}
	return c, err
}

// startMark marks an installation from before there were marks. This release makes the ConfigMap before it
// holds a Lease or writes a record, so without that, either of those is the work of an earlier one.
func (c *Controller) startMark(ctx context.Context) error {
	if _, exists, err := c.mark.Read(ctx); exists || err != nil {
		return err
	}
	lease := &coordinationv1.Lease{}
	err := c.cluster.Live.Get(ctx, client.ObjectKey{Namespace: c.mark.Namespace, Name: c.cluster.Shard.Lease()}, lease)
	upgraded := lease.Spec.RenewTime != nil && !lease.Spec.RenewTime.Time.Before(lease.CreationTimestamp.Time) // a restored one was last renewed before it was made
	if err = client.IgnoreNotFound(err); err == nil && !upgraded {
		upgraded, err = c.Records.HasOwnRecord(ctx)
	}
	if err == nil {
		err = c.mark.Start(ctx, upgraded)
	}
	if err != nil {
		return fmt.Errorf("starting the ConfigMap %s (does the operator have the roles of this release?): %w", installation.MarkName, err)
	}
	return nil
}

func poke(now chan struct{}) {
	select {
	case now <- struct{}{}:
	default:
	}
}

// ConfigMapChanged is told of each one in the state namespace.
func (c *Controller) ConfigMapChanged(name string) {
	if installation.IsRequest(name) {
		c.requests.Add(name)
	}
	if name == installation.MarkName || installation.IsRequest(name) { // another shard may have served a takeover
		poke(c.stepNow)
	}
}

// Idle returns why objects may only show what they would do, or nil. It waits until that is known.
func (c *Controller) Idle(ctx context.Context) (*problem.Problem, error) {
	select {
	case <-c.started:
		return c.standing.Load().Idle(c.mark), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Started returns the time before which this process has run no object. It is zero until then.
func (c *Controller) Started() time.Time {
	select {
	case <-c.started:
		return c.startedAt
	default:
		return time.Time{}
	}
}

// The times between two looks at the store: while all is well, and while it is not.
const stepInterval, retryInterval = 10 * time.Second, 2 * time.Second

// Start implements manager.Runnable. It fails only for a store that must not be used.
func (c *Controller) Start(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	var others sync.WaitGroup
	defer others.Wait()
	defer stop()
	others.Go(func() { c.serveRequests(ctx) })
	others.Go(func() { c.keepLabel(ctx) })
	for told := ""; ctx.Err() == nil; {
		err := c.step(ctx)
		switch {
		case errors.Is(err, store.ErrUnsafe):
			return fmt.Errorf("--state-store: %w", err)
		case err == nil:
			told = ""
			sleep(ctx, stepInterval, c.stepNow)
			continue
		case err.Error() != told && ctx.Err() == nil:
			told = err.Error()
			log.FromContext(ctx).Error(err, "Could not follow the store or the mark of the installation; this is retried")
		}
		sleep(ctx, retryInterval, nil)
	}
	return nil
}

func sleep(ctx context.Context, most time.Duration, cutShort <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-cutShort:
	case <-time.After(most):
	}
}

func (c *Controller) step(ctx context.Context) error {
	if err := c.followMark(ctx); err != nil {
		return err
	}
	hadTrouble := c.Store != nil && c.Store.Trouble() != nil
	err := c.keeper.Step(ctx, installation.Cluster{
		Initialized: c.initialized, Secrets: c.cluster.StateSecrets, Sweepers: 16,
		Announce: func(standing installation.Standing) { c.announce(ctx, standing) },
		Progress: func(done, all int) { c.syncing.Store(new(fmt.Sprintf("%d of %d records", done, all))) },
	})
	c.syncing.Store(nil)
	c.sweep.Store(new(c.keeper.Last))
	if err == nil && hadTrouble {
		c.Objects.WakeAll(v1alpha1.ReasonStoreUnavailable)
	}
	return err
}

// followMark takes the mark away once the store has an owner. That store then stands in for it, and no empty one does.
func (c *Controller) followMark(ctx context.Context) error {
	if !c.AwaitInit {
		return nil
	}
	set, exists, err := c.mark.Read(ctx)
	switch {
	case err != nil:
		return err
	case !exists:
		return c.mark.Start(ctx, c.initialized)
	case set && c.keeper.Standing.Owner.Turn > 0:
		set, err = false, c.mark.Write(ctx, false)
	}
	c.initialized = set
	return err
}

func (c *Controller) announce(ctx context.Context, standing installation.Standing) {
	log.FromContext(ctx).Info("The role of this cluster is "+string(standing.Role), "cluster", c.clusterID, "owner", standing.Owner.Cluster)
	poke(c.stepNow)
	if before := c.standing.Swap(&standing); before.Role == installation.Starting {
		c.startedAt = time.Now().Truncate(time.Millisecond)
		close(c.started)
	} else {
		c.Objects.WakeAll("")
		c.RoleChanged(ctx)
	}
}
