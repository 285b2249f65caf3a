package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/approval"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/subject"
)

// explain returns the problem of a plan's holds. It names every cause, and gives the advice of the gravest.
// The id is "" if no approval lifts them.
func (j job) explain(p plan, details map[ledger.Address]subject.Detail, record state.Record, id string) *problem.Problem {
	var causes []ledger.Cause
	changes := map[ledger.Cause][]ledger.Change{}
	for _, hold := range p.holds {
		if changes[hold.Cause] == nil {
			causes = append(causes, hold.Cause)
		}
		changes[hold.Cause] = append(changes[hold.Cause], hold.Change)
	}
	var reason, advice string
	var sentences []string
	for _, cause := range causes {
		h := held{
			Change: changes[cause][0], all: changes[cause], id: id, deleted: p.Goal == ledger.Destroy, laggards: p.laggards, objections: p.objections, authority: j.Terms.Authority,
			key: j.key(), provider: j.Object.Provider(), record: j.Records.SecretKey(j.key()), intent: record.Facts().Intent, adopt: j.Words.Adopt,
			byNamespace: slices.ContainsFunc(j.call.Providers, func(p subject.Provider) bool { return p.Account != "" }),
		}
		if h.doubts = record.Doubts(h.Address, p.Place); cause == ledger.OtherServer {
			h.sameServer = j.sameServerAdvice(h.doubts)
		}
		own, why, ownAdvice := explanations[cause](h)
		// The addresses in doubt come before all others, since a person has to look for each.
		most := max(mostAddresses/len(causes), 2)
		if cause == ledger.CreateCutOff {
			most = mostAddresses
		}
		sentences = append(sentences, why+j.namedUpTo(most, addressesOf(h.all)))
		if advice == "" || cause == ledger.AlreadyThere && id == "" {
			reason, advice = own, ownAdvice
		}
	}
	if c := p.Changes[0]; len(p.Changes) == 1 && c.Action == runner.Update {
		sentences = append(sentences, "It would change "+problem.NameSome(pathsOf(c, details[c.Address])))
	}
	if releases := p.releases(); releases != "" {
		sentences = append(sentences, strings.TrimSuffix(releases, "."))
	}
	return problem.New(reason, "%s", strings.Join(sentences, ". ")).Advise("%s", advice)
}

// held is the changes that one cause holds, with all that its words may need. Change is the first of them.
type held struct {
	ledger.Change
	all []ledger.Change
	// id is the plan's, or "".
	id                    string
	deleted               bool
	key, provider, record object.Key
	intent                *ledger.Intent
	adopt, laggards       string
	objections            []string
	authority             approval.Authority
	// doubts are those about the server, and sameServer is the advice on ending them.
	doubts     []ledger.Doubt
	sameServer string
	// byNamespace says that some of its providers' settings come from its namespace.
	byNamespace bool
}

// who starts a sentence about the resources. It takes a verb in the singular, however many they are.
func (h held) who() string {
	if len(h.all) > 1 {
		return "Each of these resources"
	}
	return "The resource"
}

func (h held) verb() string {
	if slices.ContainsFunc(h.all, func(c ledger.Change) bool { return c.Action != h.Action }) {
		return "change"
	}
	return strings.ToLower(string(h.Action))
}

func (h held) approve() string { return h.authority.Command(h.key, h.id) }

func (h held) forget(key string) string { return h.key.AnnotateCommand(v1alpha1.AnnotationForget, key) }

// adoptOrApprove is the advice for a resource that may exist, though no state has it.
func (h held) adoptOrApprove() string {
	switch {
	case h.deleted && h.id == "":
		return "If it exists, to destroy it: " + h.adopt
	case h.deleted:
		return fmt.Sprintf("If it exists, to destroy it: %s ; once no other does: %s", h.adopt, h.approve())
	case h.id == "":
		return "If it exists, adopt it: " + h.adopt
	default:
		return fmt.Sprintf("If it exists, adopt it: %s ; once no other does, go ahead: %s", h.adopt, h.approve())
	}
}

func (h held) goingOn() string {
	if h.Action.Creates() {
		return "Going on would create it anew, empty"
	}
	return "Going on would forget it without destroying it"
}

func (h held) checkSettings() string {
	if h.byNamespace {
		return "Check the labels and annotations of the namespace, which pick its account, and put back any that was changed by mistake. If they are right: " + h.approve()
	}
	return fmt.Sprintf("Check the settings that %s gives its provider. If they are right: %s", h.provider, h.approve())
}

