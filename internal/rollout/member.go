package rollout

import (
	"slices"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/state"
)

// Member is an object that has a record.
type Member struct {
	Key  object.Key
	Wave int
	Pin  state.Pin
	// Resting says that it is suspended or deleted.
	Resting bool
	// Reason and Message are of its Ready condition. Reported says that those are about the new revision.
	Reason, Message string
	Reported        bool

	// Trial is nil until it has been planned on the new revision, as it is now. Tries counts its first trial, and each that it has made necessary itself.
	Trial *Trial
	Tries int
	// Worked says that a trial of it has, since its last edit and the last request.
	Worked bool
	// Ticket is the one that it has, unless its run has ended with that.
	Ticket *Ticket
}

// WaveOf returns the index of an object's wave.
func WaveOf(spec v1alpha1.Rollout, namespace object.Namespace, labels map[string]string) int {
	i := slices.IndexFunc(spec.Waves, func(w v1alpha1.Wave) bool {
		return (w.NamespaceSelector == nil || object.Selects(w.NamespaceSelector, namespace.Labels)) && (w.Selector == nil || object.Selects(w.Selector, labels))
	})
	if i < 0 {
		return len(spec.Waves)
	}
	return i
}

// Trial is an object's plan on the new revision. Nothing in it is secret.
type Trial struct {
	Finding Finding
	// Digest is the same only for a plan that does the same.
	Digest string
	Plan   *v1alpha1.Plan
	// Reason and Message are those that its Ready condition would have, if that would be false.
	Reason, Message string
}

// Works reports whether there is a trial, and it has a plan.
func (t *Trial) Works() bool { return t != nil && t.Finding != Breaks && t.Finding != Unfit }

// Finding sums up a trial.
type Finding int

// The findings.
const (
	// Unchanged has the same resources and the same outputs.
	Unchanged Finding = iota
	Changes
	// HeldByPolicy is a plan that an approval of the rollout can let through, and Held one that needs its own.
	HeldByPolicy
	Held
	// Breaks cannot be planned, though it can on its own revision. Unfit cannot be planned for a cause of its own.
	Breaks
	Unfit
)

// Ticket lets one object be planned on the new revision.
type Ticket struct {
	// Rollout is the serial number of that.
	Rollout int
	// Digest, if set, is that of the only plan that it is for. Approval, if it has an ID, is for that plan.
	Digest   string
	Approval Approval
	// Waits says that the plan is expected to be held, and Quiet that it changes nothing. Neither takes the place of one that changes.
	Waits, Quiet bool
	// Excused says that the object is failing already, and that this does not count.
	Excused bool
}

func (t *Ticket) takesAPlace() bool { return t != nil && !t.Waits && !t.Quiet }

func (m Member) isFailing() bool {
	return slices.Contains([]string{v1alpha1.ReasonApplyFailed, v1alpha1.ReasonPlanFailed, v1alpha1.ReasonNotConverging}, m.Reason)
}
