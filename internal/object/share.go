package object

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
)

// ShareField is the one field of LOTA's whose name a resource or a module may have for an argument of its own. That one then
// takes its place. Only the kind tells, so the field is always among an object's Arguments too.
const ShareField = "share"

// sharesIn returns nil unless a ShareField has LOTA's form.
func sharesIn(value document.Value) []v1alpha1.Share {
	var spec v1alpha1.ObjectSpec
	if value == nil || runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(document.Object{ShareField: value}, &spec, true) != nil {
		return nil
	}
	return spec.Share
}

// SharedWith returns the paths that the object shares with another namespace.
func (o *Object) SharedWith(namespace string, labelsOf Labels) (paths []string) {
	for _, share := range o.Spec.Share {
		if (Audience{Names: share.Namespaces, Selector: share.NamespaceSelector}).Has(namespace, labelsOf) {
			paths = append(paths, share.Paths...)
		}
	}
	return paths
}
