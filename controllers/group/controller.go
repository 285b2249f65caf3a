// Package group looks after what the LotaProviders of one name, or the LotaModules of one group, share: the roles
// for their API group, the watches on its kinds, and the removal of CRDs.
package group

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/controllers/internal/lifetime"
	"github.com/lota-operator/lota/internal/crdgen"
	"github.com/lota-operator/lota/internal/install"
)

// Controller is keyed by API group. Its exported fields must be set.
type Controller struct {
	Cluster       *cluster.Cluster
	Queue         priorityqueue.PriorityQueue[string]
	Shard         lifetime.Shard
	GenerateRoles bool

	// granted holds, by group, the resources that its roles were last written for.
	granted sync.Map
}

// Reconcile brings a group's roles, watches and CRDs in line.
func (c *Controller) Reconcile(ctx context.Context, group string) (reconcile.Result, error) {
	crds, err := c.Cluster.CRDsOf(ctx, group)
	if err != nil {
		return reconcile.Result{}, err
	}
	// Roles come first, since a watch needs them. Without them it may still be allowed.
	rolesErr := c.syncRoles(ctx, group, crds)
	again, watchErr := c.Cluster.Kinds.Sync(ctx, group, crds)
	if again > 0 {
		c.Queue.AddAfter(group, again)
	}
	return reconcile.Result{}, errors.Join(rolesErr, watchErr, c.sweep(ctx, crds))
}

// sweep deletes the CRDs that no provider selects, that no module defines, that have no objects, and that the operator made itself.
func (c *Controller) sweep(ctx context.Context, crds []apiextensionsv1.CustomResourceDefinition) error {
	// The cache answers cheaply that nothing is unwanted; the API server has to confirm that something is.
	for _, reader := range []client.Reader{c.Cluster.Cached, c.Cluster.Live} {
		if len(crds) == 0 {
			return nil
		}
		var providers v1alpha1.LotaProviderList
		if err := reader.List(ctx, &providers, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		modules, err := c.Cluster.Modules(ctx, reader, "")
		if err != nil {
			return err
		}
		crds = slices.DeleteFunc(crds, func(crd apiextensionsv1.CustomResourceDefinition) bool {
			kind := schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
			return crd.DeletionTimestamp != nil || slices.ContainsFunc(modules, func(m v1alpha1.LotaModule) bool { return cluster.KindOf(&m) == kind }) ||
				slices.ContainsFunc(providers.Items, func(p v1alpha1.LotaProvider) bool { return wants(&p, &crd) })
		})
	}
	for i := range crds {
		crd := &crds[i]
		used, err := c.Cluster.Kinds.Of(crd).HasObjects(ctx)
		if err == nil && !used {
			used, err = c.isAppliedByOthers(ctx, crd.Name)
		}
		if err == nil && !used {
			log.FromContext(ctx).Info("Removing a CRD that no provider selects", "name", crd.Name)
			err = c.Cluster.Cached.Delete(ctx, crd, client.Preconditions{UID: &crd.UID})
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// isAppliedByOthers is true of a CRD from kubectl lota crds, which comes before its provider, and is removed by whatever applied it.
func (c *Controller) isAppliedByOthers(ctx context.Context, name string) (bool, error) {
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	err := c.Cluster.Live.Get(ctx, client.ObjectKey{Name: name}, crd)
	return slices.ContainsFunc(crd.ManagedFields, func(m metav1.ManagedFieldsEntry) bool {
		return m.Manager != v1alpha1.FieldManager && m.Subresource == "" && m.FieldsV1 != nil && strings.Contains(m.FieldsV1.String(), `f:spec`)
	}), err
}

func wants(p *v1alpha1.LotaProvider, crd *apiextensionsv1.CustomResourceDefinition) bool {
	if v1alpha1.GroupOf(p.Spec.Name) != crd.Spec.Group {
		return false
	}
	// A spec that cannot be read is about to be corrected, and keeps its CRDs meanwhile.
	source, _, err := install.Requested(p.Spec.Name, p.Spec.Source, p.Spec.Version)
	return err != nil || source.Identity() == crd.Annotations[v1alpha1.AnnotationSource] && crdgen.Selects(&p.Spec, crdgen.TypeOf(crd))
}
