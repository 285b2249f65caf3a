package ledger

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/runner"
)

// Cause is why a change may not be applied unasked. Users see its name in a plan, and it is a part of the plan's id.
type Cause string

// The causes.
const (
	// RecordMissing is an object that has had a record, and has none.
	RecordMissing Cause = "RecordMissing"
	// CopiedManifest is an object that was made from the YAML of another one.
	CopiedManifest Cause = "CopiedManifest"
	// CreateCutOff is an earlier create that has no known result.
	CreateCutOff Cause = "CreateCutOff"
	// NotFoundAfterSettingsChange is a resource that is not found, under other provider settings than last found it.
	NotFoundAfterSettingsChange Cause = "NotFoundAfterSettingsChange"
	// NotFoundAfterUpdateOrRestore is a resource that has not been found since an update that did not succeed, or a restore.
	NotFoundAfterUpdateOrRestore Cause = "NotFoundAfterUpdateOrRestore"
	// RestoredOnOldRevision is a change by the revision that a restored record names, which its resources may have left since.
	RestoredOnOldRevision Cause = "RestoredOnOldRevision"
	// OtherServer is a change through a provider that may reach another server than the one which has the resources.
	OtherServer Cause = "OtherServer"
	// Missing is a resource that has vanished, under onMissing: Hold.
	Missing Cause = "Missing"
	// AlreadyThere is a create at an address where someone else's resource is. Some providers would take that one over.
	AlreadyThere Cause = "AlreadyThere"
	// FinalizerRemovedByHand is a deletion that comes soon after someone removed the finalizer.
	FinalizerRemovedByHand Cause = "FinalizerRemovedByHand"
	// SharedUpdate is an update of what is, or may be, another object's resource too.
	SharedUpdate Cause = "SharedUpdate"
	// MayBeShared is a destroy of what may be another object's resource too.
	MayBeShared Cause = "MayBeShared"
	// WithoutFiles is a deletion that goes by the state alone.
	WithoutFiles Cause = "WithoutFiles"
	// UnknownAction is a change of a sort that the CLI has and LOTA does not know.
	UnknownAction Cause = "UnknownAction"
	// OldCopyInUse is the deletion of an old copy that other objects have yet to move off.
	OldCopyInUse Cause = "OldCopyInUse"
	// HeldByRule is a change of a plan that a rule holds.
	HeldByRule Cause = "HeldByRule"
	// Replacement is a replacement that the policy does not allow unasked.
	Replacement Cause = "Replacement"
	// Removal is a resource that would be destroyed or let go, while its object stays.
	Removal Cause = "Removal"
	// DifferentAfterEndpointChange is a resource that is not as it was, since the provider points at another endpoint.
	DifferentAfterEndpointChange Cause = "DifferentAfterEndpointChange"
	// AdoptedAndUnmatched is the deletion of an adopted or moved resource that is not known to match its spec.
	AdoptedAndUnmatched Cause = "AdoptedAndUnmatched"
	// FirstChangeAfterAdoption is the first change to an adopted resource.
	FirstChangeAfterAdoption Cause = "FirstChangeAfterAdoption"
	// PolicyAlways is any change under requireApproval: Always.
	PolicyAlways Cause = "PolicyAlways"
)

// Hold is a change that may not be applied, and one cause of that.
type Hold struct {
	Cause  Cause
	Change Change
}

// Policy is what the object's author allows.
type Policy struct {
	RequireApproval v1alpha1.Approval
	OnMissing       v1alpha1.OnMissing
	// AutoApprove has the paths that may force a replacement, and AutoApproveAddresses globs over the addresses that may be destroyed.
	AutoApprove          []document.Path
	AutoApproveAddresses []string
	// HeldByRule says that a rule of its LotaProvider or LotaModule holds the plan, whatever the author allows.
	HeldByRule bool
	// DeletedAt is zero unless the object is being deleted.
	DeletedAt time.Time
}

// finalizerDoubt is how long a finalizer that was removed by hand casts doubt on a deletion.
const finalizerDoubt = time.Hour

