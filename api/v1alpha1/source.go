package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ValueSource names one value. Set exactly one field.
type ValueSource struct {
	// A key of a Secret. Its value is treated as secret wherever it goes.
	// +optional
	SecretKeyRef *KeyRef `json:"secretKeyRef,omitempty"`
	// A key of a ConfigMap.
	// +optional
	ConfigMapKeyRef *KeyRef `json:"configMapKeyRef,omitempty"`
	// An attribute of another LOTA object, taken once that object is Ready.
	// +optional
	ResourceRef *ResourceRef `json:"resourceRef,omitempty"`
}

// KeyRef names a key of a Secret or a ConfigMap.
type KeyRef struct {
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// +kubebuilder:validation:MinLength=1
	Key string `json:"key"`
}

// ObjectRef names another LOTA object.
type ObjectRef struct {
	// The API group. It may be left out when the kind starts with its provider's name.
	// +optional
	Group string `json:"group,omitempty"`
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind"`
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// ResourceRef names an attribute of another LOTA object.
type ResourceRef struct {
	ObjectRef `json:",inline"`
	// Default: the same namespace. An object in another one must share the path.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// The attribute, such as name, rule[0].port or tags["a.b"].
	// +kubebuilder:validation:MinLength=1
	Path string `json:"path"`
}

// Share lets objects in other namespaces refer to some attributes.
type Share struct {
	// The namespaces; * for all.
	// +optional
	Namespaces []string `json:"namespaces,omitempty"`
	// More namespaces, by their labels.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// The attributes, each with all that is inside it. A secret is shared only by its own path.
	// +kubebuilder:validation:MinItems=1
	Paths []string `json:"paths"`
}
