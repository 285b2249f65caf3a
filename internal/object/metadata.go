package object

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/api/v1alpha1"
)

// RequestsDiffer reports whether a user has changed one of LOTA's annotations.
func RequestsDiffer(before, after metav1.Object) bool {
	old, now := before.GetAnnotations(), after.GetAnnotations()
	return slices.ContainsFunc([]string{
		v1alpha1.AnnotationApprove, v1alpha1.AnnotationReconcile, v1alpha1.AnnotationReplace, v1alpha1.AnnotationUntaint, v1alpha1.AnnotationForget,
		v1alpha1.AnnotationAcceptRestore, v1alpha1.AnnotationRollout,
	}, func(name string) bool { return strings.TrimSpace(old[name]) != strings.TrimSpace(now[name]) })
}

// Readiness is an object's Ready condition in short.
type Readiness struct {
	Reason     string
	Generation int64
}

// ReadyOf reads the Ready condition without decoding the rest.
func ReadyOf(u *unstructured.Unstructured) (r Readiness) {
	field, _, _ := unstructured.NestedFieldNoCopy(u.Object, "status", "conditions")
	conditions, _ := field.([]any)
	for _, item := range conditions {
		if condition, _ := item.(map[string]any); condition["type"] == v1alpha1.ConditionReady {
			r.Reason, _ = condition["reason"].(string)
			r.Generation, _ = condition["observedGeneration"].(int64)
		}
	}
	return r
}

// IsWellFormed is false for a key that the client refuses. Names in a spec are free text.
func IsWellFormed(key Key) bool {
	return key.Namespace != "" && key.Name != "" && len(content.IsPathSegmentName(key.Namespace))+len(content.IsPathSegmentName(key.Name)) == 0
}
