package controllers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/crdgen"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/problem"
)

// findProvider returns nil only if this operator serves the object's LotaProvider, or if that does not exist.
// Whatever else it returns must not reach the object, which may be another shard's.
func (r *objectRun) findProvider(ctx context.Context) error {
	key := r.object.Provider()
	r.policy = r.object.Policy(v1alpha1.Policy{})
	r.watch.Watch(key)
	current, _ := r.cachedProvider(ctx, key) // a cache that fails knows of none
	loaded := r.catalog.get(key)
	switch {
	case current == nil:
	case !r.inShard(current):
		return errNotNow
	case loaded != nil && loaded.UID == current.UID && loaded.Generation >= current.Generation:
		r.provider, r.policy = loaded, r.object.Policy(loaded.Spec.Defaults)
		return nil
	case !r.awaitsInstallation(current):
		return errNotNow
	}
	// The cache may lag behind a LotaProvider that another shard has just been given.
	live, err := r.liveProvider(ctx, key)
	switch {
	case err != nil:
		return kinds.ErrStale
	case live == nil:
		return nil
	case r.inShard(live) && r.awaitsInstallation(live):
		return r.providerNotReady("is being installed")
	default:
		return errNotNow
	}
}

// awaitsInstallation reports whether the object has no status, while this operator is still installing its provider.
func (r *objectRun) awaitsInstallation(p *v1alpha1.LotaProvider) bool {
	return r.object.Ready().Reason == "" && p.Status.ServedBy == r.leaseName() && !meta.IsStatusConditionTrue(p.Status.Conditions, v1alpha1.ConditionReady)
}

func (r *objectRun) providerNotReady(format string, args ...any) *problem.Problem {
	key := r.object.Provider()
	return problem.New(v1alpha1.ReasonProviderNotReady, "%s %s", key, fmt.Sprintf(format, args...)).
		Advise("See why with: kubectl describe %s", key.Kubectl())
}

// checkProvider returns a problem unless the provider is installed, and this object may use it.
func (r *objectRun) checkProvider() (err error) {
	p, key := r.provider, r.object.Provider()
	switch {
	case p == nil:
		return r.providerNotReady("does not exist").Advise("Create it; spec.provider is immutable, so if it is misspelt, make the object anew.")
	case p.Namespace != r.key.Namespace && !slices.Contains(p.Spec.AllowedNamespaces, r.key.Namespace) && !slices.Contains(p.Spec.AllowedNamespaces, "*"):
		return problem.New(v1alpha1.ReasonProviderNotAllowed, "%s does not serve the namespace %s", key, r.key.Namespace).
			Advise("Ask its owner to add the namespace to spec.allowedNamespaces.")
	case v1alpha1.GroupOf(p.Spec.Name) != r.key.Group:
		return problem.New(v1alpha1.ReasonProviderNotAllowed, "%s is the provider %s, which has no kinds in %s", key, p.Spec.Name, r.key.Group).
			Advise("Make the object anew, with another spec.provider.")
	case !crdgen.Selects(&p.Spec, r.kind.Type):
		return problem.New(v1alpha1.ReasonProviderNotAllowed, "%s does not select %s, so the resource is left as it is", key, r.kind.Type.Name).
			Advise("Ask its owner to add the type to spec.resources or spec.dataSources.")
	case p.pkg == nil && p.DeletionTimestamp != nil:
		return r.providerNotReady("is being deleted")
	case p.pkg == nil:
		return r.providerNotReady("is not installed (%s)", p.trouble)
	case p.pkg.Source.Identity() != r.kind.Source:
		return r.providerNotReady("is not the provider that this kind was generated from")
	}
	r.resource, err = p.pkg.Resource(r.kind.Type)
	if errors.Is(err, install.ErrNoSuchType) {
		return problem.New(v1alpha1.ReasonProviderNotAllowed, "%v", err).Advise("Set the LotaProvider's spec.version to one that has the type.")
	}
	return err
}

func (r *objectRun) useProvider() error {
	if err := r.checkProvider(); err != nil {
		return err
	}
	if r.provider.access == nil {
		return r.providerNotReady("is not Ready (%s)", r.provider.trouble)
	}
	r.use(r.provider.access)
	return nil
}

// useProviderToDelete falls back on the last working settings: a namespace that
// is being deleted loses its Secrets and its objects in any order.
func (r *objectRun) useProviderToDelete(ctx context.Context) error {
	notReady := r.useProvider()
	if notReady == nil || r.resource == nil {
		return notReady
	}
	kept, err := r.records.KeptSettings(ctx, r.object.Provider())
	if err != nil {
		return err
	}
	var settings inputs.Settings
	if json.Unmarshal(kept, &settings) != nil {
		return notReady
	}
	a, err := newAccess(r.provider.LotaProvider, r.provider.pkg, settings)
	if err != nil {
		return notReady
	}
	a.proven.Store(true)
	r.use(a)
	return nil
}

func (r *objectRun) use(a *access) {
	r.access = a
	r.redactor.Add(a.settings.Secrets...)
}
