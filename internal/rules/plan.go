package rules

import (
	"slices"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
)

// Plan is what would be done to an object's resources.
type Plan struct {
	Resources []Resource
	// Deletes says that the object is being deleted, and Speculative that its inputs may be unknown, as in a preview.
	Deletes, Speculative bool
}

// Resource is one that a plan changes. Before and After are empty where it does not exist.
type Resource struct {
	Address, Type, Action string
	Before, After         document.Object
}

// Objections are what the rules have against a plan, in words that hold none of its values.
type Objections struct {
	Denial string
	Holds  []string
}

// awaitsPlan is true of a rule that cannot be asked, or cannot act, until there is a plan.
func (r rule) awaitsPlan() bool {
	return r.Effect == v1alpha1.EffectHold || slices.Contains(r.reads, "plan")
}

// ReviewsPlans reports whether Review has a rule to ask, for some types.
func (s Set) ReviewsPlans(types []string) bool {
	return slices.ContainsFunc(s, func(r rule) bool { return r.awaitsPlan() && r.isFor(types) })
}

// Review asks the rules that read the plan, and those that hold. Of a deletion it asks only the former.
func (s Set) Review(request Request, plan Plan) (o Objections) {
	variables, resources := request.variables(), make([]any, len(plan.Resources))
	for i, r := range plan.Resources {
		resources[i] = map[string]any{"address": r.Address, "type": r.Type, "action": r.Action, "before": native(r.Before), "after": native(r.After)}
	}
	variables["plan"] = map[string]any{"resources": resources}
	for i, r := range s {
		if !r.awaitsPlan() || !r.isFor(request.Types) || plan.Deletes && !slices.Contains(r.reads, "plan") {
			continue
		} else if r.program == nil { // a deletion has not been through Check
			return Objections{Denial: broken(i)}
		}
		switch why, answer := r.ask(i, variables); {
		case answer == yes, answer == unknown && plan.Speculative && document.HoldsUnknown(request.Arguments):
		case r.Effect == v1alpha1.EffectHold, answer == fails && plan.Deletes: // a rule that has not thought of deletions must not make them impossible
			o.Holds = append(o.Holds, why)
		default:
			return Objections{Denial: why}
		}
	}
	return o
}
