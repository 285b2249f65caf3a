package status

import (
	"slices"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfstate"
)

// mostResources bounds the lists of a module's resources.
const mostResources = 100

// Resources returns status.resources. The redactor must know the secrets of the state.
func Resources(state tfstate.Instances, redactor *redact.Redactor) (resources []v1alpha1.ModuleResource) {
	addresses := state.InModule()
	for _, at := range addresses[:min(len(addresses), mostResources)] {
		resources = append(resources, v1alpha1.ModuleResource{
			Address: shorten(redactor.Text(at.String()), mostValueBytes), ID: shorten(redactor.Text(state[at].ID()), mostValueBytes),
		})
	}
	return resources
}

// drastic are the actions, the most drastic first.
var drastic = []runner.Action{runner.Delete, runner.Replace, runner.Forget, runner.Update, runner.Create}

// ModulePlan returns a module's plan, fit to be shown. All its resources together list at most MostChanges changes.
func ModulePlan(id string, action runner.Action, steps []runner.Step, redactor *redact.Redactor) *v1alpha1.Plan {
	steps = slices.SortedStableFunc(slices.Values(steps), func(a, b runner.Step) int {
		return slices.Index(drastic, a.Action) - slices.Index(drastic, b.Action)
	})
	shown := steps[:min(len(steps), mostResources)]
	plan := &v1alpha1.Plan{ID: id, Action: string(action), OmittedResources: int32(len(steps) - len(shown))}
	room := MostChanges
	for i, step := range shown {
		changes := View{Mask: step.Mask, Redactor: redactor}.Plan("", step.Action, step.Changes).Changes
		// Each keeps room for the first changes of those after it.
		changes = changes[:min(len(changes), room, max(room-3*(len(shown)-i-1), 3))]
		room, plan.OmittedChanges = room-len(changes), plan.OmittedChanges+int32(len(step.Changes)-len(changes))
		plan.Resources = append(plan.Resources, v1alpha1.ResourcePlan{
			Address: shorten(redactor.Text(step.Address.String()), mostValueBytes), Action: string(step.Action), Changes: changes,
		})
	}
	return plan
}
