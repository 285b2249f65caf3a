package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfstate"
)

// mostResources bounds the lists of a module's resources.
const mostResources = 100

// mostAddressBytes bounds an address in a message.
const mostAddressBytes = 100

// Resources returns status.resources. The redactor must know the secrets of the state.
func Resources(state tfstate.Instances, redactor *redact.Redactor) (resources []v1alpha1.ModuleResource) {
	addresses := state.Addresses()
	for _, at := range addresses[:min(len(addresses), mostResources)] {
		resources = append(resources, v1alpha1.ModuleResource{
			Address: Address(at, redactor), ID: shorten(redactor.Text(state[at].ID()), mostValueBytes),
		})
	}
	return resources
}

// Address returns one as a status lists it.
func Address(at tfstate.Address, redactor *redact.Redactor) string {
	return shorten(redactor.Text(at.String()), mostValueBytes)
}

// Step is what a plan does to one resource. Its values may be secret, and Mask says which.
type Step struct {
	Address tfstate.Address
	Action  runner.Action
	Changes []runner.Change
	Mask    redact.Mask
	// Holds are the causes for which it waits, and InDoubt says that the resource may exist though the state lacks it.
	Holds   []string
	InDoubt bool
}

// drastic are the actions, the most drastic first.
var drastic = []runner.Action{runner.Delete, runner.Replace, runner.Forget, runner.Update, runner.Create}

// Plan returns a plan, fit to be shown. All its resources together list at most MostChanges changes.
func Plan(id string, action runner.Action, steps []Step, redactor *redact.Redactor) *v1alpha1.Plan {
	if last := len(steps) - 1; last >= 0 && !steps[last].Address.Named() { // any steps before it are about its old copies
		return View{Mask: steps[last].Mask, Redactor: redactor}.Plan(id, action, steps[last].Changes)
	}
	byAction := func(a, b Step) int { return slices.Index(drastic, a.Action) - slices.Index(drastic, b.Action) }
	steps = slices.SortedStableFunc(slices.Values(steps), byAction)
	// A person has to look for each resource that is in doubt, so the bound must leave out none of those.
	shown := slices.DeleteFunc(slices.Clone(steps), func(s Step) bool { return !s.InDoubt })
	omitted := map[string]int32{}
	for _, step := range steps {
		if !step.InDoubt && len(shown) < mostResources {
			shown = append(shown, step)
		} else if !step.InDoubt {
			omitted[string(step.Action)]++
		}
	}
	slices.SortStableFunc(shown, byAction)
	plan := &v1alpha1.Plan{ID: id, Action: string(action), OmittedResources: int32(len(steps) - len(shown))}
	if len(omitted) > 0 {
		plan.OmittedActions = omitted
	}
	room := MostChanges
	for i, step := range shown {
		changes := View{Mask: step.Mask, Redactor: redactor}.Plan("", step.Action, step.Changes).Changes
		// Each keeps room for the first changes of those after it.
		changes = changes[:min(len(changes), room, max(room-3*(len(shown)-i-1), 3))]
		room, plan.OmittedChanges = room-len(changes), plan.OmittedChanges+int32(len(step.Changes)-len(changes))
		plan.Resources = append(plan.Resources, v1alpha1.ResourcePlan{
			Address: Address(step.Address, redactor), Action: string(step.Action), Changes: changes, Holds: step.Holds,
		})
	}
	return plan
}

// Addresses names resources in a message: the first of them, at most so many, and how many more there are.
func Addresses(addresses []tfstate.Address, most int, redactor *redact.Redactor) string {
	var names []string
	for _, at := range addresses[:min(len(addresses), most)] {
		names = append(names, shorten(redactor.Text(at.String()), mostAddressBytes))
	}
	if len(addresses) > most {
		names = append(names, fmt.Sprintf("and %d more", len(addresses)-most))
	}
	return strings.Join(names, ", ")
}
