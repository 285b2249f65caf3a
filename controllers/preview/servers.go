package preview

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/reconcile"
)

// Providers is the controller of those. Its errors are fit to be shown.
type Providers interface {
	Candidate(context.Context, *v1alpha1.LotaProvider, inputs.Core) (*catalog.Provider, error)
}

// Modules is the same for LotaModules.
type Modules interface {
	Candidate(context.Context, *v1alpha1.LotaModule, inputs.Core) (*catalog.Module, error)
}

func keyOf(server v1alpha1.PreviewServer) object.Key {
	return object.Key{Group: v1alpha1.GroupVersion.Group, Kind: server.Kind, Namespace: server.Namespace, Name: server.Name}
}

// providersOf returns those that a LotaModule names.
func providersOf(server v1alpha1.PreviewServer) []object.Key {
	m := &v1alpha1.LotaModule{ObjectMeta: metav1.ObjectMeta{Namespace: server.Namespace}}
	if !keyOf(server).IsModule() || yaml.Unmarshal(server.Spec.Raw, &m.Spec) != nil { // its result says what is wrong
		return nil
	}
	return object.ModuleProviders(m)
}

// addServers puts the LotaProviders and LotaModules that would change into the set's catalog, and makes members of their objects.
func (c *Controller) addServers(ctx context.Context, p *v1alpha1.LotaPreview, s *set) error {
	if len(p.Spec.Servers) == 0 {
		return nil
	}
	distrust, err := c.Cluster.Distrust(ctx, p)
	if err != nil {
		return err
	}
	for _, server := range p.Spec.Servers {
		key := keyOf(server)
		result := v1alpha1.PreviewResult{Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, Action: v1alpha1.PreviewNone, Reason: v1alpha1.PreviewUnplanned}
		if live, _ := c.Cluster.Server(ctx, key, false); live != nil && !c.Shard.Has(live) { // a cache that fails knows of none
			result.Message = "It is on another shard than the first object's, so preview it on its own."
		} else if distrust != "" {
			result.Message = "Nothing says that the caller may edit it, since " + distrust + "."
		} else if failed := problem.From(c.overlay(ctx, server, s), v1alpha1.ReasonInvalidSpec); failed == nil {
			continue
		} else if result.Message = failed.Cause; failed.Kind() != problem.Waiting {
			result.Action, result.Reason = v1alpha1.PreviewFail, failed.Reason
		}
		s.ofServers = append(s.ofServers, result)
	}
	for _, m := range s.members {
		if m.object != nil && !m.pruned && c.Objects.ServerOf(ctx, new(*m.object)).Name == "" {
			m.object = s.withNewModule(m.object, s.previewAsItIs(ctx, m.object).Reason, p.Spec.Servers)
		}
	}
	for _, o := range s.others() {
		if o = s.withNewModule(o, o.Ready().Reason, p.Spec.Servers); s.usesOverlay(o) {
			s.add(&member{key: o.Key(), object: o, follows: true, served: true})
		}
	}
	return nil
}

// withNewModule returns an object that has no LotaModule yet as if it named the one which would come to serve it. Reason is why it has none.
func (s *set) withNewModule(o *object.Object, reason string, servers []v1alpha1.PreviewServer) *object.Object {
	for _, server := range servers {
		key := keyOf(server)
		if o.Provider().Name != "" || !key.IsModule() || !s.catalog.Overlays(key) {
			continue
		}
		m := s.catalog.Module(key)
		if s.catalog.AdmitModule(o, m) == nil && (m.Spec.Default || reason == v1alpha1.ReasonProviderNotAllowed) {
			o = new(*o)
			o.Spec.ModuleRef = key.Ref()
		}
	}
	return o
}

func (s *set) usesOverlay(o *object.Object) bool {
	m := s.catalog.Module(o.Provider())
	return s.catalog.Overlays(o.Provider()) || m != nil && slices.ContainsFunc(object.ModuleProviders(m.LotaModule), s.catalog.Overlays)
}

// overlay does nothing for one that would stay as it is.
func (c *Controller) overlay(ctx context.Context, server v1alpha1.PreviewServer, s *set) error {
	key, core := keyOf(server), withConfigMaps{c.Core, server}
	meta := metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}
	if key.IsModule() {
		m, live := &v1alpha1.LotaModule{ObjectMeta: meta}, c.Catalog.Module(key)
		if err := yaml.UnmarshalStrict(server.Spec.Raw, &m.Spec); err != nil {
			return problem.Invalid("spec: %v", err)
		}
		if live != nil {
			if m.ObjectMeta, m.Status = live.ObjectMeta, live.Status; equality.Semantic.DeepEqual(live.Spec, m.Spec) && !core.differs(ctx) {
				return nil
			}
		}
		candidate, err := c.Modules.Candidate(ctx, m, core)
		if err == nil {
			s.catalog.PutModule(key, candidate)
		}
		return err
	}
	p, live := &v1alpha1.LotaProvider{ObjectMeta: meta}, c.Catalog.Get(key)
	if err := yaml.UnmarshalStrict(server.Spec.Raw, &p.Spec); err != nil {
		return problem.Invalid("spec: %v", err)
	}
	if live != nil {
		if p.ObjectMeta = live.ObjectMeta; equality.Semantic.DeepEqual(live.Spec, p.Spec) && !core.differs(ctx) {
			return nil
		}
	}
	candidate, err := c.Providers.Candidate(ctx, p, core)
	if err == nil {
		s.catalog.Put(key, candidate)
	}
	return err
}

// withConfigMaps is the cluster's Secrets and ConfigMaps, as a LotaProvider or a LotaModule would find them.
type withConfigMaps struct {
	inputs.Core
	server v1alpha1.PreviewServer
}

func (c withConfigMaps) ConfigMap(ctx context.Context, key object.Key) (*corev1.ConfigMap, error) {
	for _, applied := range c.server.ConfigMaps {
		if key == object.ConfigMapKey(c.server.Namespace, applied.Name) {
			return &corev1.ConfigMap{Data: applied.Data}, nil
		}
	}
	return c.Core.ConfigMap(ctx, key)
}

func (c withConfigMaps) differs(ctx context.Context) bool {
	return slices.ContainsFunc(c.server.ConfigMaps, func(applied v1alpha1.PreviewConfigMap) bool {
		live, err := c.Core.ConfigMap(ctx, object.ConfigMapKey(c.server.Namespace, applied.Name))
		return err != nil || !maps.Equal(live.Data, applied.Data)
	})
}

// unlessBrokenNow returns the prospect of an object whose LotaProvider or LotaModule would change. What is wrong with it today is not that change's fault.
func (s *set) unlessBrokenNow(ctx context.Context, o *object.Object, prospect reconcile.Prospect) reconcile.Prospect {
	switch {
	case prospect.Reason == v1alpha1.ReasonSuspended:
		prospect.Message = "It is suspended. " + prospect.Message
	case prospect.Action == v1alpha1.PreviewFail && s.previewAsItIs(ctx, o).Action == v1alpha1.PreviewFail:
		prospect.Message = "It cannot be planned today either. " + prospect.Reason + ": " + prospect.Message
	default:
		return prospect
	}
	prospect.Action, prospect.Reason = v1alpha1.PreviewNone, v1alpha1.PreviewUnplanned
	return prospect
}
