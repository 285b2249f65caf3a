package reconcile

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
)

// Proposal is what would happen to one object. It must be executed or discarded.
type Proposal struct {
	Request
	findings
	// loaded is false if the object's record could not be read.
	loaded bool
	// job is nil, or has no subject, if the assessment did not get as far as the arguments.
	job *job

	// The rest is in the order in which it is carried out.

	// move is made first, and the object is then assessed anew.
	move *move
	// claims says that the record is the object's, and is to be stored as it has been found.
	claims bool
	// newPlanKey is the first key for the ids of plans that have no record.
	newPlanKey []byte
	// inOrder is the plan that has found the resources as the spec says, so that they can be published.
	inOrder *plan
	// stop, if set, ends the run: a hold, a mistake or a failure.
	stop error
	// next is the plan that is applied, or that stop is about.
	next *plan
	// disposal is what becomes of a deleted object's record.
	disposal *ledger.Disposal
	// futile says, once all else is done, that the same drift keeps coming back.
	futile error
}

// findings are what an assessment has found out so far. Each step takes them, and returns them with its own.
type findings struct {
	record state.Record
	memory Memory
	// taken are the resources that the object has taken as its own, by an import or a look.
	taken []takeover
	// notes are remarks for the Ready condition.
	notes []string
	// again, if set, is the wait before the next run.
	again time.Duration
	// asked says that a provider has been asked something, planned that all resources have been read, and drifted that they had drifted.
	asked, planned, drifted bool
}

func (f findings) noting(notes ...string) findings {
	f.notes = slices.Concat(f.notes, notes)
	return f
}

// Discard frees the proposal's plans.
func (p Proposal) Discard() {
	for _, held := range []*plan{p.inOrder, p.next} {
		if held != nil {
			held.Discard()
		}
	}
}

// Holds returns all that keeps the proposal's plan from being applied.
func (p Proposal) Holds() []ledger.Hold {
	if p.next == nil || p.stop == nil {
		return nil
	}
	return p.next.holds
}

// Prospect is a proposal as people and other objects see it.
type Prospect struct {
	v1alpha1.PreviewResult
	// Resource is what those that refer to the object would see, or nil if they would see what they do now.
	Resource *inputs.Foreseen
}

// waits has the reasons of an object that has no mistake and meets no failure.
var waits = []string{
	v1alpha1.ReasonSuspended, v1alpha1.ReasonMoved, v1alpha1.ReasonProgressing, v1alpha1.ReasonInUse, v1alpha1.ReasonDeletionBlocked,
	v1alpha1.ReasonDrifted, v1alpha1.ReasonNotConverging, v1alpha1.PreviewUnplanned,
}

// Prospect says what executing the proposal would do. Its error is one that calls for no status, as in a Result.
func (p Proposal) Prospect(ctx context.Context) (Prospect, error) {
	if isSilent(p.stop) {
		return Prospect{}, p.stop
	}
	out, err := p.changes(ctx)
	why := problem.From(cmp.Or(err, p.futile, p.stop), v1alpha1.ReasonPlanFailed)
	switch {
	case why == nil:
	case why.Reason == v1alpha1.PreviewUnplanned:
		out.Resource = &inputs.Foreseen{Changes: true}
	case err != nil || len(p.Holds()) == 0 && !slices.Contains(waits, why.Reason):
		out = Prospect{PreviewResult: v1alpha1.PreviewResult{Action: v1alpha1.PreviewFail}}
	}
	if why != nil { // the advice is left out, since its commands are for an object that is applied
		out.Reason, out.Message = why.Reason, status.Message(&problem.Problem{Cause: why.Cause}, p.Redactor)
	}
	out.Group, out.Kind, out.Namespace, out.Name = p.key().Group, p.key().Kind, p.key().Namespace, p.key().Name
	out.Imports = slices.ContainsFunc(p.taken, func(t takeover) bool { return t.importID != "" })
	if p.move != nil && p.move.takes {
		out.MovedFrom = p.move.from.Ref()
	}
	return out, nil
}

// changes is the part of a Prospect that is about the resources.
func (p Proposal) changes(ctx context.Context) (out Prospect, err error) {
	out.Action = v1alpha1.PreviewNone
	if attributes := cmp.Or(p.inOrder, p.next); attributes != nil && !p.Object.Terminating() {
		if out.Resource, err = attributes.Foresee(ctx); err != nil {
			return out, err
		}
	}
	if p.next == nil && out.Resource != nil && p.record.HasNewState() || p.next != nil && p.next.Goal == ledger.Converge && len(p.next.Changes) == 0 {
		if out.Plan = p.planOfOutputs(out.Resource); out.Plan != nil {
			out.Action = out.Plan.Action
		}
	}
	if p.disposal != nil && p.next == nil {
		switch *p.disposal {
		case ledger.Retain:
			out.Action = v1alpha1.PreviewRetain
		case ledger.DestroyAll:
			if problem.In(p.stop) != nil && problem.In(p.stop).Reason == v1alpha1.ReasonInUse && len(p.record.Instances()) > 0 {
				out.Action = string(runner.Delete)
			}
		case ledger.Forget:
			if p.record.MayHoldResources() && !p.Object.Observes() {
				out.Action = v1alpha1.PreviewOrphan
			}
		}
	}
	if p.next == nil || p.next.Goal == ledger.Observe || !ledger.Approvable(p.next.Plan.Plan, p.next.holds) {
		return out, nil
	}
	if out.Message = p.Redactor.Message(p.next.releases()); p.next.Goal != ledger.Converge && !p.next.Has(ledger.Change.Destroys) {
		if out.Message != "" && p.next.Goal == ledger.Destroy {
			out.Action = v1alpha1.PreviewOrphan
		}
		return out, nil
	}
	if len(p.next.Changes) == 0 {
		return out, nil
	}
	if out.Plan, err = p.next.show(ctx, "", p.Redactor); err == nil {
		out.Action = out.Plan.Action
	}
	return out, err
}

// planOfOutputs shows a change of nothing but a module's outputs, which still reaches its writeSecret and other objects. It may return nil.
func (p Proposal) planOfOutputs(foreseen *inputs.Foreseen) *v1alpha1.Plan {
	if foreseen == nil || foreseen.Before == nil {
		return nil
	}
	var changes []runner.Change
	for _, difference := range document.Diff(foreseen.Before, foreseen.Attributes) {
		changes = append(changes, runner.Change{Difference: difference})
	}
	if changes == nil {
		return nil
	}
	plan := status.View{Mask: foreseen.Mask, Redactor: p.Redactor}.Plan("", runner.Update, changes)
	for i := range plan.Changes {
		plan.Changes[i].Path = "output." + plan.Changes[i].Path
	}
	return plan
}
