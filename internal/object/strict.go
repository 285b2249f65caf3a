package object

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
)

// FromManifest is From for an object that no API server has admitted. It checks LOTA's own fields, as far as a plan rests on them.
func FromManifest(u *unstructured.Unstructured) (*Object, error) {
	spec, _ := u.Object["spec"].(document.Object)
	shared := maps.Clone(spec)
	maps.DeleteFunc(shared, func(name string, _ document.Value) bool { return !sharedKeys[name] })
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(shared, &v1alpha1.ObjectSpec{}, true); err != nil {
		return nil, fmt.Errorf("spec: %w", err)
	}
	o, err := From(u)
	if err != nil {
		return nil, err
	}
	l := o.Spec.Lifecycle
	for _, c := range []struct {
		field, value string
		allowed      []string
	}{
		{"requireApproval", string(l.RequireApproval), texts(v1alpha1.ApprovalOnReplace, v1alpha1.ApprovalAlways, v1alpha1.ApprovalNever)},
		{"onDelete", string(l.OnDelete), texts(v1alpha1.OnDeleteDestroy, v1alpha1.OnDeleteRetain, v1alpha1.OnDeleteOrphan, v1alpha1.OnDeleteBlock)},
		{"onMissing", string(l.OnMissing), texts(v1alpha1.OnMissingRecreate, v1alpha1.OnMissingHold)},
		{"mode", string(l.Mode), texts(v1alpha1.ModeManage, v1alpha1.ModeObserve)},
	} {
		if c.value != "" && !slices.Contains(c.allowed, c.value) {
			return nil, fmt.Errorf("spec.lifecycle.%s: it must be one of %v", c.field, c.allowed)
		}
	}
	return o, nil
}

func texts[T ~string](values ...T) (all []string) {
	for _, value := range values {
		all = append(all, string(value))
	}
	return all
}
