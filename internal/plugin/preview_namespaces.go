package plugin

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/render"
	"github.com/lota-operator/lota/internal/plugin/validator"
)

// changedNamespaces names those among the manifests that would get another label or annotation. Templates and selectors read those.
func (o *planning) changedNamespaces(ctx context.Context, c *cluster, manifests []validator.Manifest) (results []render.Previewed, _ error) {
	selector, _ := labels.Parse(o.selector) // previewSpecs has checked it
	for _, m := range manifests {
		key := object.NamespaceKey(m.GetName())
		if kindOf(object.KeyOf(m.Unstructured)) != kindOf(key) || !selector.Matches(labels.Set(m.GetLabels())) {
			continue
		}
		switch present, err := c.core.Namespaces().Get(ctx, key.Name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
		case apierrors.IsForbidden(err):
			c.tell("warning: you may not read the Namespace %s, so it is taken not to change", render.Line(key.Name))
		case err != nil:
			return nil, err
		case !hasAll(present.Labels, m.GetLabels()) || !hasAll(present.Annotations, m.GetAnnotations()):
			results = append(results, render.Previewed{
				Kind: key.Kind, Namespace: key.Name, Name: key.Name, Action: v1alpha1.PreviewNone, Reason: v1alpha1.PreviewUnplanned,
				Message: "It would get other labels or annotations, which may pick its account, a fixed value or what serves it. Its objects are planned with those that it has now.",
			})
		}
	}
	return results, nil
}

func hasAll(present, wanted map[string]string) bool {
	return labels.SelectorFromValidatedSet(wanted).Matches(labels.Set(present))
}
