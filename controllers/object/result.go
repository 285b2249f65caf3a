package object

import (
	"context"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/tfstate"
)

// takeResult tells the ledger how an apply has ended.
func (r *run) takeResult(ctx context.Context, p *planned, result runner.Result) {
	ended := ledger.Ended{
		Change: p.change, Place: r.place(), Result: result, ArgumentsDigest: r.argumentsDigest, Requests: r.requests(), Now: now(), Drift: p.drift,
	}
	done := result.Outcome == runner.Done
	if !done && p.Action == runner.Update {
		ended.Attempted, ended.OldIDRemains = r.attempted(p), result.State.ID() != p.Refreshed.ID() && r.isFound(ctx, p.Refreshed)
	}
	if r.noteApply(p, ended); done && result.State != nil {
		r.noteSources()
	}
	r.noteSlip()
}

// attempted returns the arguments that an update was to change.
func (r *run) attempted(p *planned) (names []string) {
	changes, _ := p.Changes(r.resource) // the state has just come from the provider, and is JSON
	for _, change := range changes {
		if field := r.resource.Fields[change.Path[0].Key]; field != nil && field.IsArgument() {
			names = append(names, change.Path[0].Key)
		}
	}
	return names
}

// isFound reports whether the provider still finds an instance. If an error hides that, the gate holds the create that follows.
func (r *run) isFound(ctx context.Context, instance *tfstate.Instance) bool {
	check, err := r.provider.Engine.Plan(ctx, r.request(runner.Refresh, instance))
	if err != nil {
		return false
	}
	defer check.Discard()
	return check.Refreshed != nil
}

// commit saves a result that exists only in memory, for as long as that takes.
func (r *run) commit(ctx context.Context) error {
	logger := log.FromContext(ctx).WithValues("object", r.key.String())
	r.claimHoldings()
	var once sync.Once
	err := r.Records.Commit(r.Life.Saving, r.record, func(err error) {
		p := problem.New(v1alpha1.ReasonProgressing, "The change is applied, but saving its state fails: %v", err).
			Advise("Fix that, and do not restart the operator meanwhile: it holds the only copy, and keeps trying.")
		logger.Info(status.Message(p, &r.redactor))
		once.Do(func() { r.showSoon(p) })
	})
	if err != nil {
		id := r.view().ID(r.record.State().ID())
		logger.Error(err, "The result of an apply was NOT saved; import the resource if no object holds it", "id", id)
		return problem.New(v1alpha1.ReasonApplyFailed, "The result of an apply, with the id %q, could not be saved: %v", id, err).
			Advise("If no object holds that resource, import or remove it.")
	}
	r.sawRecord(r.record.ResourceVersion())
	return nil
}