// A rule's scope says which plans it holds.
type scope int

const (
	// ofTheRecord holds every plan, even one that is only observed: LOTA does not know which resources the object has.
	ofTheRecord scope = iota
	// everyPolicy is for a change whose effect LOTA cannot tell, or about which it has been told to ask.
	everyPolicy
	// unlessNever is lifted by requireApproval: Never.
	unlessNever
)

// rules has every cause, the gravest first.
var rules = []struct {
	cause Cause
	scope scope
	holds func(trial) bool
}{
	{RecordMissing, ofTheRecord, func(t trial) bool { return t.ledger.absence == Lost }},
	{CopiedManifest, ofTheRecord, func(t trial) bool { return t.ledger.absence == OfACopy }},
	{CreateCutOff, ofTheRecord, func(t trial) bool {
		return t.Address.OldCopy == "" && slices.Contains(t.ledger.facts.InDoubt(), t.Address.Resource)
	}},
	{NotFoundAfterSettingsChange, everyPolicy, trial.missedUnderOtherSettings},
	{NotFoundAfterUpdateOrRestore, everyPolicy, func(t trial) bool { return t.ledger.mayHaveAnotherID(t.Change) }},
	{RestoredOnOldRevision, everyPolicy, func(t trial) bool {
		return t.plan.Behind && t.plan.Goal == Converge && t.ledger.facts.MayLackResources && t.Found != nil && t.acts()
	}},
	{OtherServer, everyPolicy, func(t trial) bool {
		return t.ledger.mayHitAnotherServer(t.Change, t.plan.Place) && !t.missedUnderOtherSettings()
	}},
	{Missing, everyPolicy, func(t trial) bool { return t.OnMissing == v1alpha1.OnMissingHold && t.ledger.Recreates(t.Change) }},
	{AlreadyThere, everyPolicy, func(t trial) bool { return t.Occupied }},
	{FinalizerRemovedByHand, everyPolicy, func(t trial) bool {
		return t.plan.Goal == Destroy && t.Destroys() && t.DeletedAt.Sub(t.ledger.facts.FinalizerRemovedAt) < finalizerDoubt
	}},
	{SharedUpdate, everyPolicy, func(t trial) bool { return t.Action == runner.Update && t.Shared != Different }},
	{MayBeShared, everyPolicy, func(t trial) bool { return t.Destroys() && !t.KeepsOld && t.Shared == SameID }},
	{WithoutFiles, everyPolicy, func(t trial) bool { return t.Destroys() && t.WithoutFiles }},
	{UnknownAction, everyPolicy, func(t trial) bool { return t.Unfamiliar != "" }},
	{OldCopyInUse, everyPolicy, func(t trial) bool { return t.Destroys() && t.InUse }},
	{HeldByRule, everyPolicy, func(t trial) bool { return t.HeldByRule && t.actsAnew() }},

	{Replacement, unlessNever, func(t trial) bool { return t.Action == runner.Replace && t.Unfamiliar == "" && !t.autoApproved() }},
	{Removal, unlessNever, func(t trial) bool {
		return (t.Action == runner.Delete || t.Action == runner.Forget) && t.plan.Goal == Converge && t.Address.OldCopy == "" && t.acts() && !t.autoApproved()
	}},
	{DifferentAfterEndpointChange, unlessNever, func(t trial) bool {
		return t.acts() && t.ledger.mayBeAnother(t.Stored(), t.Found, t.plan.Place)
	}},
	// Deleting the object is how people back out of an import or a move that was a mistake.
	{AdoptedAndUnmatched, unlessNever, func(t trial) bool {
		facts := t.ledger.facts
		return t.plan.Goal == Destroy && t.actsAnew() && (facts.Adopted && facts.ArgumentsDigest == "" || facts.Unmatched)
	}},
	{FirstChangeAfterAdoption, unlessNever, func(t trial) bool {
		finishesAnApply := t.ledger.facts.Unfinished && t.Action == runner.Create && !t.ledger.misses(t.Change)
		return t.ledger.facts.Adopted && t.plan.Goal != Destroy && t.actsAnew() && !finishesAnApply
	}},
	{PolicyAlways, unlessNever, func(t trial) bool { return t.actsAnew() && t.RequireApproval == v1alpha1.ApprovalAlways }},
}

