package ledger

import "github.com/lota-operator/lota/api/v1alpha1"

// HasAttributes reports whether State is whole, and no create may have taken its place.
func (l Ledger) HasAttributes() bool {
	return l.State() != nil && !l.State().Tainted() && !l.facts.Moving && (l.facts.Intent == nil || l.facts.Intent.KeepsOld)
}

// ServesWhile reports whether an object that is not Ready, for this reason, still gives its attributes to
// dependents that have state, and keeps its Secret. It does if its last apply succeeded, and it only waits.
func (l Ledger) ServesWhile(reason string) bool {
	if !l.HasAttributes() || l.facts.IDInDoubt || l.facts.Unfinished || l.facts.ArgumentsDigest == "" {
		return false
	}
	switch reason {
	case v1alpha1.ReasonAwaitingApproval, v1alpha1.ReasonSuspended, v1alpha1.ReasonNotConverging, v1alpha1.ReasonPlanFailed,
		v1alpha1.ReasonInvalidSpec, v1alpha1.ReasonWaitingForInput, v1alpha1.ReasonProviderNotReady, v1alpha1.ReasonDenied,
		v1alpha1.ReasonStandby, v1alpha1.ReasonNewInstallation, v1alpha1.ReasonStoreUnavailable:
		return true
	case v1alpha1.ReasonInUse, v1alpha1.ReasonApplyFailed, v1alpha1.ReasonCreateOutcomeUnknown: // all that is left is an old copy, or a successor
		return len(l.facts.OldCopies) > 0 || l.facts.Intent != nil
	default:
		return false
	}
}
