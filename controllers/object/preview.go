package object

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/status"
)

// Previewer takes objects along the path of a real run, up to the gate. Its copy of the controller
// has records that are written only in memory, and no client for Secrets, Events or the queue.
type Previewer struct{ real, dry *Controller }

// Prospect is what would become of one object.
type Prospect struct {
	v1alpha1.PreviewResult
	// Resource is what those that refer to it would see, or nil if they would see what they do now.
	Resource *inputs.Foreseen
}

// NewPreviewer returns a Previewer for one preview.
func (c *Controller) NewPreviewer(foresight inputs.Foresight) *Previewer {
	records := c.Records.InMemory()
	return &Previewer{real: c, dry: &Controller{
		Installer: c.Installer, DefaultEngine: c.DefaultEngine, OperationTimeout: c.OperationTimeout, Cluster: c.Cluster, Catalog: c.Catalog, Shard: c.Shard,
		Records: records, Watches: schedule.NewWatches(func(object.Key, bool) {}), previews: true,
		NewResolver: func(run schedule.Run, redactor *redact.Redactor) *inputs.Resolver {
			resolver := c.NewResolver(run, redactor)
			resolver.Records, resolver.Foresight = records, foresight
			return resolver
		},
	}}
}

// ServerOf returns the LotaProvider or the LotaModule that an object would have.
func (p *Previewer) ServerOf(ctx context.Context, o *object.Object) object.Key {
	if kind := p.dry.Cluster.Kinds.Lookup(o.Key().Group, o.Kind); kind != nil {
		_ = p.dry.chooseModule(ctx, kind, o) // it then has none, which its result says
	}
	return o.Provider()
}

// Apply returns what would come of applying an object.
func (p *Previewer) Apply(ctx context.Context, o *object.Object) Prospect {
	return p.take(ctx, o, (*run).foresee)
}

// Delete returns what would come of deleting an object. InUse says that something would still refer to it.
func (p *Previewer) Delete(ctx context.Context, o *object.Object, inUse bool) Prospect {
	o.DeletionTimestamp = new(metav1.Now())
	return p.take(ctx, o, func(r *run, ctx context.Context, into *Prospect) error { return r.foreseeDeletion(ctx, inUse, into) })
}

// loadingPatience is how long a preview waits for a provider that is being loaded.
const loadingPatience = 30 * time.Second

func (p *Previewer) take(ctx context.Context, o *object.Object, step func(*run, context.Context, *Prospect) error) Prospect {
	key := o.Key()
	for patience := time.Now().Add(loadingPatience); ; time.Sleep(200 * time.Millisecond) {
		r := &run{Controller: p.dry, key: key, kind: p.dry.Cluster.Kinds.Lookup(key.Group, key.Kind), object: o, memo: &memo{}, watch: p.dry.Watches.Begin(key)}
		prospect := Prospect{PreviewResult: v1alpha1.PreviewResult{Group: key.Group, Kind: key.Kind, Name: key.Name, Action: v1alpha1.PreviewNone}}
		err := p.takeOnce(ctx, r, func() error { return step(r, ctx, &prospect) })
		r.watch.End()
		if (errors.Is(err, report.ErrNotNow) || errors.Is(err, kinds.ErrStale)) && time.Now().Before(patience) && ctx.Err() == nil {
			continue
		}
		if err == nil {
			return prospect
		}
		failed := report.AsProblem(err, v1alpha1.ReasonPlanFailed)
		switch prospect.Plan, prospect.Resource = nil, nil; failed.Reason {
		case v1alpha1.ReasonSuspended, v1alpha1.ReasonMoved:
		case v1alpha1.PreviewUnplanned:
			prospect.Resource = &inputs.Foreseen{Changes: true}
		default:
			prospect.Action = v1alpha1.PreviewFail
		}
		prospect.wait(failed, &r.redactor)
		return prospect
	}
}

// wait notes why the object would not be Ready. The advice is left out, since its commands are for an object that is applied.
func (p *Prospect) wait(why *problem.Problem, redactor *redact.Redactor) {
	p.Reason, p.Message = why.Reason, status.Message(&problem.Problem{Cause: why.Cause}, redactor)
}

func (p *Previewer) takeOnce(ctx context.Context, r *run, step func() error) (err error) {
	defer r.survivePanic(ctx, &err)
	if r.kind == nil {
		return problem.Invalid("the cluster has no kind %s in %s; a preview needs its LotaProvider or LotaModule to be applied first", r.key.Kind, r.key.Group)
	}
	if r.isModule() != (r.object.Spec.Provider == "") {
		return problem.Invalid("spec.provider: a provider's kind needs it, and a module's has none")
	}
	key := p.ServerOf(ctx, r.object)
	if server, _ := p.dry.Cluster.Server(ctx, key, false); server != nil && !p.dry.Shard.Has(server) { // a cache that fails knows of none
		return problem.New(v1alpha1.ReasonProviderNotReady, "%s is on another shard than the first object's, so preview its objects on their own, with --provider", key)
	}
	release, err := p.real.awaitTurn(ctx, key)
	defer release()
	if err != nil {
		return err
	}
	if err := r.findProvider(ctx); err != nil {
		return err
	}
	return step()
}

// previewTurn is the kind of the keys under which previews hold turns.
const previewTurn = "preview"

var turnCounter atomic.Int64

// awaitTurn waits among the drift checks, and so behind all edits.
func (c *Controller) awaitTurn(ctx context.Context, provider object.Key) (release func(), err error) {
	key, turn := object.Key{Kind: previewTurn, Name: fmt.Sprint(turnCounter.Add(1))}, make(chan struct{})
	c.turns.Store(key, turn)
	if !c.Lanes.Acquire(key, provider, c.concurrencyOf(provider), false) {
		select {
		case <-turn:
		case <-ctx.Done():
		}
	}
	c.turns.Delete(key)
	return func() { c.Lanes.Release(key) }, context.Cause(ctx)
}
