// Package module is the controller of LotaModules. It fetches each one's files, checks them against
// its providers, gives it its CRD, rolls out its revisions, and counts its objects.
package module

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/server"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/rollout"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
)

// Controller is keyed by LotaModule. Its fields must be set.
type Controller struct {
	server.Controller[memo]
	Engine  runner.ModuleEngine
	Objects Objects
	// Idle returns why this cluster may change nothing, or nil.
	Idle func(context.Context) (*problem.Problem, error)
}

// Objects is the controller of those.
type Objects interface {
	// Try plans an object as it is, with its LotaModule as that is given.
	Try(ctx context.Context, o *object.Object, m *catalog.Module) rollout.Trial
	Wake(key object.Key, urgent bool)
}

// memo is what is remembered of a LotaModule between its runs.
type memo struct {
	// fetches are the last two.
	fetches  []*fetch
	history  *state.Document[rollout.History]
	progress *state.Document[rollout.Progress]
	// workers is nil until it has had a rollout.
	workers *workers
}

// run is one pass over a LotaModule. It implements server.Steps.
type run struct {
	*server.Run[memo]
	engine  runner.ModuleEngine
	objects Objects
	idle    *problem.Problem

	module *v1alpha1.LotaModule
	status v1alpha1.LotaModuleStatus
	// listed are its objects, once they have been asked for.
	listed map[object.Key]*object.Object
}

// Reconcile gives a LotaModule one run, if it is this shard's.
func (c *Controller) Reconcile(ctx context.Context, key object.Key) (reconcile.Result, error) {
	idle, err := c.Idle(ctx)
	if err != nil {
		return reconcile.Result{}, nil //nolint:nilerr // the operator is ending
	}
	return c.Serve(ctx, key, func(shared *server.Run[memo], o client.Object) server.Steps {
		module := o.(*v1alpha1.LotaModule)
		return &run{Run: shared, engine: c.Engine, objects: c.Objects, idle: idle, module: module, status: *module.Status.DeepCopy()}
	})
}

func (r *run) Object() client.Object { return r.module }

func (r *run) OfferToDelete(ctx context.Context) error {
	if err := r.Offer(ctx); errors.Is(err, problem.ErrNotNow) { // with any other trouble, its objects can still be deleted
		return err
	}
	return nil
}

func (r *run) Withdraw() {
	r.Catalog.PutModule(r.Key, &catalog.Module{LotaModule: r.module.DeepCopy(), Trouble: v1alpha1.ReasonInUse})
}

// Candidate returns a LotaModule as it would be served, for a preview. It writes nothing. Its error is fit to be shown.
func (c *Controller) Candidate(ctx context.Context, m *v1alpha1.LotaModule, core inputs.Core) (*catalog.Module, error) {
	r := &run{Run: c.Aside(object.ModuleKey(m.Namespace, m.Name), core), engine: c.Engine, module: m, status: m.Status}
	source, err := r.resolver().ModuleSource(ctx, m.Namespace, m.Spec.Source)
	served := r.newModule()
	if err != nil {
		return nil, r.Explain(err)
	}
	m.Status.ObservedGeneration = m.Generation // which keeps a slow fetch from writing a status
	tree, err := r.files(ctx, source, "")
	if err == nil {
		served.Version, err = r.load(ctx, &m.Spec, tree)
	}
	if err != nil {
		return nil, r.Explain(err)
	}
	r.compileRules(served)
	return served, r.Explain(catalog.RulesProblem(served.BrokenRules))
}
