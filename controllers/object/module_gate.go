package object

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/status"
)

// moduleHolds say, for each cause, what would happen to the addresses that it holds.
// They go into the plan's id, so rewording one ends the approvals that are on their way.
var moduleHolds = [ledger.CauseCount]string{
	ledger.RecordMissing:                "The state record is missing, so these may exist: %s",
	ledger.CreateCutOff:                 "An apply was cut off while these were being created, so they may exist: %s",
	ledger.NotFoundAfterSettingsChange:  "These are not found since a provider's settings changed, and going on would forget them or create them anew, empty: %s",
	ledger.NotFoundAfterUpdateOrRestore: "Since an update did not succeed or the record was restored, these may exist under other ids: %s",
	ledger.Missing:                      "These have vanished, and onMissing is Hold. Going on would create them anew, empty: %s",
	ledger.FinalizerRemovedByHand:       "These would be DESTROYED, though the object's finalizer was removed by hand just before: %s",
	ledger.MayBeShared:                  "These would be DESTROYED, though another object has a resource with the same id: %s",
	ledger.WithoutFiles:                 "The module as it was last applied cannot be run any more, so these would be DESTROYED from the state alone, even under prevent_destroy: %s",
	ledger.Replacement:                  "These would be DESTROYED and created again: %s",
	ledger.Removal:                      "These are no longer in the module, and would be DESTROYED, or left behind where the plan says Forget: %s",
	ledger.DifferentAfterEndpointChange: "These look different since a provider's settings changed, and may be others of the same names: %s",
	ledger.AdoptedAndUnmatched:          "These would be DESTROYED, though the module's resources were only adopted, and do not match the spec: %s",
	ledger.FirstChangeAfterAdoption:     "This is the first change since resources were adopted: %s",
	ledger.PolicyAlways:                 "This change waits because requireApproval is Always: %s",
}

// holdsOfModule returns what holds a module's plan.
func (r *run) holdsOfModule(ctx context.Context, p *modulePlan) ([]ledger.Hold, error) {
	for i := range p.judged.Changes {
		if c := &p.judged.Changes[i]; c.Action.Destroys() && c.Found != nil {
			keeper, err := r.holderInModule(ctx, question{instance: c.Found, imported: r.record.WasTakenOver(), keepersOnly: true})
			if c.MayBeShared = keeper.likeness != ledger.Different; err != nil {
				return nil, err
			}
		}
	}
	return ledger.Decide(r.record.Ledger, p.judged, r.gatePolicy()), nil
}

// gateModule is gate for a module: one plan, with one id.
func (r *run) gateModule(ctx context.Context, p *modulePlan) error {
	holds, err := r.holdsOfModule(ctx, p)
	if len(holds) == 0 {
		return err
	}
	if err := p.Details(ctx); err != nil {
		return failure(ctx, v1alpha1.ReasonPlanFailed, "Reading the plan", err)
	}
	held := map[ledger.Cause][]ledger.Address{}
	for _, hold := range holds {
		held[hold.Cause] = append(held[hold.Cause], hold.Change.Address)
	}
	causes, content := slices.Sorted(maps.Keys(held)), document.List{r.call.settings().Arguments}
	var whys []string
	for _, cause := range causes {
		whys, content = append(whys, fmt.Sprintf(moduleHolds[cause], report.NameSome(held[cause]))), append(content, moduleHolds[cause], held[cause])
	}
	for _, step := range p.Steps {
		content = append(content, step.Address, step.Action, p.Refreshed[step.Address].ID(), identifying(step.Action, step.Changes))
	}
	id, err := r.planID(ctx, p.judged, content)
	if err != nil {
		return err
	}
	reason, advice := r.adviseOnModule(causes[0], id)
	waiting := problem.New(reason, "%s", strings.Join(whys, ". ")).Advise("%s", advice)
	waiting.Plan = status.ModulePlan(id, p.action(r), p.Steps, &r.redactor)
	return r.awaitApproval(ctx, holds, waiting)
}

func (r *run) adviseOnModule(cause ledger.Cause, id string) (reason, advice string) {
	approve := r.annotateCommand(v1alpha1.AnnotationApprove, id)
	look := fmt.Sprintf("Adopt each that exists: %s ; when no other does: %s", r.patchCommand("imports", `{"THE-ADDRESS":"THE-ID"}`), approve)
	switch cause {
	case ledger.RecordMissing:
		return v1alpha1.ReasonStateLost, fmt.Sprintf("Restore %s from a backup, or look for the resources. %s", r.Records.SecretKey(r.key), look)
	case ledger.CreateCutOff:
		return v1alpha1.ReasonCreateOutcomeUnknown, fmt.Sprintf("Look for resources made at about %s. %s", r.record.Facts().Intent.Started.Format(time.RFC3339), look)
	case ledger.NotFoundAfterUpdateOrRestore:
		return approval, "Look for them. " + look
	case ledger.NotFoundAfterSettingsChange, ledger.DifferentAfterEndpointChange:
		return approval, fmt.Sprintf("Ask the owner of %s whether its providers point at the right place. If so: %s", r.object.Provider(), approve)
	default:
		return approval, "status.plan has the details. To go ahead: " + approve
	}
}
