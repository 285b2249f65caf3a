package preview

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
)

// serversThatFollow names the LotaProviders and LotaModules that would get another value. Their objects, which may be anywhere, are not planned with that.
func (c *Controller) serversThatFollow(ctx context.Context, s *set) (results []v1alpha1.PreviewResult) {
	changed := s.changedSources()
	for _, m := range s.members {
		if m.changes() {
			changed = append(changed, m.key)
		}
	}
	for secret, writer := range s.writers {
		if writer.rewrites {
			changed = append(changed, secret)
		}
	}
	slices.SortFunc(changed, object.CompareKeys)
	check := func(key object.Key, sources []object.Key) {
		i := slices.IndexFunc(changed, func(other object.Key) bool {
			isPlanned := other.Kind == "ConfigMap" && s.catalog.Overlays(key)
			return !isPlanned && slices.ContainsFunc(sources, func(source object.Key) bool { return source.MayName(other) })
		})
		if i >= 0 {
			results = append(results, v1alpha1.PreviewResult{
				Group: key.Group, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, Action: v1alpha1.PreviewNone, Follows: true, Reason: v1alpha1.PreviewUnplanned,
				Message: fmt.Sprintf("It takes a value from %s, which would change. What that does to its objects is not previewed.", changed[i]),
			})
		}
	}
	namespaces := sets.New[string]() // a LotaModule has objects anywhere
	for _, key := range changed {
		namespaces.Insert(key.Namespace)
	}
	for namespace := range namespaces {
		providers, _ := c.Cluster.Providers(ctx, namespace) // a cache that fails knows of none
		for i := range providers {
			check(object.ProviderKey(namespace, providers[i].Name), object.ProviderSources(&providers[i]))
		}
		modules, _ := c.Cluster.Modules(ctx, c.Cluster.Cached, namespace)
		for i := range modules {
			check(object.ModuleKey(namespace, modules[i].Name), object.ModuleSources(&modules[i]))
		}
	}
	slices.SortFunc(results, func(a, b v1alpha1.PreviewResult) int {
		return strings.Compare(a.Kind+"/"+a.Namespace+"/"+a.Name, b.Kind+"/"+b.Namespace+"/"+b.Name)
	})
	return results
}

// usersElsewhere names the members that would change, and that objects in other namespaces take values from. Those are not planned.
func (c *Controller) usersElsewhere(ctx context.Context, s *set) (results []v1alpha1.PreviewResult) {
	for _, m := range s.members {
		live := s.live[m.key]
		if live == nil || len(live.Spec.Share) == 0 || !m.changes() && (m.object == nil || reflect.DeepEqual(live.Spec.Share, m.object.Spec.Share)) {
			continue
		}
		users, _ := c.Cluster.Referrers(ctx, m.key) // a cache that fails knows of none
		if users = slices.DeleteFunc(users, func(user object.Key) bool {
			return s.byKey[user] != nil || user.Namespace == m.key.Namespace || len(live.SharedWith(user.Namespace, c.Cluster.Labels)) == 0
		}); len(users) > 0 {
			results = append(results, v1alpha1.PreviewResult{
				Kind: "The users of " + m.key.Kind, Namespace: m.key.Namespace, Name: m.key.Name, Action: v1alpha1.PreviewNone, Reason: v1alpha1.PreviewUnplanned,
				Message: fmt.Sprintf("%d in other namespaces take values from it. What its change does to them is not previewed.", len(users)),
			})
		}
	}
	return results
}
