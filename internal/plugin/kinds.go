package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/suggest"
)

// spells reports whether typed is a kind, its plural or its Terraform type.
func spells(typed, kind, plural string) bool {
	return strings.EqualFold(strings.ReplaceAll(typed, "_", ""), kind) || strings.EqualFold(typed, plural)
}

// kindSpelt returns the generated kind that typed spells, with or without its group.
func (c *cluster) kindSpelt(typed string) (found schema.GroupKind, err error) {
	name, group, _ := strings.Cut(typed, ".")
	var kinds, matches []string
	for kind, r := range c.kinds {
		if !isGenerated(kind) {
			continue
		}
		if kinds = append(kinds, kind.Kind); spells(name, kind.Kind, r.Resource) && (group == "" || group == kind.Group) {
			found, matches = kind, append(matches, kind.String())
		}
	}
	switch slices.Sort(matches); len(matches) {
	case 0:
		return found, fmt.Errorf("the cluster has no generated kind %s%s: install its provider or module", typed, suggest.Hint(name, kinds))
	case 1:
		return found, nil
	default:
		return found, fmt.Errorf("%s may be any of %s: name one of those", typed, strings.Join(matches, ", "))
	}
}

// providersOf returns the names of the namespace's LotaProviders that serve an API group.
func (c *cluster) providersOf(ctx context.Context, group string) (names []string, err error) {
	list, err := c.objects.Resource(c.kinds[providerKind]).Namespace(c.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		if p, err := as[v1alpha1.LotaProvider](&list.Items[i]); err == nil && v1alpha1.GroupOf(p.Spec.Name) == group {
			names = append(names, p.Name)
		}
	}
	return names, nil
}
