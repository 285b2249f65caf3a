package controllers

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/tfstate"
)

// words are how an action is spoken of while it runs, and once it is done.
var words = map[runner.Action]struct{ doing, done string }{
	runner.Create:  {"Creating the resource", "Created"},
	runner.Update:  {"Updating the resource", "Updated"},
	runner.Replace: {"Replacing the resource", "Replaced"},
	runner.Delete:  {"Destroying the resource", "Destroyed"},
}

// apply carries out a plan that has passed the gate. From the intent on it runs
// to its end, whatever happens to ctx: shutdown waits for it.
func (r *objectRun) apply(ctx context.Context, plan *runner.Plan) error {
	if err := r.checkStillWanted(ctx, plan.Action); err != nil {
		return err
	}
	if err := r.recordIntent(ctx, plan); err != nil {
		return err
	}
	r.showProgress(words[plan.Action].doing)

	working, cancel := r.withDeadline(r.life.working)
	defer cancel()
	applied := r.heard.duringApply()
	result, applyErr := plan.Apply(working)
	applied()

	r.takeResult(working, plan, result)
	if err := r.commit(ctx); err != nil {
		return err
	}
	if applyErr != nil {
		p := failure(working, v1alpha1.ReasonApplyFailed, words[plan.Action].doing, applyErr)
		if plan.Action == runner.Create && result.Outcome == runner.Refused && strings.Contains(strings.ToLower(p.Cause), "already exists") {
			p.Or("to adopt what exists: " + r.patchCommand("importID", `"THE-ID"`))
		}
		if plan.Action == runner.Replace && result.Destroyed {
			p.Cause = "The old resource is destroyed. " + p.Cause
		}
		r.memo.failedApply = r.redactor.Message(p.Cause)
		return p
	}
	r.done = append(r.done, words[plan.Action].done)
	return r.access.keep(r.life.saving, r.records, r.record.Provider, true)
}

// checkStillWanted catches an edit, a deletion, or new provider settings that came while we planned.
func (r *objectRun) checkStillWanted(ctx context.Context, action runner.Action) error {
	now, provider, err := r.reread(ctx, action.Destroys())
	switch loaded := r.catalog.get(r.object.Provider()); {
	case err != nil || ctx.Err() != nil:
		return errors.Join(err, ctx.Err())
	case now == nil || now.UID != r.object.UID:
		return errGone
	case now.Generation != r.object.Generation || !reflect.DeepEqual(now.Arguments, r.object.Arguments) || !r.life.leading():
		return kinds.ErrStale
	case provider == nil || provider.UID != r.provider.UID || provider.Generation != r.provider.Generation:
		return kinds.ErrStale
	case loaded == nil || loaded.access != r.provider.access:
		return kinds.ErrStale
	default:
		return nil
	}
}

// reread returns the object and its LotaProvider. What is destroyed must rest on a
// live read: one watch can lag behind another, and miss the default that forbids it.
func (r *objectRun) reread(ctx context.Context, live bool) (*object.Object, *v1alpha1.LotaProvider, error) {
	if !live {
		o, objectErr := fetch(ctx, r.kind, r.key, r.memo)
		p, providerErr := r.cachedProvider(ctx, r.object.Provider())
		return o, p, errors.Join(objectErr, providerErr)
	}
	o, objectErr := r.kind.Live(ctx, r.key)
	p, providerErr := r.liveProvider(ctx, r.object.Provider())
	return o, p, errors.Join(objectErr, providerErr)
}

