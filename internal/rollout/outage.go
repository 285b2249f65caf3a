package rollout

import (
	"slices"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/state"
)

// An object that cannot be planned is passed over. If an outage were taken for many of those, waves would end that have tried nothing.

// isInAnOutage is true if none of the objects that have yet to move can be planned.
// Once some have moved, the last few may be broken for good. So then it takes a provider's failure, in this wave and in a later one.
func (s Situation) isInAnOutage() bool {
	var someMoved, someUnfit, failsHere, failsLater bool
	for _, m := range s.Members {
		switch {
		case m.Resting:
		case m.Pin.Revision == s.To:
			someMoved = true
		case m.Trial != nil && m.Trial.Finding == Unfit:
			fails := m.hasAFailingProvider()
			someUnfit, failsHere, failsLater = true, failsHere || fails && m.Wave == s.Wave, failsLater || fails && m.Wave > s.Wave
		default:
			return false
		}
	}
	return someUnfit && !someMoved || failsHere && failsLater
}

// hasLostItsWave is true if an outage has begun in the middle of the rollout, before any object of the present wave could try the revision for a later one.
// The way back needs no such trial.
func (s Situation) hasLostItsWave() bool {
	if s.Back || s.IsUndone() {
		return false
	}
	some := func(is func(Member) bool) bool { return slices.ContainsFunc(s.Members, is) }
	isLeft := func(m Member) bool { return !m.Resting && m.Pin.Revision != s.To }
	return some(func(m Member) bool { return m.Wave == s.Wave && isLeft(m) && m.Worked && m.hasAFailingProvider() }) &&
		some(func(m Member) bool { return m.Wave > s.Wave && isLeft(m) }) &&
		!some(func(m Member) bool { return m.Wave == s.Wave && s.hasMoved(m) && m.Pin.Arrival == state.ArrivalChanged })
}

func (m Member) hasAFailingProvider() bool {
	return m.Trial != nil && m.Trial.Finding == Unfit && (m.Trial.Reason == v1alpha1.ReasonPlanFailed || m.Trial.Reason == v1alpha1.ReasonProviderNotReady)
}
