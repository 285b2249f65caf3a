package object

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
)

func (r *run) holds(p *planned) []ledger.Hold {
	return ledger.Decide(r.record.Ledger, r.ledgerPlan(p), r.gatePolicy())
}

func (r *run) gatePolicy() ledger.Policy {
	policy := ledger.Policy{RequireApproval: r.policy.RequireApproval, OnMissing: r.policy.OnMissing, AutoApproveAddresses: r.object.Spec.Lifecycle.AutoApprove}
	if r.inputs != nil {
		policy.AutoApprove = r.inputs.AutoApprove
	}
	if r.object.Terminating() {
		policy.DeletedAt = r.object.DeletionTimestamp.Time
	}
	return policy
}

// gate returns nil if the plan may be applied, and otherwise the problem that publishes it. Also is added to that problem's cause.
func (r *run) gate(ctx context.Context, p *planned, also ...string) error {
	holds := r.holds(p)
	if len(holds) == 0 {
		return nil
	}
	hold := holds[0]
	for _, other := range slices.Backward(holds[1:]) {
		also = slices.Insert(also, 0, r.explain(other, "").Cause)
	}
	if !hold.Approvable {
		return r.explain(hold, "")
	}
	shown := &runner.Plan{Action: p.change.Action, Refreshed: p.Refreshed, After: p.After, ReplacePaths: p.ReplacePaths}
	if shown.Action == runner.Delete { // if it seems gone, show what would be forgotten
		shown.Refreshed = cmp.Or(p.Refreshed, r.record.Instance(p.change.Address))
	}
	changes, err := shown.Changes(r.resource)
	if err != nil {
		return err
	}
	id, err := r.planID(ctx, r.ledgerPlan(p), r.contentOf(p, r.explain(hold, "").Cause, changes))
	if err != nil {
		return err
	}
	if shown.Action == runner.Update {
		also = append(also, "It would change "+report.NameSome(r.view().ChangedPaths(changes)))
	}
	waiting := r.explain(hold, id)
	waiting.Cause = strings.Join(append([]string{waiting.Cause}, also...), ". ")
	waiting.Plan = r.view().Plan(id, shown.Action, changes)
	return r.awaitApproval(ctx, holds, waiting)
}

// awaitApproval returns nil if the plan of a problem has been approved, and otherwise that problem.
func (r *run) awaitApproval(ctx context.Context, holds []ledger.Hold, waiting *problem.Problem) error {
	approval := r.object.Annotations[v1alpha1.AnnotationApprove]
	if ledger.Approved(holds, waiting.Plan.ID, approval) {
		r.approvedPlan = waiting.Plan.ID
		return nil
	}
	if r.record.Stored() {
		if err := r.save(ctx); err != nil {
			return err
		}
	}
	if approval != "" {
		waiting.Cause += ". The approve annotation is for another plan"
	}
	return r.afterFailedApply(waiting)
}

// contentOf returns what goes into a plan's id. That is released: an approval in Git must outlast an upgrade.
func (r *run) contentOf(p *planned, why string, changes []runner.Change) document.List {
	action, settings := p.change.Action, r.connection.Resolved
	content := document.List{why, action, r.record.Instance(p.change.Address).ID(), r.connection.Package.Version.String(), settings.Arguments, settings.Env}
	content = append(content, identifying(action, changes)...)
	if oldCopy := p.change.Address.OldCopy; oldCopy != "" {
		content = append(content, oldCopy)
	}
	return content
}

// planID names one plan, once.
func (r *run) planID(ctx context.Context, plan ledger.Plan, content document.List) (string, error) {
	if !r.record.Stored() {
		key, err := r.Records.SharedPlanKey(ctx)
		return ledger.ShortID(ledger.Digest(key, content, r.object.UID, r.object.Generation, r.lineage())), err
	}
	r.record.Note(ledger.Held{Plan: plan, Digest: r.record.Digest(content)})
	return r.record.PlanID(), nil
}

// identifying returns what of some changes goes into a plan's id. What is only thrown away is
// left out: a gauge among it would never let an approval match.
func identifying(action runner.Action, changes []runner.Change) (content document.List) {
	for _, change := range changes {
		if action != runner.Delete && change.After != document.Value(document.Unknown{}) {
			content = append(content, change.Path.String(), change.Before, change.After)
		}
	}
	return content
}
