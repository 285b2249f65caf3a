package installation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lota-operator/lota/controllers/internal/lifetime"
	"github.com/lota-operator/lota/internal/installation"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/store"
)

func (c *Controller) serveRequests(ctx context.Context) {
	context.AfterFunc(ctx, c.requests.ShutDown)
	for {
		name, ended := c.requests.Get()
		if ended {
			return
		}
		if err := c.mark.Serve(ctx, name, func(r installation.Request) (installation.Answer, bool) { return c.answer(ctx, r) }); err != nil {
			c.requests.AddRateLimited(name)
		} else {
			c.requests.Forget(name)
		}
		c.requests.Done(name)
	}
}

// errElsewhere is for a request about an object that another shard runs.
var errElsewhere = errors.New("it is another shard's")

func (c *Controller) answer(ctx context.Context, r installation.Request) (answer installation.Answer, ours bool) {
	var err error
	switch {
	case r.Verb == installation.VerbStatus:
	case r.Verb == installation.VerbForget:
		err = c.Records.Delete(ctx, r.Object, r.Record, true)
	case c.Store == nil:
		err = errors.New("the operator has no store: see --state-store, or the chart's state.store")
	case r.Verb == installation.VerbTakeover:
		err = c.takeOver(ctx, r.Number)
	case r.Verb == installation.VerbVersions:
		if answer.Versions, err = c.Records.Versions(ctx, r.Object); err == nil {
			answer.SetAside, err = c.Store.Aside(ctx, r.Object)
		}
	case r.Verb == installation.VerbRollback:
		answer.Number, err = c.rollBack(ctx, r.Object, r.Number)
	default:
		err = fmt.Errorf("this release of the operator does not know the request %q", r.Verb)
	}
	answer.Error, answer.Status = explain(err), c.status(ctx)
	return answer, !errors.Is(err, errElsewhere)
}

func explain(err error) string {
	switch p := problem.In(err); {
	case err == nil:
		return ""
	case p != nil:
		return p.Cause + ". " + p.Advice
	case errors.Is(err, store.ErrNotOwner):
		return "this cluster does not own the store"
	default:
		return err.Error()
	}
}

func (c *Controller) status(ctx context.Context) installation.Status {
	s := installation.Status{Role: c.standing.Load().Role, Cluster: c.clusterID, Store: c.StoreName}
	if c.Store == nil {
		return s
	}
	if c.Store.Trouble() == nil {
		_, _ = c.Store.LookUpOwner(ctx) // a failure is trouble
	}
	health, unusable := c.Store.Health(), c.sweep.Load().Unusable
	s.Owner, s.Trouble, s.Records, s.Behind = c.Store.Owner(), explain(c.Store.Trouble()), health.Records, health.Behind
	if s.Role == installation.Active && s.Owner.Turn == 0 {
		s.Role = installation.Unknown
	} else if s.Role == installation.Active && s.Owner.Cluster != c.clusterID {
		s.Role = installation.Standby
	}
	for _, key := range slices.SortedFunc(maps.Keys(unusable), object.CompareKeys)[:min(len(unusable), mostUnusable)] {
		s.Unusable = append(s.Unusable, fmt.Sprintf("%s: %v", key, unusable[key]))
	}
	s.Syncing = *cmp.Or(c.syncing.Load(), new(""))
	return s
}

const mostUnusable = 100

// takeOver succeeds the owner that a person has been shown, and no later one.
func (c *Controller) takeOver(ctx context.Context, turn uint64) error {
	owner, err := c.Store.LookUpOwner(ctx)
	switch err = cmp.Or(err, c.Store.Trouble()); {
	case err != nil || owner.Cluster == c.clusterID:
		return err
	case c.standing.Load().Role == installation.Starting:
		return errors.New("the operator is still reading the store: try again in a moment")
	case c.standing.Load().Role == installation.New:
		return errors.New("the store is empty, so there is nothing to take over")
	case owner.Turn == turn:
		owner, err = c.Store.TakeOver(ctx, owner)
	}
	if err == nil && owner.Cluster != c.clusterID {
		return fmt.Errorf("the cluster %s has taken the store over meanwhile", owner.Cluster)
	}
	return err
}

// runPatience is how long a rollback waits for its object's run to end. Most are checks, which nobody can see coming.
const runPatience = 15 * time.Second

// rollBack is for the shard that runs the object, since only that can keep it from running.
func (c *Controller) rollBack(ctx context.Context, key object.Key, to uint64) (uint64, error) {
	o, err := c.cluster.Get(ctx, key)
	if err != nil {
		return 0, err
	} else if o != nil {
		if server, _ := c.cluster.Server(ctx, o.Provider(), false); server != nil && !c.cluster.Shard.Has(server) { // a cache that fails knows of none
			return 0, errElsewhere
		}
	}
	var release func()
	if wait.PollUntilContextTimeout(ctx, lifetime.PollDelay, runPatience, true, func(context.Context) (bool, error) {
		release, err = c.Objects.Pause(key)
		return err == nil, nil
	}) != nil {
		return 0, fmt.Errorf("%s is being worked on: try again, or suspend it first", key)
	}
	defer release()
	number, err := c.Records.Rollback(ctx, key, to)
	if errors.Is(err, state.ErrChanged) && number > 0 { // the store has it, and the object's next run reads it from there
		err = nil
	}
	return number, err
}
