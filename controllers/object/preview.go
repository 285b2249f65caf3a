package object

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/ownership"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/reconcile"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/rollout"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/tfschema"
)

// ServerOf returns the LotaProvider or the LotaModule that an object would have.
func (c *Controller) ServerOf(ctx context.Context, o *object.Object) object.Key {
	if kind := c.Cluster.Kinds.Lookup(o.Key().Group, o.Kind); kind != nil {
		_ = c.chooseModule(ctx, kind, o) // it then has none, which its result says
	}
	return o.Provider()
}

// loadingPatience is how long a preview waits for a provider that is being loaded.
const loadingPatience = 30 * time.Second

// World is a cluster as it would be.
type World struct {
	Cluster   reconcile.Cluster
	Holders   ownership.Directory
	Foresight inputs.Foresight
	Catalog   *catalog.Catalog
}

// Preview assesses an object as it would be, in a cluster as that would be, and executes nothing.
func (c *Controller) Preview(ctx context.Context, o *object.Object, world World) (prospect reconcile.Prospect) {
	failed := c.assess(ctx, o, world, func(p reconcile.Proposal) (err error) {
		prospect, err = p.Prospect(ctx)
		return err
	})
	if key := o.Key(); failed != nil {
		return reconcile.Prospect{PreviewResult: v1alpha1.PreviewResult{
			Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, Action: v1alpha1.PreviewFail, Reason: failed.Reason, Message: failed.Cause,
		}}
	}
	return prospect
}

// Try plans an object as it is, with its LotaModule as that is given.
func (c *Controller) Try(ctx context.Context, o *object.Object, m *catalog.Module) (trial rollout.Trial) {
	world := World{Cluster: c.Cluster, Holders: c.Cluster, Catalog: c.Catalog.Overlay()}
	world.Catalog.PutModule(object.ModuleKey(m.Namespace, m.Name), m)
	failed := c.assess(ctx, new(*o), world, func(p reconcile.Proposal) (err error) {
		trial, err = p.Trial(ctx)
		return err
	})
	if failed != nil {
		return rollout.Trial{Finding: rollout.Unfit, Reason: failed.Reason, Message: failed.Cause}
	}
	return trial
}

// assess hands an object's proposal to read. It returns why there is none, fit to be shown.
func (c *Controller) assess(ctx context.Context, o *object.Object, world World, read func(reconcile.Proposal) error) *problem.Problem {
	for patience := time.Now().Add(loadingPatience); ; time.Sleep(200 * time.Millisecond) {
		err := c.assessOnce(ctx, o, world, read)
		if err == nil {
			return nil
		}
		if !errors.Is(err, problem.ErrNotNow) && !errors.Is(err, problem.ErrStale) || time.Now().After(patience) || ctx.Err() != nil {
			failed := problem.From(err, v1alpha1.ReasonPlanFailed)
			return problem.New(failed.Reason, "%s", status.Message(&problem.Problem{Cause: failed.Cause}, &redact.Redactor{}))
		}
	}
}

// assessOnce returns only errors that hold no secret.
func (c *Controller) assessOnce(ctx context.Context, o *object.Object, world World, read func(reconcile.Proposal) error) (err error) {
	kind := c.Cluster.Kinds.Lookup(o.Key().Group, o.Kind)
	if kind == nil {
		return problem.Invalid("the cluster has no kind %s in %s; a preview needs its LotaProvider or LotaModule to be applied first", o.Kind, o.Key().Group)
	}
	if (kind.Type.Mode == tfschema.Module) != (o.Spec.Provider == "") {
		return problem.Invalid("spec.provider: a provider's kind needs it, and a module's has none")
	}
	key := c.ServerOf(ctx, o)
	if server, _ := c.Cluster.Server(ctx, key, false); server != nil && !c.Shard.Has(server) { // a cache that fails knows of none
		return problem.New(v1alpha1.ReasonProviderNotReady, "%s is on another shard than the first object's, so preview its objects on their own, with --provider", key)
	}
	release, err := c.awaitTurn(ctx, key, o.Namespace)
	defer release()
	if err != nil {
		return err
	}
	env := c.envOf(kind, o, schedule.NewWatches(func(object.Key, bool) {}).Begin(o.Key()))
	env.Speculative, env.Resolver.Foresight, env.Catalog = true, world.Foresight, world.Catalog
	defer survivePanic(ctx, env.Redactor, &err)
	definition, err := c.define(ctx, kind, env)
	if err != nil {
		return err
	}
	proposal := c.assessor(world.Cluster, world.Holders).Assess(ctx, reconcile.Request{Definition: definition})
	defer proposal.Discard()
	return read(proposal)
}

// previewTurn is the kind of the keys under which previews hold turns.
const previewTurn = "preview"

var turnCounter atomic.Int64

// awaitTurn waits among the drift checks, and so behind all edits.
func (c *Controller) awaitTurn(ctx context.Context, provider object.Key, namespace string) (release func(), err error) {
	key, turn := object.Key{Kind: previewTurn, Namespace: namespace, Name: fmt.Sprint(turnCounter.Add(1))}, make(chan struct{})
	c.turns.Store(key, turn)
	if !c.Lanes.Acquire(key, provider, c.limitOf(provider), false) {
		select {
		case <-turn:
		case <-ctx.Done():
		}
	}
	c.turns.Delete(key)
	return func() { c.Lanes.Release(key) }, context.Cause(ctx)
}
