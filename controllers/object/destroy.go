package object

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
)

// destroyAll destroys every instance of a deleted object, the current one last.
func (r *run) destroyAll(ctx context.Context) error {
	r.record.Note(ledger.Requested{Requests: r.requests()})
	if r.isModule() {
		return r.destroyModule(ctx)
	}
	if err := r.checkNewProvider(ctx); err != nil {
		return err
	}
	if err := r.findResource(ctx); err != nil {
		return err
	}
	for _, at := range r.record.OldCopies() {
		if err := r.destroy(ctx, at, nil); err != nil {
			return err
		}
	}
	err := r.destroy(ctx, ledger.Current, nil)
	if failed, ok := errors.AsType[*problem.Problem](err); ok && failed.Reason == v1alpha1.ReasonApplyFailed && !r.slipped {
		return r.updateAndDestroy(ctx, failed)
	}
	return err
}

// destroy destroys one instance, unless something else keeps its resource. Laggards are those that still use an old copy.
func (r *run) destroy(ctx context.Context, at ledger.Address, laggards []object.Key) error {
	instance := r.record.Instance(at)
	if instance == nil {
		return r.gate(ctx, &planned{Plan: &runner.Plan{}, change: ledger.Change{Address: at, Action: runner.Delete}})
	}
	keeper, err := r.keeperOf(ctx, at)
	if err != nil {
		return err
	}
	if r.record.Releases(at, keeper.likeness) {
		message := "The resource is not destroyed, because " + keeper.key.String() + " has it too."
		r.Events.Announce(ctx, report.Subject{Key: r.key, UID: r.object.UID}, corev1.EventTypeWarning, "Released", message)
		return r.dropOldCopy(ctx, at)
	}
	p, err := r.plan(ctx, runner.Destroy, at, instance)
	if failed, ok := errors.AsType[*problem.Problem](err); ok && at != ledger.Current {
		failed.Cause = "The resource that was replaced cannot be destroyed. " + failed.Cause
		r.offerToForget(failed, at)
	}
	if err != nil {
		return err
	}
	defer p.Discard()
	if r.record.MayHaveMoved(p.change) && r.record.NamesAnew(r.requests()) && r.importNamed(ctx, "Importing") == nil { // if that fails, the gate asks
		return r.destroy(ctx, at, nil)
	}
	var also []string
	if p.change.MayBeShared = keeper.likeness != ledger.Different; p.change.MayBeShared {
		also = append(also, "The other is that of "+keeper.key.String())
	}
	if p.change.InUse = len(laggards) > 0; p.change.InUse {
		also = append(also, "These have not: "+report.NameSome(laggards))
	}
	if err := r.gate(ctx, p, also...); err != nil {
		return err
	}
	if p.Action == runner.NoOp {
		return r.dropOldCopy(ctx, at)
	}
	return r.apply(ctx, p)
}

// keeperOf returns what else may keep an instance's resource. For an old copy that can be its own successor.
func (r *run) keeperOf(ctx context.Context, at ledger.Address) (holder, error) {
	instance := r.record.Instance(at)
	keeper, err := r.closestHolder(ctx, question{instance: instance, imported: r.record.WasTakenOver(), keepersOnly: true})
	if at == ledger.Current || r.record.State() == nil || r.object.Terminating() || err != nil {
		return keeper, err
	}
	likeness := ledger.Compare(ledger.Pair{Schema: r.resource, A: instance, B: r.record.State(), Imported: true})
	if likeness == ledger.SameID {
		likeness, err = r.weighID(ctx, instance)
	}
	if likeness > keeper.likeness {
		keeper = holder{r.key, likeness}
	}
	return keeper, err
}

// dropOldCopy takes an instance that needs no destroying out of the record. The current one goes with the record itself.
func (r *run) dropOldCopy(ctx context.Context, at ledger.Address) error {
	if at == ledger.Current {
		return nil
	}
	r.record.Note(ledger.Gone{Address: at})
	return r.save(ctx)
}

// updateAndDestroy follows a destroy that failed. Providers read the likes of deletion_protection
// from state, so a changed spec is applied in place, and the destroy is tried again.
func (r *run) updateAndDestroy(ctx context.Context, failed *problem.Problem) error {
	if r.record.State() == nil || r.resolve(ctx) != nil || r.record.Matches(r.argumentsDigest) || r.checkSpec(ctx) != nil {
		return failed
	}
	p, err := r.plan(ctx, runner.Converge, ledger.Current, r.record.State().WithTaint(false)) // with a taint it would be a replacement
	if err != nil {
		return failed
	}
	defer p.Discard()
	if p.Action != runner.Update {
		return failed
	}
	if len(r.holds(p)) > 0 {
		changes, _ := p.Changes(r.resource)
		failed.Cause += ". The spec also differs in " + report.NameSome(r.view().ChangedPaths(changes)) + ", and that change needs approval"
		return failed.Advise("To apply it and try again: %s", r.patchCommand("requireApproval", `"Never"`))
	}
	if err := r.apply(ctx, p); err != nil {
		return err
	}
	return r.destroy(ctx, ledger.Current, nil)
}
