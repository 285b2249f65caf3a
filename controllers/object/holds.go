package object

import (
	"fmt"
	"strings"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
)

// held is a hold, with the commands that its advice may give.
type held struct {
	ledger.Change
	approvable bool
	// verb is the action in lower case.
	verb     string
	intent   *ledger.Intent
	record   object.Key
	provider object.Key

	approve, adopt, untaint string
	forget                  func(key string) string
}

func (h held) deletes() bool { return h.Action == runner.Delete }

// adoptOrApprove is the advice for a resource that may exist, though no state has it.
func (h held) adoptOrApprove() string {
	if !h.approvable {
		return "If it exists, to destroy it: " + h.adopt
	}
	return fmt.Sprintf("If it exists, adopt it: %s ; if not, %s it: %s", h.adopt, h.verb, h.approve)
}

func (h held) checkSettings() string {
	return fmt.Sprintf("Check the settings of %s. If they are right: %s", h.provider, h.approve)
}

func (h held) goAhead() string {
	if h.deletes() {
		return "To destroy it: " + h.approve
	}
	return "status.plan has the details. Undo the change, or go ahead with: " + h.approve
}

// explanation gives a hold's reason, what would happen and why that needs a person, and every way on.
// The second of those goes into the plan's id, so rewording it ends the approvals that are on their way.
type explanation func(held) (reason, why, advice string)

const approval = v1alpha1.ReasonAwaitingApproval

var explanations = [ledger.CauseCount]explanation{
	ledger.RecordMissing: func(h held) (string, string, string) {
		why := "The state record is missing, so creating the resource could make a second one"
		if h.deletes() {
			why = "The state record is missing, so the resource cannot be destroyed, and may still exist"
		}
		return v1alpha1.ReasonStateLost, why, fmt.Sprintf("Restore %s from a backup, or look for the resource. %s", h.record, h.adoptOrApprove())
	},
	ledger.CreateCutOff: explainCutOff,
	ledger.NotFoundAfterSettingsChange: func(h held) (string, string, string) {
		const why = "The resource is not found since the provider's settings changed. Going on would "
		if h.deletes() {
			return approval, why + "forget it without destroying it", h.checkSettings()
		}
		return approval, why + "create it anew, empty, and forget the old one", h.checkSettings()
	},
	ledger.NotFoundAfterUpdateOrRestore: func(h held) (string, string, string) {
		const why = "The resource is not found since an update did not succeed or its record was restored, and may have a new name or id. Going on would "
		if h.deletes() {
			return approval, why + "forget it without destroying it", fmt.Sprintf("Look for it. If it exists, to destroy it: %s ; if not: %s", h.adopt, h.approve)
		}
		return approval, why + "create it anew, empty", "Look for it. " + h.adoptOrApprove()
	},
	ledger.Missing: func(h held) (string, string, string) {
		return approval, "The resource has vanished, and onMissing is Hold. Going on would create it anew, empty",
			"If you can, restore it, and the next check finds it. To create it anew: " + h.approve
	},
	ledger.FinalizerRemovedByHand: func(h held) (string, string, string) {
		return approval, "The resource would be DESTROYED, though the object's finalizer was removed by hand just before; LOTA puts that back", h.goAhead()
	},
	ledger.MayBeShared: func(h held) (string, string, string) {
		advice := "If they are two resources, destroy this one: " + h.approve
		if h.Address.OldCopy != "" {
			advice += " ; if they are one, keep it: " + h.forget(h.Address.OldCopy)
		}
		return approval, "The resource would be DESTROYED, though another has its id, and LOTA cannot tell whether they are one", advice
	},
	ledger.OldCopyInUse: func(h held) (string, string, string) {
		return v1alpha1.ReasonInUse, "The resource is replaced, and the old one is destroyed once all that refer to it have moved over",
			"If that takes long, see why they are not Ready. To destroy it now: " + h.approve
	},
	ledger.Replacement: explainReplacement,
	ledger.DifferentAfterEndpointChange: func(h held) (string, string, string) {
		return approval, "The resource looks different since the provider's settings changed, so this " + h.verb + " may hit another one of the same name", h.checkSettings()
	},
	ledger.AdoptedAndUnmatched: func(h held) (string, string, string) {
		return approval, "The resource would be DESTROYED, though it was only adopted: LOTA has not changed it, and it does not match the spec", h.goAhead()
	},
	ledger.FirstChangeAfterAdoption: func(h held) (string, string, string) {
		return approval, "This " + h.verb + " is the first change since the resource was adopted", h.goAhead()
	},
	ledger.PolicyAlways: func(h held) (string, string, string) {
		return approval, "This " + h.verb + " waits because requireApproval is Always", h.goAhead()
	},
}

func explainCutOff(h held) (reason, why, advice string) {
	advice = h.adoptOrApprove()
	switch {
	case h.Action == runner.NoOp || h.Action == runner.Update:
		why = "A create was cut off, so there may be a second resource beside the one in the state"
		advice = fmt.Sprintf("If it exists, adopt it, and the other is destroyed: %s ; if not: %s", h.adopt, h.forget(h.intent.Key()))
	case h.deletes():
		why = "A create was cut off, so a resource may exist that deleting would leave behind"
		if h.intent.BeforeDestroy && !h.approvable {
			advice += " ; if not: " + h.forget(h.intent.Key())
		}
	case h.Action == runner.Replace:
		why = "A replacement was cut off. Going on would DESTROY the resource in the state and create one, which could be a second"
	default:
		why = "A create was cut off before its result was known, so creating again could make a second resource"
	}
	return v1alpha1.ReasonCreateOutcomeUnknown, why, fmt.Sprintf("Look for a resource made at about %s. %s", h.intent.Started.Format(time.RFC3339), advice)
}

func explainReplacement(h held) (reason, why, advice string) {
	why, advice = "The resource would be DESTROYED and created again, because ", h.goAhead()
	if h.CreateFirst {
		why = "A new resource would be created, and the present one then DESTROYED, because "
	}
	switch {
	case h.Found.Tainted():
		return approval, why + "its creation failed half-way and left it tainted", fmt.Sprintf("To keep it as it is: %s ; to replace it: %s", h.untaint, h.approve)
	case h.Requested:
		return approval, why + "the replace annotation asks for it", advice
	case len(h.Forcing) == 0:
		return approval, why + "the provider requires it", advice
	}
	var paths []string
	for _, path := range h.Forcing {
		paths = append(paths, path.String())
	}
	return approval, why + strings.Join(paths, ", ") + " cannot be changed in place", advice
}

// explain returns the problem of a hold, whose plan has this id.
func (r *run) explain(hold ledger.Hold, id string) *problem.Problem {
	reason, why, advice := explanations[hold.Cause](held{
		Change: hold.Change, approvable: hold.Approvable, verb: strings.ToLower(string(hold.Change.Action)),
		intent: r.record.Facts().Intent, record: r.Records.SecretKey(r.key), provider: r.object.Provider(),
		approve: r.annotateCommand(v1alpha1.AnnotationApprove, id), adopt: r.patchCommand("importID", `"THE-ID"`),
		untaint: r.annotateCommand(v1alpha1.AnnotationUntaint, id),
		forget:  func(key string) string { return r.annotateCommand(v1alpha1.AnnotationForget, key) },
	})
	return problem.New(reason, "%s", why).Advise("%s", advice)
}
