package plugin

import (
	"context"
	"encoding/json"
	"maps"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/render"
	"github.com/lota-operator/lota/internal/plugin/validator"
)

// changedNamespaces names those among the manifests whose labels or annotations may change. Templates and selectors read those.
func (o *planning) changedNamespaces(ctx context.Context, c *cluster, manifests []validator.Manifest) (results []render.Previewed, _ error) {
	selector, _ := labels.Parse(o.selector) // previewSpecs has checked it
	for _, m := range manifests {
		key := object.NamespaceKey(m.GetName())
		if kindOf(object.KeyOf(m.Unstructured)) != kindOf(key) || !selector.Matches(labels.Set(m.GetLabels())) {
			continue
		}
		result := render.Previewed{Kind: key.Kind, Namespace: key.Name, Name: key.Name, Action: v1alpha1.PreviewNone, Reason: v1alpha1.PreviewUnplanned}
		switch present, err := c.core.Namespaces().Get(ctx, key.Name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			continue
		case apierrors.IsForbidden(err):
			result.Message = "You may not read it, so nothing tells whether its labels or annotations would change. The ClusterRole lota-previewer allows that."
		case err != nil:
			return nil, err
		case wouldChange(present, m):
			result.Message = "It would get other labels or annotations, which may pick its account, a fixed value or what serves it. Its objects are planned with those that it has now."
		default:
			continue
		}
		results = append(results, result)
	}
	return results, nil
}

// deployTools are the field managers of the tools that apply manifests. What another one has set stays.
var deployTools = []string{"kubectl", "helm", "kustomize-controller", "helm-controller", "argocd-controller"}

// ofDeployTools matches the keys that those add to what they apply, and that no manifest has.
var ofDeployTools = regexp.MustCompile(`(\.fluxcd\.io|\.argoproj\.io|\.helm\.sh|^kubectl\.kubernetes\.io|^applyset\.kubernetes\.io)/|^app\.kubernetes\.io/(instance|managed-by)$`)

// wouldChange reports whether a manifest sets a new label or annotation, or lacks one that an earlier apply has set.
func wouldChange(present *corev1.Namespace, wanted metav1.Object) bool {
	var applied corev1.Namespace
	_ = json.Unmarshal([]byte(present.Annotations[corev1.LastAppliedConfigAnnotation]), &applied) // a server-side apply leaves none
	for _, manager := range deployTools {
		if own, err := applycorev1.ExtractNamespace(present, manager); err == nil {
			applied.Labels, applied.Annotations = labels.Merge(applied.Labels, own.Labels), labels.Merge(applied.Annotations, own.Annotations)
		}
	}
	return differs(present.Labels, applied.Labels, wanted.GetLabels()) || differs(present.Annotations, applied.Annotations, wanted.GetAnnotations())
}

func differs(present, applied, wanted map[string]string) bool {
	after := labels.Merge(present, wanted)
	for key := range applied {
		if _, stays := wanted[key]; !stays && !ofDeployTools.MatchString(key) {
			delete(after, key)
		}
	}
	return !maps.Equal(after, present)
}
