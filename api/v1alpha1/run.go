package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// LotaRun is the evidence of one apply, in the namespace of its object. Only the operator writes it, and nothing is decided by it.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.spec.object.kind`
// +kubebuilder:printcolumn:name="Object",type=string,JSONPath=`.spec.object.name`
// +kubebuilder:printcolumn:name="Outcome",type=string,JSONPath=`.spec.outcome`
// +kubebuilder:printcolumn:name="Cause",type=string,JSONPath=`.spec.cause`
// +kubebuilder:printcolumn:name="Approved by",type=string,JSONPath=`.spec.approvedBy`
// +kubebuilder:printcolumn:name="Plan",type=string,JSONPath=`.spec.plan.id`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type LotaRun struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec LotaRunSpec `json:"spec"`
}

// LotaRunList is a list of LotaRuns.
//
// +kubebuilder:object:root=true
type LotaRunList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []LotaRun `json:"items"`
}

// LotaRunSpec is what was applied, why, and what came of it. Every secret is left out.
type LotaRunSpec struct {
	Object  Subject          `json:"object"`
	Started metav1.MicroTime `json:"started"`
	// +optional
	Ended *metav1.MicroTime `json:"ended,omitempty"`
	// Running, Succeeded, Failed, or CutOff if the operator ended first.
	Outcome Outcome `json:"outcome"`
	// Spec, Input, Drift, Request or Source.
	Cause Cause `json:"cause"`
	// The LotaProvider or the LotaModule, as namespace/name.
	Provider string `json:"provider"`
	// The provider's version, or the module's address and the digest of its files.
	// +optional
	Source string `json:"source,omitempty"`
	// The number of the LotaModule's revision.
	// +optional
	Revision int32 `json:"revision,omitempty"`
	// As in the object's history.
	// +optional
	ApprovedBy string `json:"approvedBy,omitempty"`
	// Its id is the one that was approved, or else the run's own.
	Plan Plan `json:"plan"`
	// What became of each resource that the plan lists.
	// +optional
	Resources []ResourceOutcome `json:"resources,omitempty"`
	// What the apply printed. A long log has its start and its end, and says where it was cut.
	// +optional
	Log string `json:"log,omitempty"`
}

// Outcome is how an apply, or its change to one resource, has ended.
type Outcome string

// The outcomes.
const (
	OutcomeRunning   Outcome = "Running"
	OutcomeSucceeded Outcome = "Succeeded"
	OutcomeFailed    Outcome = "Failed"
	OutcomeCutOff    Outcome = "CutOff"
	// OutcomeNotDone is a change that has failed, or was never begun. OutcomeOnlyDestroyed is half of a replacement.
	OutcomeNotDone       Outcome = "NotDone"
	OutcomeOnlyDestroyed Outcome = "OnlyDestroyed"
)

// ResourceOutcome is what became of one resource of a module.
type ResourceOutcome struct {
	Address string `json:"address"`
	// Succeeded, NotDone, OnlyDestroyed, or Running for a create with no known result.
	Outcome Outcome `json:"outcome"`
}

// The labels of a LotaRun.
const (
	// LabelRunOf is a digest of its object's name.
	LabelRunOf = Domain + "/run-of"
	// LabelPlan is its plan's id, and LabelOutcome its outcome.
	LabelPlan    = Domain + "/plan"
	LabelOutcome = Domain + "/outcome"
	// LabelApproved is there if a person has approved it.
	LabelApproved = Domain + "/approved"
)
