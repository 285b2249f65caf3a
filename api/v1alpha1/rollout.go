package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Rollout says in what order objects get a new revision of their LotaModule.
type Rollout struct {
	// Each object is in the first wave that matches it. Those that match none go last.
	// +kubebuilder:validation:MaxItems=20
	// +optional
	Waves []Wave `json:"waves,omitempty"`
	// How many objects the new revision may break before the rollout stops. Default: 0.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxFailures int32 `json:"maxFailures,omitempty"`
}

// Wave is a set of objects that change after those of the waves before it.
type Wave struct {
	// Picks objects by the labels of their namespaces. Default: all.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// Picks objects by their own labels, which their authors choose. Default: all.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// The wait after the wave before it has ended, such as 1h.
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,4}$`
	// +optional
	After string `json:"after,omitempty"`
	// Change none of its objects until kubectl lota rollout approve has shown their plans.
	// +optional
	Approval bool `json:"approval,omitempty"`
}

// Revision is one version of a LotaModule.
type Revision struct {
	Number  int32       `json:"number"`
	Created metav1.Time `json:"created"`
	// The digest of its files.
	Digest string `json:"digest"`
	// The address and the version that they came from, if any.
	// +optional
	Source string `json:"source,omitempty"`
	// How many objects are on it.
	// +optional
	Objects int32 `json:"objects"`
}

// RolloutPhase says whether a rollout goes on.
type RolloutPhase string

// The phases.
const (
	RolloutPlanning RolloutPhase = "Planning"
	RolloutChanging RolloutPhase = "Changing"
	// RolloutWaiting is the time that a wave's after asks for.
	RolloutWaiting          RolloutPhase = "Waiting"
	RolloutAwaitingApproval RolloutPhase = "AwaitingApproval"
	RolloutPaused           RolloutPhase = "Paused"
	RolloutStopped          RolloutPhase = "Stopped"
	// RolloutComplete may leave objects that were passed over, or that wait for an approval.
	RolloutComplete RolloutPhase = "Complete"
)

// RolloutStatus is how far the last rollout has come.
type RolloutStatus struct {
	// The numbers of the revision that objects leave, and of the one that they get.
	From int32 `json:"from"`
	To   int32 `json:"to"`
	// Planning, Changing, Waiting, AwaitingApproval, Paused, Stopped or Complete.
	Phase RolloutPhase `json:"phase"`
	// What it does or waits for, and what to run next.
	Message string `json:"message"`
	// The waves, and last the objects that match none.
	// +optional
	Waves []WaveStatus `json:"waves,omitempty"`
	// The objects that have yet to arrive, those with like plans or like causes together.
	// +optional
	Groups []RolloutGroup `json:"groups,omitempty"`
	// How many more such objects there are than the groups have.
	// +optional
	OmittedObjects int32 `json:"omittedObjects,omitempty"`
	// The id that approves the plans of the groups that are AwaitingApproval.
	// +optional
	ApprovalID string `json:"approvalID,omitempty"`
	// The last value of the rollout annotation that was acted on.
	// +optional
	LastHandledRequest string `json:"lastHandledRequest,omitempty"`
}

// WaveStatus counts the objects of a wave.
type WaveStatus struct {
	// +optional
	Objects int32 `json:"objects"`
	// Those that are on the new revision.
	// +optional
	Arrived int32 `json:"arrived"`
}

// RolloutState is where one object stands in a rollout.
type RolloutState string

// The states.
const (
	StateFailed RolloutState = "Failed"
	// StateAwaitingApproval waits for the rollout's approval, and StateHeld for one that only its own plan can get.
	StateAwaitingApproval RolloutState = "AwaitingApproval"
	StateHeld             RolloutState = "Held"
	StateChanging         RolloutState = "Changing"
	StatePending          RolloutState = "Pending"
	StatePassedOver       RolloutState = "PassedOver"
	StatePlanning         RolloutState = "Planning"
)

// RolloutGroup is objects of one wave that are in one state, with like plans or for one cause.
type RolloutGroup struct {
	// The wave, counted from 1.
	Wave int32 `json:"wave"`
	// Failed, AwaitingApproval, Held, Changing, Pending, PassedOver or Planning.
	State RolloutState `json:"state"`
	Count int32        `json:"count"`
	// The first of the objects, as namespace/name.
	Objects []string `json:"objects"`
	// Why the first of them has failed, is held or is passed over.
	// +optional
	Message string `json:"message,omitempty"`
	// The plan of each. A value that is not the same in all shows as (differs).
	// +optional
	Plan *Plan `json:"plan,omitempty"`
}

// The requests of AnnotationRollout. Each is followed by a slash, the number of the revision that it is about, a slash, and anything that makes it new.
const (
	RequestPause  = "pause"
	RequestResume = "resume"
	RequestUndo   = "undo"
)