// Causes returns every cause, the gravest first.
func Causes() (causes []Cause) {
	for _, rule := range rules {
		causes = append(causes, rule.cause)
	}
	return causes
}

// Decide returns all that holds a plan, the gravest cause first. The plan must be Complete.
func Decide(l Ledger, p Plan, policy Policy) (holds []Hold) {
	for _, rule := range rules {
		if p.Goal == Observe && rule.scope != ofTheRecord || policy.RequireApproval == v1alpha1.ApprovalNever && rule.scope == unlessNever {
			continue
		}
		for _, c := range p.Changes {
			if rule.holds(trial{c, policy, &l, &p}) {
				holds = append(holds, Hold{rule.cause, c})
			}
		}
	}
	return holds
}

// Approvable reports whether an approval may lift a plan's holds. It may not where it would leave open what is to become of a resource.
func Approvable(p Plan, holds []Hold) bool {
	has := func(fits func(Hold) bool) bool { return slices.ContainsFunc(holds, fits) }
	cutOff := has(func(h Hold) bool { return h.Cause == CreateCutOff })
	switch {
	case p.Goal == Observe || has(func(h Hold) bool { return h.Cause == AlreadyThere && h.Change.OffLimits }):
		return false
	case p.Goal == Destroy: // a plan that finds nothing and names nothing gives a person nothing to approve
		return !cutOff && !has(func(h Hold) bool { return h.Cause == RecordMissing }) || p.Has(func(c Change) bool { return c.Found != nil || c.Address.Named() })
	default:
		return !cutOff || has(func(h Hold) bool {
			return h.Cause == CreateCutOff && (h.Change.Action.Creates() || h.Change.Address.Named())
		})
	}
}

// AreOfPolicy reports whether holds are there only because someone has asked for them, and not because LOTA is in doubt.
// An approval of a rollout lifts no others.
func AreOfPolicy(holds []Hold) bool {
	return !slices.ContainsFunc(holds, func(h Hold) bool {
		return !slices.Contains([]Cause{HeldByRule, Replacement, Removal, PolicyAlways}, h.Cause)
	})
}

// trial is one change, with all that a rule may look at.
type trial struct {
	Change
	Policy
	ledger *Ledger
	plan   *Plan
}

// actsAnew is acts, but false of the end of an old copy, which was a part of the replacement that has been allowed.
func (t trial) actsAnew() bool {
	_, kept := t.ledger.facts.OldCopies[t.Address.OldCopy]
	return t.acts() && !kept
}

func (t trial) missedUnderOtherSettings() bool {
	return t.ledger.misses(t.Change) && t.ledger.facts.sighting(t.Address).SettingsDigest != t.plan.Place.settings
}

func (t trial) autoApproved() bool {
	if t.RequireApproval == v1alpha1.ApprovalAlways || t.ledger.facts.Adopted || t.Found.Tainted() || t.Requested {
		return false
	}
	unapproved := func(path document.Path) bool { return !slices.ContainsFunc(t.AutoApprove, path.Within) }
	return len(t.Forcing) > 0 && !slices.ContainsFunc(t.Forcing, unapproved) ||
		slices.ContainsFunc(t.AutoApproveAddresses, func(glob string) bool { return matches(glob, t.Address.Resource) })
}

// matches knows only *, since the brackets of other globs are a part of many addresses. A glob with no key covers every instance.
func matches(glob, address string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(glob)), `\*`, ".*")
	matched, _ := regexp.MatchString(`^`+pattern+`(\[.*\])?$`, address) // all of it is quoted
	return matched
}

// mayHaveAnotherID reports whether a plan does not find a resource that may exist under an id which the state lacks.
func (l Ledger) mayHaveAnotherID(c Change) bool {
	return c.Found == nil && c.Address.OldCopy == "" && (l.facts.MayLackResources || l.facts.IDInDoubt && l.misses(c))
}
