package plugin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/render"
	"github.com/lota-operator/lota/internal/plugin/validator"
)

// addServers gives every preview the LotaProviders and LotaModules among the manifests, and has one
// of the previews cover the namespaces that have none. It returns the results of those that it cannot add.
func (o *planning) addServers(ctx context.Context, c *cluster, manifests []validator.Manifest, specs map[string]*v1alpha1.LotaPreviewSpec,
) (left []render.Previewed, _ error) {
	selector, _ := labels.Parse(o.selector) // previewSpecs has checked it
	var servers []v1alpha1.PreviewServer
	for _, m := range manifests {
		key := object.KeyOf(m.Unstructured)
		if kindOf(key) != providerKind && kindOf(key) != moduleKind || !selector.Matches(labels.Set(m.GetLabels())) {
			continue
		}
		server, same, err := c.serverOf(ctx, m.Unstructured, specs[key.Namespace])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.File, err)
		} else if same && len(server.ConfigMaps) == 0 {
			continue
		}
		result := render.Previewed{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, Action: v1alpha1.PreviewNone, Reason: v1alpha1.PreviewUnplanned}
		switch allowed, err := c.mayPatch(ctx, key); {
		case err != nil:
			return nil, err
		case allowed && len(servers) < v1alpha1.MostPreviewServers:
			servers = append(servers, server)
			continue
		case same: // the operator says so if one of its ConfigMaps would change
			continue
		case allowed:
			result.Message = fmt.Sprintf("A preview takes %d LotaProviders and LotaModules, so preview it on its own.", v1alpha1.MostPreviewServers)
		default:
			result.Message = "Only a caller who may patch it can preview what it does to its objects. They are planned with the one in the cluster."
		}
		left = append(left, result)
	}
	if len(servers) == 0 {
		return left, nil
	}
	home := servers[0].Namespace
	if specs[home] == nil {
		specs[home] = &v1alpha1.LotaPreviewSpec{}
	}
	for _, spec := range specs {
		spec.Servers = servers
	}
	specs[home].Everywhere, specs[home].Except = true, slices.Sorted(maps.Keys(specs))
	return left, nil
}

// serverOf also reports whether the cluster is known to have the same spec. Beside is the preview of its namespace, or nil.
func (c *cluster) serverOf(ctx context.Context, u *unstructured.Unstructured, beside *v1alpha1.LotaPreviewSpec) (_ v1alpha1.PreviewServer, same bool, _ error) {
	key := object.KeyOf(u)
	server := v1alpha1.PreviewServer{Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, Spec: runtime.RawExtension{Raw: document.Marshal(u.Object["spec"])}}
	spec, sources, err := specOfServer(u)
	if err != nil {
		return server, false, err
	}
	if beside != nil {
		server.ConfigMaps = slices.DeleteFunc(slices.Clone(beside.ConfigMaps), func(m v1alpha1.PreviewConfigMap) bool {
			return !slices.ContainsFunc(sources, func(source object.Key) bool { return source.MayName(object.ConfigMapKey(key.Namespace, m.Name)) })
		})
	}
	l, err := c.get(ctx, key)
	if l == nil && !apierrors.IsForbidden(err) {
		return server, false, err
	} else if l == nil {
		return server, false, nil
	}
	present, _, err := specOfServer(l.raw)
	return server, equality.Semantic.DeepEqual(present, spec), err
}

// specOfServer returns the typed spec of a LotaProvider or a LotaModule, and all that it takes values from.
func specOfServer(u *unstructured.Unstructured) (spec any, sources []object.Key, _ error) {
	if object.KeyOf(u).IsModule() {
		m, err := as[v1alpha1.LotaModule](u)
		if err != nil {
			return nil, nil, err
		}
		return m.Spec, object.ModuleSources(m), nil
	}
	p, err := as[v1alpha1.LotaProvider](u)
	if err != nil {
		return nil, nil, err
	}
	return p.Spec, object.ProviderSources(p), nil
}
