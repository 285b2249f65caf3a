package v1alpha1

// Rule limits what objects may ask for.
type Rule struct {
	// Globs over the Terraform types that it is for. Default: all.
	// +optional
	Types []string `json:"types,omitempty"`

	// CEL over arguments, object and importID. It must be true.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=10000
	Expression string `json:"expression"`

	// What a denied object says. Default: the expression.
	// +kubebuilder:validation:MaxLength=1000
	// +optional
	Message string `json:"message,omitempty"`
}
