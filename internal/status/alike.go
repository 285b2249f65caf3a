package status

import (
	"bytes"
	"fmt"
	"maps"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
)

// Shape returns a text that two plans share if they do the same things to the same paths, whatever the values.
func Shape(plan *v1alpha1.Plan) string {
	if plan == nil {
		return ""
	}
	bare := plan.DeepCopy()
	bare.ID = ""
	for _, change := range changesIn(bare) {
		change.Before, change.After = nil, nil
	}
	return string(document.Marshal(bare))
}

// Merge returns one plan that stands for two of one Shape.
func Merge(a, b *v1alpha1.Plan) *v1alpha1.Plan {
	if a == nil {
		return nil
	}
	merged, others := a.DeepCopy(), changesIn(b)
	for i, change := range changesIn(merged) {
		change.Before, change.After = common(change.Before, others[i].Before), common(change.After, others[i].After)
	}
	return merged
}

func common(a, b *apiextensionsv1.JSON) *apiextensionsv1.JSON {
	if a == nil && b == nil || a != nil && b != nil && bytes.Equal(a.Raw, b.Raw) {
		return a
	}
	return &apiextensionsv1.JSON{Raw: fmt.Appendf(nil, "%q", v1alpha1.ValueDiffers)}
}

func changesIn(plan *v1alpha1.Plan) (all []*v1alpha1.Change) {
	for i := range plan.Changes {
		all = append(all, &plan.Changes[i])
	}
	for _, resource := range plan.Resources {
		for i := range resource.Changes {
			all = append(all, &resource.Changes[i])
		}
	}
	return all
}

// Actions counts the resources of a module's plan by their actions, listed or not.
func Actions(plan *v1alpha1.Plan) map[string]int32 {
	counts := map[string]int32{}
	maps.Copy(counts, plan.OmittedActions)
	for _, resource := range plan.Resources {
		counts[resource.Action]++
	}
	return counts
}

// Counted returns a plan with its counts, and no details.
func Counted(plan *v1alpha1.Plan) *v1alpha1.Plan {
	return &v1alpha1.Plan{
		Action: plan.Action, OmittedChanges: plan.OmittedChanges + int32(len(changesIn(plan))),
		OmittedResources: plan.OmittedResources + int32(len(plan.Resources)), OmittedActions: Actions(plan),
	}
}
