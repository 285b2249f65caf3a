// Package installation decides whether this cluster may change anything: it owns the store, or a
// person has said that it is no rebuilt one. It also has what kubectl lota state asks of the operator.
package installation

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/store"
)

// Role is what a cluster may do.
type Role string

// The roles.
const (
	// Starting runs no object, since the store has yet to answer.
	Starting Role = ""
	// Active runs objects. With a store, each change still has to be confirmed by that.
	Active  Role = "Active"
	Standby Role = v1alpha1.ReasonStandby
	New     Role = v1alpha1.ReasonNewInstallation
	// Unknown is what people are told of an Active cluster that has not been able to read who owns the store.
	Unknown Role = "Unknown"
)

// Standing is a role, with what people are told of it.
type Standing struct {
	Role  Role
	Owner store.Owner
}

// NoChange follows the cause that Idle gives, for an object with nothing to do.
const NoChange = "It needs no change"

// Idle returns why the objects of a cluster only show what they would do, or nil.
func (s Standing) Idle(mark Mark) *problem.Problem {
	switch {
	case s.Role == New:
		return problem.New(string(New), "LOTA cannot tell whether this cluster is new or rebuilt, so it changes nothing yet").
			Advise("If LOTA has managed these resources before, give it the old store, or run kubectl lota state restore. If not: kubectl lota state init ; or: %s", mark.Command())
	case s.Role != Standby:
		return nil
	}
	why := "The cluster " + s.Owner.Cluster + " owns the store"
	if s.Owner.Turn == 0 {
		why = "The store has records, and names no owner"
	}
	return problem.New(string(Standby), "%s, so nothing is changed here, and deleting the object leaves its resources", why).
		Advise("To make this cluster the owner: kubectl lota state takeover")
}

// Cluster is what a Keeper is told of the cluster.
type Cluster struct {
	// Initialized says that an empty store, or none, may be taken for the truth.
	Initialized bool
	// Secrets returns the metadata of those in the state namespace. It may be a little out of date.
	Secrets func(context.Context) ([]metav1.Object, error)
	// Sweepers is how many records are synced at once.
	Sweepers int
	// Announce is told of each new standing, and Progress of how a long sync is going.
	Announce func(Standing)
	Progress func(done, all int)
}

// Keeper keeps a cluster's standing and its records up to date with the store. It is not safe for concurrent use.
type Keeper struct {
	// Store is nil if there is none. Records must have it too.
	Store   *store.Store
	Records *state.Records

	Standing Standing
	// Last is the last sync of all records.
	Last      state.Sweep
	probed    bool
	nextSweep time.Time
}

// The time between two syncs of all records, for each page of a listing, since each costs money. Those of an owner rarely find anything.
const (
	ownerSweep, standbySweep = time.Minute, 10 * time.Second
	filesPerPage             = 1000
)

// Step looks at the store once. An error that wraps store.ErrUnsafe is final. After any other, a later step may succeed.
func (k *Keeper) Step(ctx context.Context, c Cluster) error {
	if k.Store == nil {
		k.become(c, map[bool]Role{true: Active, false: New}[c.Initialized], store.Owner{})
		return nil
	}
	err := k.follow(ctx, c)
	if k.Standing.Role == Starting && k.Store.Trouble() != nil && !errors.Is(err, store.ErrUnsafe) { // checks go on, and each change meets the trouble
		k.become(c, Active, store.Owner{})
	}
	return err
}

func (k *Keeper) become(c Cluster, role Role, owner store.Owner) {
	if next := (Standing{role, owner}); next != k.Standing {
		k.Standing = next
		c.Announce(next)
	}
}

func (k *Keeper) follow(ctx context.Context, c Cluster) error {
	owner, err := k.Store.LookUpOwner(ctx)
	if err != nil {
		return err
	}
	if owner.Turn > 0 && owner.Cluster != k.Store.Cluster && k.Standing.Role != Starting {
		k.become(c, Standby, owner)
	}
	if !k.probed || k.Store.Trouble() != nil {
		if err := k.Store.Probe(ctx); err != nil {
			return err
		}
		k.probed = true
	}
	if owner.Turn == 0 {
		if owner, err = k.claimIfEmpty(ctx, c); owner.Turn == 0 {
			return err
		}
	}
	role, interval := Standby, standbySweep
	if owner.Cluster == k.Store.Cluster {
		role, interval = Active, ownerSweep
	}
	if !k.Store.IsCaughtUp() {
		if err := k.sweep(ctx, c); err != nil {
			return err
		}
		k.Store.NoteCaughtUp(owner)
		k.nextSweep = time.Time{} // an owner can only now write what the store lacks
	}
	if k.become(c, role, owner); k.Store.Now().Before(k.nextSweep) {
		return nil
	}
	if err := k.sweep(ctx, c); err != nil {
		return err
	}
	k.nextSweep = k.Store.Now().Add(interval * time.Duration(1+k.Last.Files/filesPerPage))
	return nil
}

// claimIfEmpty deals with a store that has no owner. It returns the owner afterwards, if there is one.
func (k *Keeper) claimIfEmpty(ctx context.Context, c Cluster) (store.Owner, error) {
	switch histories, err := k.Store.Histories(ctx); {
	case err != nil:
		return store.Owner{}, err
	case len(histories) > 0:
		k.become(c, Standby, store.Owner{})
	case !c.Initialized:
		k.become(c, New, store.Owner{})
	default:
		return k.Store.TakeOver(ctx, store.Owner{})
	}
	return store.Owner{}, nil
}

func (k *Keeper) sweep(ctx context.Context, c Cluster) error {
	secrets, err := c.Secrets(ctx)
	if err != nil {
		return err
	}
	sweep, err := k.Records.SyncAll(ctx, secrets, c.Sweepers, c.Progress)
	if err == nil {
		k.Last = sweep
	}
	return err
}
