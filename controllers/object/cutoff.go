package object

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfstate"
)

// mostUnansweredLooks is how often a create is put off for its look. Some providers crash on an id that names nothing.
const mostUnansweredLooks = 3

var recovered = deed{reason: "Recovered", message: "The resource that a cut-off create had made was found, and is this object's."}

func (r *run) find(ctx context.Context, at runner.Locator) (*tfstate.Instance, error) {
	ctx, cancel := r.withDeadline(ctx)
	defer cancel()
	// What a provider warns of when it does not find a resource is no news here.
	request := r.request(runner.Refresh, nil)
	request.Warnings = new(runner.Warnings)
	return r.provider.Engine.Find(ctx, request, at)
}

// lookAhead returns where a create will put its resource, if that is known and can be looked at, and what is there now.
func (r *run) lookAhead(ctx context.Context, p *planned) (*runner.Locator, *tfstate.Instance, error) {
	id, err := r.inputs.ExpectedID(r.resource, r.provider.Spec.ExpectIDs[r.resource.Name])
	if err != nil || id == "" && p.Identity == nil {
		return nil, nil, err
	}
	// What is found there after a cut-off is taken over, so an address of the object's own choosing counts as an import.
	if r.object.Spec.Lifecycle.ExpectID != "" && r.checkRules(ctx, id) != nil {
		return nil, nil, nil //nolint:nilerr // the create goes on with no address
	}
	at := runner.Locator{ID: id}
	if id == "" {
		at.Identity = p.Identity
	}
	found, failed := r.find(ctx, at)
	if _, unanswered := errors.AsType[runner.Unanswered](failed); unanswered && r.memo.unansweredLooks < mostUnansweredLooks {
		r.memo.unansweredLooks++
		return nil, nil, failure(ctx, v1alpha1.ReasonPlanFailed, "Looking where the resource will be", failed)
	}
	if r.memo.unansweredLooks = 0; failed == nil {
		return &at, found, nil
	}
	if id != "" {
		log.FromContext(ctx).Info("The expected id could not be looked at, so this create would need a person if it were cut off",
			"object", r.key.String(), "error", r.redactor.Message(failed.Error()))
	}
	return nil, nil, nil
}

// lookBack looks for the result of a create that was cut off. Until a look succeeds, the gate holds the object.
func (r *run) lookBack(ctx context.Context, step ledger.Step) error {
	if step.Wait == 0 {
		found, err := r.find(ctx, *step.Look)
		if err != nil {
			r.again = ledger.LookInterval
			r.memo.failedApply = "LOTA's own look for it failed: " + r.redactor.Message(err.Error())
			return ctx.Err()
		}
		if err := r.takeIfFree(ctx, found); err != nil {
			return err
		}
		if step = r.record.Next(r.requests(), r.place(), now()); step.Look == nil {
			return nil
		}
	}
	r.again = max(step.Wait, time.Second)
	return problem.New(v1alpha1.ReasonProgressing, "A create was cut off, and nothing is where it would have put the resource").
		Advise("There is nothing to do but wait: LOTA looks once more, %s after the first look, and then goes on.", ledger.LookInterval)
}

// takeIfFree tells the ledger of a look. Two objects may have raced for one name, so what another record holds counts as nothing.
func (r *run) takeIfFree(ctx context.Context, found *tfstate.Instance) error {
	if found != nil {
		defer r.claims.lock(state.NameOf(found))()
		other, err := r.closestHolder(ctx, question{instance: found, imported: true})
		if err != nil {
			return err
		}
		if other.likeness != ledger.Different {
			found = nil
		}
	}
	before := r.record.State()
	if looked := (ledger.Looked{Found: found, Place: r.place(), Now: now()}); found == nil {
		r.record.Note(looked)
	} else if r.noteState(looked); r.record.State() != before {
		r.done = append(r.done, recovered)
		r.claimHoldings()
	}
	return r.save(ctx)
}