func (h held) goAhead() string {
	if h.deleted {
		return "To destroy it: " + h.approve()
	}
	return "status.plan has the details. Undo the change, or go ahead with: " + h.approve()
}

func (h held) holders() string {
	var names []string
	for _, c := range h.all {
		if !slices.Contains(names, c.Holder) {
			names = append(names, c.Holder)
		}
	}
	return problem.NameSome(names)
}

const awaiting = v1alpha1.ReasonAwaitingApproval

// explanations give each cause's reason, what would happen and why that needs a person, and every way on.
var explanations = map[ledger.Cause]func(held) (reason, why, advice string){
	ledger.RecordMissing: func(h held) (string, string, string) {
		why := "The state record is missing, so creating the resource could make a second one"
		if h.deleted {
			why = "The state record is missing, so the resource cannot be destroyed, and may still exist"
		}
		return v1alpha1.ReasonStateLost, why, fmt.Sprintf("Restore %s from a backup, or look for the resource. %s", h.record, h.adoptOrApprove())
	},
	ledger.CopiedManifest: func(h held) (string, string, string) {
		return awaiting, "This object is a copy of the YAML of another one, and has no state of its own. Going on would create a second resource",
			fmt.Sprintf("If you meant to rename that object: %s ; for a second resource: kubectl annotate %s %s-",
				h.key.PatchCommand("movedFrom", `"THE-OLD-NAME"`), h.key.Kubectl(), v1alpha1.AnnotationLineage)
	},
	ledger.CreateCutOff: explainCutOff,
	ledger.NotFoundAfterSettingsChange: func(h held) (string, string, string) {
		return awaiting, h.who() + " is not found since the provider's settings changed. " + h.goingOn(), h.checkSettings()
	},
	ledger.NotFoundAfterUpdateOrRestore: func(h held) (string, string, string) {
		return awaiting, h.who() + " is not found since an update did not succeed or its record was restored, and may have a new name or id. " + h.goingOn(),
			"Look for it. " + h.adoptOrApprove()
	},
	ledger.RestoredOnOldRevision: func(h held) (string, string, string) {
		return awaiting, "The record was restored, and is of an earlier revision than the LotaModule's. This " + h.verb() + " may undo what the later one has done",
			"Wait for the rollout to reach this object. Or, to go on: " + h.approve()
	},
	ledger.OtherServer: func(h held) (string, string, string) {
		why := "The provider's settings have changed, so this " + h.verb() + " may hit another server"
		if slices.ContainsFunc(h.doubts, func(d ledger.Doubt) bool { return d.Proven }) {
			why = "The provider's fingerprint has changed, so this " + h.verb() + " would hit ANOTHER server or account"
		}
		return awaiting, why, h.checkSettings() + " ; or, " + h.sameServer
	},
	ledger.Missing: func(h held) (string, string, string) {
		return awaiting, h.who() + " has vanished, and onMissing is Hold. " + h.goingOn(), "If you can, restore it, and the next check finds it. To create it anew: " + h.approve()
	},
	ledger.AlreadyThere: func(h held) (string, string, string) {
		why := h.who() + " already exists, and is not in this object's state. Creating it may take it over, and deleting the object would then DESTROY it"
		if h.id == "" {
			return v1alpha1.ReasonConflict, why, fmt.Sprintf("Give it another name. If it is yours, ask the owner of %s for a rule that lets you import it, and then: %s", h.provider, h.adopt)
		}
		return awaiting, why, fmt.Sprintf("Give it another name, or adopt it: %s ; to create it all the same: %s", h.adopt, h.approve())
	},
	ledger.FinalizerRemovedByHand: func(h held) (string, string, string) {
		return awaiting, h.who() + " would be DESTROYED, though the object's finalizer was removed by hand just before; LOTA puts that back", h.goAhead()
	},
	ledger.SharedUpdate: func(h held) (string, string, string) {
		is := " is"
		if h.Shared != ledger.Same {
			is = " may be"
		}
		return awaiting, h.who() + is + " that of " + h.holders() + " too, and the update would change it for both",
			"Undo the change, or have one of the two objects let go of the resource. To change it for both: " + h.approve()
	},
	ledger.MayBeShared: func(h held) (string, string, string) {
		advice := "If they are two resources, destroy this one: " + h.approve()
		if h.Address.OldCopy != "" {
			advice += " ; if they are one, keep it: " + h.forget(h.Address.OldCopy)
		}
		return awaiting, h.who() + " would be DESTROYED, though that of " + h.holders() + " has the same id, and LOTA cannot tell whether they are one", advice
	},
	ledger.WithoutFiles: func(h held) (string, string, string) {
		return awaiting, "The module as it was last applied cannot be run any more, so it would be DESTROYED from the state alone, even under prevent_destroy", h.goAhead()
	},
	ledger.UnknownAction: func(h held) (string, string, string) {
		return awaiting, h.who() + " may be DESTROYED: the CLI plans the actions " + h.Unfamiliar + ", which this release of LOTA does not know",
			"Look them up in the CLI's manual. To let the CLI carry them out: " + h.approve()
	},
	ledger.OldCopyInUse: func(h held) (string, string, string) {
		return v1alpha1.ReasonInUse, "The resource is replaced, and the old one is destroyed once all that refer to it have moved over. These have not: " + h.laggards,
			"If that takes long, see why they are not Ready. To destroy it now: " + h.approve()
	},
	ledger.HeldByRule: func(h held) (string, string, string) {
		return awaiting, h.provider.String() + " holds this " + h.verb() + ", since " + strings.Join(h.objections, ", and "), h.goAhead()
	},
	ledger.Replacement: func(h held) (string, string, string) {
		why, advice := explainReplacement(h)
		return awaiting, why, advice
	},
	ledger.Removal: func(h held) (string, string, string) {
		fate := map[string]string{"delete": "DESTROYED", "forget": "left behind", "change": "DESTROYED, or left behind where the plan says Forget"}[h.verb()]
		return awaiting, h.who() + " is no longer in the module, and would be " + fate, h.goAhead()
	},
	ledger.DifferentAfterEndpointChange: func(h held) (string, string, string) {
		return awaiting, h.who() + " looks different since the provider's settings changed, so this " + h.verb() + " may hit another one of the same name", h.checkSettings()
	},
	ledger.AdoptedAndUnmatched: func(h held) (string, string, string) {
		return awaiting, h.who() + " would be DESTROYED, though it was only adopted: LOTA has not changed it, and it does not match the spec", h.goAhead()
	},
	ledger.FirstChangeAfterAdoption: func(h held) (string, string, string) {
		return awaiting, "This " + h.verb() + " is the first change since the resource was adopted", h.goAhead()
	},
	ledger.PolicyAlways: func(h held) (string, string, string) {
		return awaiting, "This " + h.verb() + " waits because requireApproval is Always", h.goAhead()
	},
}

