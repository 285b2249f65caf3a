// Package lifetime says whether this operator may still work: it leads its shard, and is not shutting down.
package lifetime

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

const (
	// LeaseDuration is how long a Lease lasts unless it is renewed.
	LeaseDuration = 15 * time.Second
	// savingTime is the most of the shutdown timeout that is kept for interrupted work to be saved.
	savingTime = 40 * time.Second
)

// Lifetime orders the end of the operator: no new work, then an interrupt, then the exit.
type Lifetime struct {
	// Working ends shortly before the shutdown timeout, and Saving at it.
	Working, Saving context.Context
	// Stop starts the clock.
	Stop func()

	// busy is read-locked by each reconcile, so that a write lock waits for them all.
	busy  sync.RWMutex
	lease *fencedLease
}

// New returns the lifetime of an operator with this shutdown timeout.
func New(timeout time.Duration) *Lifetime {
	working, interrupt := context.WithCancel(context.Background())
	saving, giveUp := context.WithCancel(context.Background())
	return &Lifetime{Working: working, Saving: saving, Stop: sync.OnceFunc(func() {
		time.AfterFunc(timeout-min(savingTime, timeout/3), interrupt)
		time.AfterFunc(timeout, giveUp)
	})}
}

// Enter admits one piece of work, which must call leave, unless the operator is ending.
func (l *Lifetime) Enter() (leave func(), admitted bool) { return l.busy.RUnlock, l.busy.TryRLock() }

// Wait returns once no work is under way. The manager does not wait after it has
// lost its Lease, which is just when a result may still be waiting for the API server.
func (l *Lifetime) Wait() {
	l.Stop()
	idle := make(chan struct{})
	go func() {
		l.busy.Lock()
		close(idle)
	}()
	select {
	case <-idle:
	case <-l.Saving.Done():
	}
}

// Leading reports whether no other operator can have taken over. A process that
// was frozen learns of its loss from leader election only seconds after it thaws.
func (l *Lifetime) Leading() bool {
	if l.lease == nil {
		return true
	}
	renewed := l.lease.renewed.Load()
	return renewed != nil && time.Since(*renewed) < LeaseDuration
}

// Elect has the manager run only while it holds a Lease.
func (l *Lifetime) Elect(config *rest.Config, namespace, name string, options *manager.Options) error {
	config = rest.CopyConfig(config)
	config.Timeout = LeaseDuration / 3 // one hung request must not cost the Lease
	leases, err := coordinationv1client.NewForConfig(config)
	if err != nil {
		return err
	}
	host, err := os.Hostname()
	if err != nil {
		return err
	}
	l.lease = &fencedLease{Interface: &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Client: leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + string(uuid.NewUUID())},
	}}
	options.LeaderElection, options.LeaderElectionID, options.LeaderElectionResourceLockInterface = true, name, l.lease
	options.LeaseDuration, options.LeaderElectionReleaseOnCancel = new(LeaseDuration), true
	return nil
}

// fencedLease remembers when the Lease was last known to be ours.
type fencedLease struct {
	resourcelock.Interface
	renewed atomic.Pointer[time.Time]
}

func (f *fencedLease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return f.write(ctx, record, f.Interface.Create)
}

func (f *fencedLease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return f.write(ctx, record, f.Interface.Update)
}

func (f *fencedLease) write(ctx context.Context, record resourcelock.LeaderElectionRecord, write func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	if record.HolderIdentity != f.Identity() {
		f.renewed.Store(nil)
		return write(ctx, record)
	}
	start := time.Now()
	err := write(ctx, record)
	if err == nil {
		f.renewed.Store(&start)
	}
	return err
}
