package object

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lota-operator/lota/api/v1alpha1"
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

// Audience is the namespaces that something is offered to.
type Audience struct {
	// Own is always among them.
	Own      string
	Names    []string
	Selector *metav1.LabelSelector
}

// AudienceOfProvider returns the namespaces that a LotaProvider serves.
func AudienceOfProvider(p *v1alpha1.LotaProvider) Audience {
	return Audience{p.Namespace, p.Spec.AllowedNamespaces, p.Spec.NamespaceSelector}
}

// AudienceOfModule returns the namespaces that a LotaModule serves.
func AudienceOfModule(m *v1alpha1.LotaModule) Audience {
	return Audience{m.Namespace, m.Spec.AllowedNamespaces, m.Spec.NamespaceSelector}
}

// IsWide reports whether it may have other namespaces than its own.
func (a Audience) IsWide() bool { return len(a.Names) > 0 || a.Selector != nil }

// Labels returns those of a namespace, or nil if they cannot be had. Without a cluster there is no such function, and every selector matches.
type Labels func(namespace string) map[string]string

// Has reports whether a namespace is among them. It asks for its labels only if they matter.
func (a Audience) Has(namespace string, labelsOf Labels) bool {
	switch {
	case a.Own == namespace || slices.Contains(a.Names, namespace) || slices.Contains(a.Names, "*"):
		return true
	case a.Selector == nil || labelsOf == nil:
		return a.Selector != nil
	}
	have := labelsOf(namespace)
	return have != nil && Selects(a.Selector, have)
}

// Check returns the mistake in its selector, if there is one.
func (a Audience) Check() error {
	_, err := metav1.LabelSelectorAsSelector(a.Selector)
	return err
}
