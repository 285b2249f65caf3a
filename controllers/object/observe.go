package object

import (
	"context"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfstate"
)

// refreshObserved reads a resource that LOTA must not change.
func (r *run) refreshObserved(ctx context.Context) (*planned, error) {
	switch {
	case r.record.Lost():
		return nil, problem.New(v1alpha1.ReasonStateLost, "The state record is missing").
			Advise("Restore %s from a backup, or name the resource: %s", r.Records.SecretKey(r.key), r.patchCommand("importID", `"THE-ID"`))
	case r.record.State() == nil:
		return nil, problem.Invalid("spec.lifecycle: mode Observe needs importID or importIDFrom, since there is no state yet")
	}
	plan, err := r.plan(ctx, runner.Refresh, ledger.Current, r.record.State())
	if err == nil {
		plan.Discard()
	}
	return plan, err
}

// observe reports where such a resource differs from the spec.
func (r *run) observe(ctx context.Context) error {
	plan, err := r.refreshObserved(ctx)
	if err != nil {
		return err
	}
	action, changes := runner.Create, r.unmet(nil, r.attributesOf(plan.Refreshed), r.resource.Encode(r.inputs.Config))
	p := problem.New(v1alpha1.ReasonDrifted, "The resource is not found any more").
		Advise("Nothing is changed in mode Observe. Bring the resource back, or stop observing it: kubectl delete %s", r.key.Kubectl())
	if plan.Refreshed != nil {
		if err := r.settle(ctx, plan.Refreshed); err != nil || len(changes) == 0 {
			return err
		}
		// Managing also resets what the spec leaves out, so the command shows that plan first.
		action, p = runner.Update, problem.New(v1alpha1.ReasonDrifted, "The resource differs from the spec in %s", report.NameSome(r.view().ChangedPaths(changes))).
			Advise("Nothing is changed in mode Observe. Edit the spec to match, or have LOTA plan a repair for you to approve: %s",
				r.patchCommand("mode", `"Manage","requireApproval":"Always"`))
	}
	r.Metrics.Drifted(r.record.Provider.Ref(), r.key.Kind)
	p.Plan = r.view().Plan(ledger.ShortID(r.record.Digest(action, changes)), action, changes)
	return p
}

// unmet lists the arguments that are set to something other than the resource has.
func (r *run) unmet(at document.Path, actual, wanted document.Value) []runner.Change {
	for _, ignored := range r.inputs.IgnoreChanges {
		if at.Within(ignored.Path) {
			return nil
		}
	}
	if fields, ok := wanted.(document.Object); ok {
		var changes []runner.Change
		have, _ := actual.(document.Object)
		for _, name := range document.Keys(fields) {
			changes = append(changes, r.unmet(at.Key(name), have[name], fields[name])...)
		}
		return changes
	}
	if location, _ := r.resource.Locate(at); location.WriteOnly || document.Satisfies(actual, wanted) {
		return nil
	}
	return []runner.Change{{Difference: document.Difference{Path: at, Before: actual, After: wanted}}}
}

func (r *run) readData(ctx context.Context) (*tfstate.Instance, error) {
	ctx, cancel := r.withDeadline(ctx)
	defer cancel()
	request := r.request(runner.Converge, r.record.State())
	request.State, request.IgnoreChanges = nil, nil
	instance, err := r.provider.Engine.Read(ctx, request)
	if err != nil {
		return nil, failure(ctx, v1alpha1.ReasonPlanFailed, "Reading the data source", err)
	}
	return instance, nil
}

// read reads a data source. Its record only carries the result to other objects.
func (r *run) read(ctx context.Context) error {
	instance, err := r.readData(ctx)
	if err != nil {
		return err
	}
	// A lost record costs nothing here, so the finalizer can come first and no record is left behind.
	if err := r.mark(ctx); err != nil {
		return err
	}
	return r.settle(ctx, instance)
}
