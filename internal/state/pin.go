package state

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
)

// Pin is the revision of a LotaModule that an object's resources are on, and how they got there. Its JSON is a released format.
type Pin struct {
	// Module is the LotaModule, as namespace/name. Named says that the object's moduleRef chose it.
	Module string `json:"module"`
	Named  bool   `json:"named,omitempty"`
	// Revision is the id of that, which follows from its content.
	Revision string `json:"revision"`
	Number   int32  `json:"number"`
	// Rollout is the serial number of the one that has moved the object, if one has.
	Rollout int     `json:"rollout,omitempty"`
	Arrival Arrival `json:"arrival,omitempty"`
}

// Arrival is how the move to a revision has gone.
type Arrival string

// The arrivals.
const (
	ArrivalBegun Arrival = "Begun"
	// ArrivalUnchanged needed no change, and so says nothing of whether the revision works.
	ArrivalUnchanged Arrival = "Unchanged"
	ArrivalChanged   Arrival = "Changed"
	// ArrivalFailed is an apply that has failed, and ArrivalCheckFailed one after which a check block newly does.
	ArrivalFailed      Arrival = "Failed"
	ArrivalCheckFailed Arrival = "CheckFailed"
	// ArrivalFailedAsBefore is a failure of an object that was failing already.
	ArrivalFailedAsBefore Arrival = "FailedAsBefore"
)

// IsOpen reports whether a later apply has yet to end the move.
func (a Arrival) IsOpen() bool {
	return a == ArrivalBegun || a == ArrivalFailed || a == ArrivalFailedAsBefore
}

// annotationPin repeats a record's pin, so that a rollout needs only metadata.
const annotationPin = v1alpha1.Domain + "/revision"

// annotationRetained is beside that if the object is gone, and has left its resources.
const annotationRetained = v1alpha1.Domain + "/retained"

// IsRetained reports whether a Secret has the record of a module's object that has gone under onDelete: Retain.
func IsRetained(secret metav1.Object) bool { return secret.GetAnnotations()[annotationRetained] != "" }

func (p Pin) annotate(meta *metav1.ObjectMeta, retained bool) {
	if delete(meta.Annotations, annotationRetained); p != (Pin{}) && retained {
		metav1.SetMetaDataAnnotation(meta, annotationRetained, "true")
	}
	if delete(meta.Annotations, annotationPin); p != (Pin{}) {
		metav1.SetMetaDataAnnotation(meta, annotationPin, string(document.Marshal(p)))
	}
}

// PinOf returns the pin of the record in a Secret. It is zero if there is none.
func PinOf(secret metav1.Object) (p Pin) {
	_ = json.Unmarshal([]byte(secret.GetAnnotations()[annotationPin]), &p) // most records have none
	return p
}
