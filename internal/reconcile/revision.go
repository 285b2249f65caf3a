package reconcile

import (
	"context"
	"errors"
	"fmt"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/rollout"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
)

// An object of a module stays on its revision until a rollout gives it a ticket. Its record says how the move has gone.

// errOtherPlan ends a run whose plan is not the one that its ticket is for.
var errOtherPlan = fmt.Errorf("the plan is not the one that the rollout has seen: %w", problem.ErrStale)

// hasStaleRevision reports whether the object's revision was chosen by a pin that is out of date.
func (r Request) hasStaleRevision(record *state.Record) bool {
	on := record.Module.Pin.Revision
	return on != "" && r.Revision.Revision != "" && on != r.Assumed && on != r.Revision.Revision
}

func (r Request) isOnRevision(record state.Record) bool {
	return record.Module.Pin.Module == r.Revision.Module && record.Module.Pin.Revision == r.Revision.Revision
}

// arrived returns a record whose resources are on the job's revision, or on their way there.
func (j job) arrived(record state.Record, how state.Arrival) state.Record {
	if j.Revision.Revision == "" || j.Object.Terminating() {
		return record
	}
	old, next := record.Module.Pin, j.Revision
	switch {
	case !j.isOnRevision(record) && j.Ticket == nil:
	case !j.isOnRevision(record):
		next.Rollout, next.Arrival = j.Ticket.Rollout, how
	case !old.Arrival.IsOpen(), old.Arrival != state.ArrivalBegun && how.IsOpen():
		next.Rollout, next.Arrival = old.Rollout, old.Arrival
	case how == state.ArrivalUnchanged: // an apply that was cut off had done all of its plan
		next.Rollout, next.Arrival = old.Rollout, state.ArrivalChanged
	default:
		next.Rollout, next.Arrival = old.Rollout, how
	}
	record.Module.Pin = next
	return record
}

// arrivalAfter returns how an apply has gone, given its error and its warnings.
func (j job) arrivalAfter(failure error, warnings runner.Diagnostics) state.Arrival {
	switch failed := problem.In(failure); {
	case failure == nil && j.newlyFailingCheck(warnings) != "":
		return state.ArrivalCheckFailed
	case failure == nil:
		return state.ArrivalChanged
	case failed == nil || failed.Reason != v1alpha1.ReasonApplyFailed:
		return state.ArrivalBegun
	case j.Ticket != nil && j.Ticket.Excused:
		return state.ArrivalFailedAsBefore
	default:
		return state.ArrivalFailed
	}
}

func (r Request) newlyFailingCheck(warnings runner.Diagnostics) string {
	if r.AfterFailedCheck { // or the next revision would pass for having broken nothing
		return status.NewlyFailingCheck(nil, warnings, r.Redactor)
	}
	return status.NewlyFailingCheck(r.Object.Status.Warnings, warnings, r.Redactor)
}

// unchanged is the digest of a plan that leaves the resources and the outputs as they are.
const unchanged = "unchanged"

// digest returns a text that two proposals of one object share only if they do the same. It is "" if there is no plan.
func (p Proposal) digest(ctx context.Context) (string, error) {
	switch {
	case p.next == nil && p.inOrder == nil:
		return "", nil
	case p.next == nil && !p.record.HasNewState():
		return unchanged, nil
	case p.next == nil:
		return p.record.Digest(p.record.State()), nil
	}
	if err := p.next.MarkUnsteady(ctx); err != nil {
		return "", err
	}
	details, err := p.next.details(ctx)
	return p.record.Digest(p.job.contentOf(*p.next, details, p)), err
}

// keepToTicket returns the proposal, unless the object's ticket is for another plan. Before is what was known before that was made.
func (j job) keepToTicket(ctx context.Context, p Proposal, before findings) Proposal {
	if j.Ticket == nil || j.Ticket.Digest == "" || j.isOnRevision(before.record) {
		return p
	}
	if digest, err := p.digest(ctx); err == nil && digest == j.Ticket.Digest {
		return p
	}
	p.Discard()
	return Proposal{Request: j.Request, findings: before, loaded: true, stop: errOtherPlan}
}

// answerTicket tells the rollout how a run has ended.
func (r Result) answerTicket() {
	switch why := problem.In(r.Err); {
	case r.Ticket == nil:
	case errors.Is(r.Err, errOtherPlan):
		r.Ticket.Answer(state.Pin{})
	case r.NeedsNoStatus(), why != nil && why.Reason == v1alpha1.ReasonProgressing:
	case r.Ticket.Waits && why != nil && r.held && !r.isOnRevision(r.record):
	case r.loaded && !problem.IsPlain(r.Err):
		r.Ticket.Answer(r.record.Module.Pin)
	default:
		r.Ticket.Answer(state.Pin{})
	}
}

// Trial is Prospect for a rollout. It finds that the revision breaks the object whenever that cannot be planned.
func (p Proposal) Trial(ctx context.Context) (rollout.Trial, error) {
	prospect, err := p.Prospect(ctx)
	if err != nil {
		return rollout.Trial{}, err
	}
	t := rollout.Trial{Finding: rollout.Changes, Plan: prospect.Plan, Reason: prospect.Reason, Message: prospect.Message}
	holds, why := p.Holds(), &problem.Problem{Reason: prospect.Reason}
	switch {
	case len(holds) > 0 && ledger.AreOfPolicy(holds):
		t.Finding = rollout.HeldByPolicy
	case len(holds) > 0:
		t.Finding = rollout.Held
	case prospect.Action == v1alpha1.PreviewFail && why.Kind() != problem.Waiting:
		t.Finding = rollout.Breaks
		return t, nil
	case prospect.Reason != "":
		t.Finding = rollout.Unfit
		return t, nil
	}
	if check := p.newlyFailingCheck(p.Warnings.Heard()); p.next == nil && check != "" {
		return rollout.Trial{Finding: rollout.Breaks, Reason: string(state.ArrivalCheckFailed), Message: check}, nil
	}
	if t.Digest, err = p.digest(ctx); err != nil {
		return rollout.Trial{Finding: rollout.Unfit, Reason: v1alpha1.ReasonPlanFailed, Message: status.Message(problem.From(err, v1alpha1.ReasonPlanFailed), p.Redactor)}, nil
	} else if t.Digest == unchanged {
		t.Finding = rollout.Unchanged
	}
	return t, nil
}
