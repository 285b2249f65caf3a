package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// HistoryEntry is what one apply has done, of one action.
type HistoryEntry struct {
	Time metav1.Time `json:"time"`
	// Create, Update, Replace, Delete, or Forget for a resource that was let go and left as it is.
	Action string `json:"action"`
	// Spec, Input, Drift, Request or Source.
	Cause Cause `json:"cause"`
	// The first ten paths that it changed, or for a module, addresses.
	// +optional
	Paths []string `json:"paths,omitempty"`
	// The plan that was approved, if one had to be.
	// +optional
	PlanID string `json:"planID,omitempty"`
	// Who approved it. A name that no LotaApproval vouches for ends in (unverified).
	// +optional
	ApprovedBy string `json:"approvedBy,omitempty"`
	// The number of the LotaModule's revision.
	// +optional
	Revision int32 `json:"revision,omitempty"`
}

// Cause is what led to a change.
type Cause string

// The causes.
const (
	// CauseSpec is an edit of the object, and CauseInput a new value in one of its sources.
	CauseSpec  Cause = "Spec"
	CauseInput Cause = "Input"
	// CauseDrift is a change from outside, and CauseRequest the replace annotation.
	CauseDrift   Cause = "Drift"
	CauseRequest Cause = "Request"
	// CauseSource is another provider or module, or another version of it.
	CauseSource Cause = "Source"
)

// Causes lists them all.
var Causes = []Cause{CauseSpec, CauseInput, CauseDrift, CauseRequest, CauseSource}
