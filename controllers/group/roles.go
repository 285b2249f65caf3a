package group

import (
	"context"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbacv1apply "k8s.io/client-go/applyconfigurations/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
)

// rolesFor returns the ClusterRoles of a group with these resources. Editors get
// each resource by name, because * would let them write a status.
func rolesFor(group string, resources []string) []*rbacv1apply.ClusterRoleApplyConfiguration {
	name := strings.TrimSuffix(group, "."+v1alpha1.Domain)
	role := func(suffix, aggregateTo string, resources []string, verbs ...string) *rbacv1apply.ClusterRoleApplyConfiguration {
		return rbacv1apply.ClusterRole("lota:" + name + ":" + suffix).
			WithLabels(map[string]string{v1alpha1.LabelProviderName: name, aggregateTo: "true"}).
			WithRules(rbacv1apply.PolicyRule().WithAPIGroups(group).WithResources(resources...).WithVerbs(verbs...))
	}
	all := []string{rbacv1.ResourceAll}
	return []*rbacv1apply.ClusterRoleApplyConfiguration{
		role("operator", v1alpha1.LabelAggregateToOperator, all, "get", "list", "watch", "create", "update", "patch", "delete"),
		role("view", rbacv1.GroupName+"/aggregate-to-view", all, "get", "list", "watch"),
		role("edit", rbacv1.GroupName+"/aggregate-to-edit", resources, "create", "update", "patch", "delete", "deletecollection"),
	}
}

func (c *Controller) syncRoles(ctx context.Context, group string, crds []apiextensionsv1.CustomResourceDefinition) error {
	var resources []string
	for i := range crds {
		resources = append(resources, crds[i].Spec.Names.Plural)
	}
	slices.Sort(resources)
	if granted, ok := c.granted.Load(group); !c.GenerateRoles || ok && slices.Equal(granted.([]string), resources) {
		return nil
	}
	if c.leftToOtherShards(ctx, group) {
		c.granted.Delete(group)
		return nil
	}
	for _, role := range rolesFor(group, resources) {
		var err error
		if len(resources) == 0 {
			err = client.IgnoreNotFound(c.Cluster.Cached.Delete(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: *role.Name}}))
		} else {
			err = c.Cluster.Cached.Apply(ctx, role, client.ForceOwnership)
		}
		if err != nil {
			return fmt.Errorf("writing the ClusterRole %s (--generate-roles=false turns this off): %w", *role.Name, err)
		}
	}
	c.granted.Store(group, resources)
	return nil
}

// leftToOtherShards reports whether the group has LotaProviders or LotaModules, and none of them is this shard's.
func (c *Controller) leftToOtherShards(ctx context.Context, group string) bool {
	providers, _ := c.Cluster.Providers(ctx, metav1.NamespaceAll) // with none, the roles are written
	modules, _ := c.Cluster.Modules(ctx, c.Cluster.Cached, metav1.NamespaceAll)
	var members []metav1.Object
	for i := range providers {
		if v1alpha1.GroupOf(providers[i].Spec.Name) == group {
			members = append(members, &providers[i])
		}
	}
	for i := range modules {
		if v1alpha1.GroupOf(modules[i].Spec.GroupName()) == group {
			members = append(members, &modules[i])
		}
	}
	return len(members) > 0 && !slices.ContainsFunc(members, c.Shard.Has)
}
