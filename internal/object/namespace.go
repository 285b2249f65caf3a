package object

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Namespace is that of an object, as rules, waves and templates see it. Its maps are read-only.
type Namespace struct {
	Name                string
	Labels, Annotations map[string]string
}

// NamespaceKey stands for a namespace in the watches.
func NamespaceKey(name string) Key { return Key{Kind: "Namespace", Name: name} }

// Selects reports whether a selector matches some labels. One that is malformed matches none.
func Selects(selector *metav1.LabelSelector, have map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(have))
}