// recordIntent stores what must be known if we die in the apply: that a create
// or an update has begun, and that an approval or a request has been used.
func (r *objectRun) recordIntent(ctx context.Context, plan *runner.Plan) error {
	if err := r.access.keep(ctx, r.records, r.record.Provider, false); err != nil {
		return fmt.Errorf("keeping the provider's settings: %w", err)
	}
	ctx, cancel := context.WithTimeout(r.life.saving, reportTimeout)
	defer cancel()
	before, wasLost := r.record.Intent, r.lost
	r.withdrawPlan()
	r.setState(plan.Refreshed)
	r.record.Unconfirmed = plan.Action == runner.Update
	if plan.Action.Creates() {
		r.record.Intent = state.NewIntent()
		r.markRequestsHandled()
	}
	wasStored := r.record.Stored()
	if err := r.save(ctx); err != nil {
		return err
	}
	err := r.mark(ctx)
	if errors.Is(err, errGone) && !wasStored {
		return errors.Join(err, r.records.Delete(ctx, r.key, r.record.ResourceVersion()))
	}
	if err != nil && (before == nil || wasLost) {
		r.record.Intent = nil // nothing was started
		return errors.Join(err, r.commit(ctx))
	}
	return err
}

// takeResult puts the outcome of an apply into the record.
func (r *objectRun) takeResult(ctx context.Context, plan *runner.Plan, result runner.Result) {
	instance, done := result.State, result.Outcome == runner.Done
	if result.Outcome != runner.Unknown || result.Created {
		r.record.Intent = nil
	}
	if !done && plan.Action == runner.Update {
		instance = r.undoRename(ctx, plan, r.undoArguments(plan, instance))
	}
	if result.Destroyed {
		r.record.ImportClaim = ""
	}
	r.setState(instance)
	if done || instance == nil {
		r.record.Adopted, r.record.Unconfirmed = false, false
	}
	if done && instance != nil {
		r.setMatched()
	}
}

// undoArguments sets the arguments that a failed update touched back to their
// prior values. Providers store them as if they had been applied, and a retry
// would plan nothing for one that they cannot read back, such as a password.
func (r *objectRun) undoArguments(plan *runner.Plan, result *tfstate.Instance) *tfstate.Instance {
	changes, err := plan.Changes(r.resource)
	if err != nil || result == nil {
		return plan.Refreshed
	}
	var names []string
	for _, change := range changes {
		if field := r.resource.Fields[change.Path[0].Key]; field != nil && field.IsArgument() {
			names = append(names, change.Path[0].Key)
		}
	}
	undone, err := result.WithAttributesOf(plan.Refreshed, names)
	if err != nil {
		return plan.Refreshed
	}
	return undone
}

// undoRename returns the prior state if a failed update reports a new id, and the
// old one is still there. Providers set the id before their transaction is rolled back.
func (r *objectRun) undoRename(ctx context.Context, plan *runner.Plan, result *tfstate.Instance) *tfstate.Instance {
	if result.ID() == plan.Refreshed.ID() {
		return result
	}
	request := r.request(runner.Refresh)
	request.State = plan.Refreshed
	check, err := r.provider.engine.Plan(ctx, request)
	if err != nil {
		return result // if that is wrong, the gate holds the create that follows
	}
	defer check.Discard()
	if check.Refreshed == nil {
		return result
	}
	return plan.Refreshed
}

// commit saves a result that exists only in memory, for as long as that takes.
func (r *objectRun) commit(ctx context.Context) error {
	logger := log.FromContext(ctx).WithValues("object", r.key.String())
	var once sync.Once
	err := r.records.Commit(r.life.saving, r.record, func(err error) {
		p := problem.New(v1alpha1.ReasonProgressing, "The change is applied, but saving its state fails: %v", err).
			Advise("Fix that, and do not restart the operator meanwhile: it holds the only copy, and keeps trying.")
		logger.Info(status.Message(p, &r.redactor))
		once.Do(func() { r.showSoon(p) })
	})
	if err != nil {
		id := r.view().ID(r.record.State.ID())
		logger.Error(err, "The result of an apply was NOT saved; import the resource if no object holds it", "id", id)
		return problem.New(v1alpha1.ReasonApplyFailed, "The result of an apply, with the id %q, could not be saved: %v", id, err).
			Advise("If no object holds that resource, import or remove it.")
	}
	r.sawRecord(r.record.ResourceVersion())
	return nil
}
