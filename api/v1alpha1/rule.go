package v1alpha1

// Rule limits what objects may ask for.
type Rule struct {
	// Globs over the Terraform types that it is for. Default: all.
	// +optional
	Types []string `json:"types,omitempty"`

	// CEL over arguments, object, lifecycle, namespace, importID and plan. It must be true.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=10000
	Expression string `json:"expression"`

	// What a denied object says. Default: the expression.
	// +kubebuilder:validation:MaxLength=1000
	// +optional
	Message string `json:"message,omitempty"`

	// What follows if it is not true: Deny, or Hold until the plan is approved. Default: Deny.
	// +optional
	Effect Effect `json:"effect,omitempty"`
}

// Effect is what a rule that is not true does.
// +kubebuilder:validation:Enum=Deny;Hold
type Effect string

// The effects.
const (
	EffectDeny Effect = "Deny"
	EffectHold Effect = "Hold"
)
