// Package provider is the controller of LotaProviders. It installs each one, resolves its settings, and gives its types their CRDs.
package provider

import (
	"cmp"
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/server"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/runner"
)

// Controller is keyed by LotaProvider. Its fields must be set.
type Controller struct {
	server.Controller[struct{}]
	Settings
}

// Settings are the operator's.
type Settings struct {
	Engines          map[v1alpha1.Engine]runner.Engine
	DefaultEngine    v1alpha1.Engine
	OperationTimeout time.Duration
}

// run is one pass over a LotaProvider. It implements server.Steps.
type run struct {
	*server.Run[struct{}]
	Settings
	provider *v1alpha1.LotaProvider
	status   v1alpha1.LotaProviderStatus
}

// Reconcile gives a LotaProvider one run, if it is this shard's.
func (c *Controller) Reconcile(ctx context.Context, key object.Key) (reconcile.Result, error) {
	return c.Serve(ctx, key, func(shared *server.Run[struct{}], o client.Object) server.Steps {
		provider := o.(*v1alpha1.LotaProvider)
		return &run{Run: shared, Settings: c.Settings, provider: provider, status: *provider.Status.DeepCopy()}
	})
}

func (r *run) Object() client.Object { return r.provider }

func (r *run) Offer(ctx context.Context) error {
	if r.status.ObservedGeneration != r.provider.Generation {
		r.status.Warnings = nil // they were about other settings
	}
	pkg, trouble := r.offer(ctx)
	if pkg == nil {
		return trouble
	}
	// The kinds do not wait for the settings, whose sources may be objects of those very kinds.
	return cmp.Or(trouble, r.installKinds(ctx, pkg))
}

func (r *run) OfferToDelete(ctx context.Context) error {
	if pkg, err := r.offer(ctx); pkg == nil { // without its settings it can still delete, but not without its binary
		return err
	}
	return nil
}

func (r *run) Withdraw() {
	r.Catalog.Put(r.Key, &catalog.Provider{LotaProvider: r.provider.DeepCopy(), Concurrency: 1, Trouble: v1alpha1.ReasonInUse})
}

func (r *run) Forget(context.Context) error { return nil }

// Candidate returns a LotaProvider as it would be served, for a preview. It writes nothing. Its error is fit to be shown.
func (c *Controller) Candidate(ctx context.Context, p *v1alpha1.LotaProvider, core inputs.Core) (*catalog.Provider, error) {
	p.Status.ObservedGeneration = p.Generation // which keeps a slow install from writing a status
	r := &run{Run: c.Aside(object.ProviderKey(p.Namespace, p.Name), core), Settings: c.Settings, provider: p}
	served, err := r.load(ctx)
	if err != nil {
		return nil, r.Explain(err)
	}
	r.compileRules(served)
	return served, r.Explain(catalog.RulesProblem(served.BrokenRules))
}
