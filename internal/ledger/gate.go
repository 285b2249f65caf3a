package ledger

import (
	"slices"
	"strings"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/runner"
)

// Cause is why a change may not be applied unasked.
type Cause int

// The causes. Those up to OldCopyInUse hold under every policy.
const (
	// RecordMissing is an object that has had a record, and has none.
	RecordMissing Cause = iota + 1
	// CreateCutOff is an earlier create that has no known result.
	CreateCutOff
	// NotFoundAfterSettingsChange is a resource that is not found, under other provider settings than last found it.
	NotFoundAfterSettingsChange
	// NotFoundAfterUpdateOrRestore is a resource that has not been found since an update that did not succeed, or a restore.
	NotFoundAfterUpdateOrRestore
	// Missing is a resource that has vanished, under onMissing: Hold.
	Missing
	// FinalizerRemovedByHand is a deletion that comes soon after someone removed the finalizer.
	FinalizerRemovedByHand
	// MayBeShared is a deletion of what may be another record's resource too.
	MayBeShared
	// WithoutFiles is a deletion in a module whose files cannot be had any more.
	WithoutFiles
	// OldCopyInUse is the deletion of an old copy that other objects have yet to move off.
	OldCopyInUse

	// Replacement is a replacement that the policy does not allow unasked.
	Replacement
	// Removal is a resource that a module would destroy or let go of, while its object stays.
	Removal
	// DifferentAfterEndpointChange is a resource that is not as it was, since the provider points at another endpoint.
	DifferentAfterEndpointChange
	// AdoptedAndUnmatched is the deletion of an adopted or moved resource that is not known to match its spec.
	AdoptedAndUnmatched
	// FirstChangeAfterAdoption is the first change to an adopted resource.
	FirstChangeAfterAdoption
	// PolicyAlways is any change under requireApproval: Always.
	PolicyAlways

	// CauseCount is one more than the last cause, for tables that must have them all.
	CauseCount
)

// Hold is a change that may not be applied.
type Hold struct {
	Cause  Cause
	Change Change
	// Approvable is false where approving would not say what is to become of a resource.
	Approvable bool
}

// Policy is what the object's author allows.
type Policy struct {
	RequireApproval v1alpha1.Approval
	OnMissing       v1alpha1.OnMissing
	AutoApprove     []document.Path
	// AutoApproveAddresses takes its place for a module. They are globs.
	AutoApproveAddresses []string
	// DeletedAt is zero unless the object is being deleted.
	DeletedAt time.Time
}

// finalizerDoubt is how long a finalizer that was removed by hand casts doubt on a deletion.
const finalizerDoubt = time.Hour

// Decide returns what holds a plan, which has been Refreshed. With no hold, it may be applied.
func Decide(l Ledger, p Plan, policy Policy) []Hold {
	var holds []Hold
	for _, c := range p.Changes {
		cause := l.doubt(c, p.Place, policy)
		if cause == 0 && c.Action != runner.NoOp && policy.RequireApproval != v1alpha1.ApprovalNever {
			cause = l.caution(c, p.Place, policy)
		}
		if cause != 0 {
			holds = append(holds, Hold{Cause: cause, Change: c, Approvable: approvable(cause, c)})
		}
		// One approval lifts all holds, so none of these may hide behind another.
		for _, other := range l.doubtsOfDeletion(c, policy) {
			if other != cause {
				holds = append(holds, Hold{Cause: other, Change: c, Approvable: true})
			}
		}
	}
	return holds
}

func approvable(cause Cause, c Change) bool {
	switch {
	case c.Address.InModule(): // a person can say that there is nothing at an address
		return true
	case c.Action == runner.Delete: // what nobody has named cannot be destroyed
		return cause != RecordMissing && (cause != CreateCutOff || c.Found != nil)
	case cause == CreateCutOff: // a plan that creates nothing would leave the question open
		return c.Action.Creates()
	default:
		return true
	}
}

// Approved reports whether the approve annotation lifts the holds of the plan with this id.
func Approved(holds []Hold, id, annotation string) bool {
	return strings.TrimSpace(annotation) == id && !slices.ContainsFunc(holds, func(h Hold) bool { return !h.Approvable })
}

// doubt returns a cause that requireApproval does not lift, since LOTA cannot tell what the change would do, or has been told to ask.
func (l Ledger) doubt(c Change, place Place, policy Policy) Cause {
	switch deletion := l.doubtsOfDeletion(c, policy); {
	case c.Address == Current && l.facts.Intent != nil, slices.Contains(l.InDoubt(), c.Address.Resource):
		return CreateCutOff
	case c.Action == runner.NoOp:
		return 0
	case l.lost:
		return RecordMissing
	case c.Found == nil && l.Instance(c.stored()) != nil && l.sighting(c.Address).SettingsDigest != place.settings:
		return NotFoundAfterSettingsChange
	case l.MayHaveMoved(c):
		return NotFoundAfterUpdateOrRestore
	case policy.OnMissing == v1alpha1.OnMissingHold && l.Recreates(c):
		return Missing
	case len(deletion) > 0:
		return deletion[0]
	default:
		return 0
	}
}

// Recreates reports whether a change makes anew a resource that has vanished.
func (l Ledger) Recreates(c Change) bool {
	return c.Action == runner.Create && l.Instance(c.stored()) != nil
}

func (l Ledger) doubtsOfDeletion(c Change, policy Policy) (causes []Cause) {
	if c.Action != runner.Delete && (!c.Address.InModule() || c.Action != runner.Replace) {
		return nil
	}
	if !policy.DeletedAt.IsZero() && policy.DeletedAt.Sub(l.facts.FinalizerRemovedAt) < finalizerDoubt {
		causes = append(causes, FinalizerRemovedByHand)
	}
	if c.Found != nil && c.MayBeShared {
		causes = append(causes, MayBeShared)
	}
	if c.Found != nil && c.WithoutFiles {
		causes = append(causes, WithoutFiles)
	}
	if c.Found != nil && c.InUse {
		causes = append(causes, OldCopyInUse)
	}
	return causes
}

// caution returns a cause that requireApproval: Never lifts.
func (l Ledger) caution(c Change, place Place, policy Policy) Cause {
	if c.Address.InModule() {
		return l.cautionInModule(c, place, policy)
	}
	deletes, always := c.Action == runner.Delete, policy.RequireApproval == v1alpha1.ApprovalAlways
	switch {
	case c.Action == runner.Replace && (always || l.facts.Adopted || !autoApproved(c, policy)):
		return Replacement
	case c.Found != nil && l.mayBeAnother(c.Address, c.Found, place):
		return DifferentAfterEndpointChange
	case c.Address != Current: // its end was part of the replacement that was allowed
		return 0
	case deletes && l.mayBeAMistake():
		return AdoptedAndUnmatched
	case l.facts.Adopted && !deletes:
		return FirstChangeAfterAdoption
	case always:
		return PolicyAlways
	default:
		return 0
	}
}

// mayBeAMistake is true of an import or a move that has yet to match its spec. Deleting the object is how people back out of one.
func (l Ledger) mayBeAMistake() bool {
	return l.facts.Adopted && l.facts.ArgumentsDigest == "" || l.facts.Unmatched
}

func autoApproved(c Change, policy Policy) bool {
	for _, path := range c.Forcing {
		if !slices.ContainsFunc(policy.AutoApprove, path.Within) {
			return false
		}
	}
	return len(c.Forcing) > 0 && !c.Found.Tainted() && !c.Requested
}
