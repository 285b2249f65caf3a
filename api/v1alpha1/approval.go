package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Enforce is the least that a LotaProvider or a LotaModule asks of its objects. They may ask for more.
type Enforce struct {
	// Which plans wait, whatever an object's requireApproval and autoApprove say. Default: OnReplace with approvers, and otherwise no floor.
	// +optional
	RequireApproval Approval `json:"requireApproval,omitempty"`
	// Who may approve. With any, only a LotaApproval counts, and no annotation.
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Approvers []Approver `json:"approvers,omitempty"`
}

// Approver is a user, a group or a ServiceAccount, as in a RoleBinding.
type Approver struct {
	// +kubebuilder:validation:Enum=User;Group;ServiceAccount
	Kind string `json:"kind"`
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// A ServiceAccount's. Default: that of the LotaProvider or LotaModule.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// LotaApproval approves one plan. It is in the namespace of the LotaProvider or LotaModule that names the approvers.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=`.spec.user`
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.spec.object.kind`
// +kubebuilder:printcolumn:name="In",type=string,JSONPath=`.spec.object.namespace`
// +kubebuilder:printcolumn:name="Object",type=string,JSONPath=`.spec.object.name`
// +kubebuilder:printcolumn:name="Plan",type=string,JSONPath=`.spec.planID`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type LotaApproval struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="an approval is immutable"
	Spec LotaApprovalSpec `json:"spec"`
}

// LotaApprovalList is a list of LotaApprovals.
//
// +kubebuilder:object:root=true
type LotaApprovalList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []LotaApproval `json:"items"`
}

// LotaApprovalSpec says who approves what.
type LotaApprovalSpec struct {
	// The object whose plan it is, or the LotaModule whose rollout.
	Object Subject `json:"object"`
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	PlanID string `json:"planID"`
	// The name of whoever creates it. An admission policy refuses any other.
	// +kubebuilder:validation:MaxLength=1024
	User string `json:"user"`
	// Some of that user's groups.
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=1024
	// +optional
	Groups []string `json:"groups,omitempty"`
}

// Subject is one object, and no later one of its name.
type Subject struct {
	// +kubebuilder:validation:MaxLength=253
	Group string `json:"group"`
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`
	// +kubebuilder:validation:MaxLength=253
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

// CallerPolicy is the ValidatingAdmissionPolicy, and its binding, that ties a LotaApproval and a LotaPreview to whoever creates it.
const CallerPolicy = "lota-callers"