func explainCutOff(h held) (reason, why, advice string) {
	switch advice = h.adoptOrApprove(); {
	case h.deleted:
		why = "A create was cut off, so deleting could leave behind a resource that may exist"
	case h.Action == runner.Replace:
		why = "A replacement was cut off. Going on would DESTROY the resource in the state and create one, beside a second that may exist"
	case h.Found != nil:
		why = "A create was cut off, so beside the one in the state, which adopting would destroy, a second resource may exist"
	default:
		why = "A create was cut off before its result was known, so its resource may exist"
	}
	if h.id == "" && (!h.deleted || h.intent.KeepsOld) {
		advice += " ; once no other does: " + h.forget(h.intent.Key())
	}
	return v1alpha1.ReasonCreateOutcomeUnknown, why, fmt.Sprintf("Look for a resource made at about %s. %s", h.intent.Started.Format(time.RFC3339), advice)
}

func explainReplacement(h held) (why, advice string) {
	why, advice = h.who()+" would be DESTROYED and created again", h.goAhead()
	if !slices.ContainsFunc(h.all, ledger.Change.Destroys) {
		why = h.who() + " would be left behind, and a new, empty one created"
	} else if h.KeepsOld {
		why = "A new resource would be created, and the present one then DESTROYED"
	}
	var forcing string
	if len(h.Forcing) > 0 {
		forcing = ", because " + problem.NameSome(h.Forcing) + " cannot be changed in place"
	}
	switch {
	case len(h.all) > 1:
		return why, advice
	case h.Found.Tainted():
		return why + ", because its creation failed half-way and left it tainted",
			fmt.Sprintf("To keep it as it is: %s ; to replace it: %s", h.key.AnnotateCommand(v1alpha1.AnnotationUntaint, h.id), h.approve())
	case h.Requested:
		return why + cmp.Or(forcing, ", because the replace annotation asks for it"), advice
	default:
		return why + forcing, advice
	}
}
