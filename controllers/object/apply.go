package object

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/catalog"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
)

// deed is how an action is spoken of while it runs, and the reason and message of its Event.
type deed struct{ doing, reason, message string }

var (
	deeds = map[runner.Action]deed{
		runner.Create:  {"Creating the resource", "Created", "The resource was created."},
		runner.Update:  {"Updating the resource", "Updated", "The resource was updated."},
		runner.Replace: {"Replacing the resource", "Replaced", "The resource was replaced."},
		runner.Delete:  {"Destroying the resource", "Destroyed", "The resource was destroyed."},
	}
	oldCopyDestroyed = deed{"Destroying the old resource", "OldCopyDestroyed", "The resource that was replaced is destroyed."}
)

// apply carries out a plan that has passed the gate. From the intent on it runs
// to its end, whatever happens to ctx: shutdown waits for it.
func (r *run) apply(ctx context.Context, p *planned) error {
	saved, does := p.Saved, deeds[p.Action]
	if p.change.Address != ledger.Current {
		does = oldCopyDestroyed
	}
	if p.change.CreateFirst { // the old resource is destroyed by a plan of its own, later
		create, err := r.askForPlan(ctx, runner.Converge, nil)
		if err != nil {
			return err
		}
		defer create.Discard()
		saved = create.Saved
	}
	entry, vanished := r.entryOf(p.Action, r.ledgerPlan(p), r.pathsOf(p)), r.vanished(r.ledgerPlan(p))
	if err := r.begin(ctx, p); err != nil {
		return err
	}
	r.warnOfVanished(ctx, vanished)
	r.showProgress(does.doing)

	working, cancel := r.withDeadline(r.Life.Working)
	defer cancel()
	applied := r.heard.duringApply()
	result, applyErr := saved.Apply(working)
	applied()

	if r.takeResult(working, p, result); applyErr == nil && p.change.Address == ledger.Current {
		does = r.remember(entry, does)
	}
	if err := r.commit(ctx); err != nil {
		return err
	}
	if applyErr != nil {
		return r.explainFailure(p, result, failure(working, v1alpha1.ReasonApplyFailed, does.doing, applyErr))
	}
	r.done = append(r.done, does)
	return r.connection.Keep(r.Life.Saving, r.Records, r.object.Provider(), true)
}

func (r *run) explainFailure(p *planned, result runner.Result, failed *problem.Problem) *problem.Problem {
	taken := result.Outcome == runner.Refused && strings.Contains(strings.ToLower(failed.Cause), "already exists")
	switch {
	case taken && p.Action == runner.Create:
		failed.Or("to adopt what exists: " + r.patchCommand("importID", `"THE-ID"`))
	case taken && p.change.CreateFirst && len(r.record.OldCopies()) > 0:
		failed.Advice = "A resource that was replaced earlier is still there, and may hold that name. Undo the change until the object is Ready, and then make it again."
	case taken && p.change.CreateFirst:
		failed.Advice = "The old resource is still there, so the new one needs another name. To destroy the old one first: " + r.patchCommand("createBeforeDestroy", "false")
	case p.Action == runner.Replace && result.Destroyed:
		failed.Cause = "The old resource is destroyed. " + failed.Cause
	case p.change.Address != ledger.Current:
		r.offerToForget(failed, p.change.Address)
	}
	r.memo.failedApply = r.redactor.Message(failed.Cause)
	return failed
}

// begin stores what must be known if we die in the apply.
func (r *run) begin(ctx context.Context, p *planned) (err error) {
	if err := r.checkMayChange(); err != nil {
		return err
	}
	began := ledger.Began{Plan: r.ledgerPlan(p), Requests: r.requests(), IntentID: string(uuid.NewUUID())}
	if p.Action.Creates() {
		if began.Expected, began.AtExpected, err = r.lookAhead(ctx, p); err != nil {
			return err
		}
	}
	if err := r.checkStillWanted(ctx, p.Action); err != nil {
		return err
	}
	if err := r.connection.Keep(ctx, r.Records, r.object.Provider(), false); err != nil {
		return fmt.Errorf("keeping the provider's settings: %w", err)
	}
	ctx, cancel := context.WithTimeout(r.Life.Saving, report.Timeout)
	defer cancel()
	began.Now = now()
	r.noteApply(p, began)
	before := r.record.ResourceVersion()
	if err = r.saveAndMark(ctx); err != nil && r.record != nil && r.record.ResourceVersion() != before {
		r.record.Note(ledger.NotBegun{Change: p.change})
		return errors.Join(err, r.commit(ctx))
	}
	return err
}

func (r *run) noteApply(p *planned, e ledger.Event) {
	if p.change.Address == ledger.Current {
		r.noteState(e)
	} else {
		r.record.Note(e)
	}
}

// checkStillWanted catches an edit, a deletion, an heir, or new provider settings that came while we planned.
func (r *run) checkStillWanted(ctx context.Context, action runner.Action) error {
	now, server, err := r.reread(ctx, action.Destroys())
	switch {
	case err != nil || ctx.Err() != nil:
		return errors.Join(err, ctx.Err())
	case r.slipped && now != nil: // a new object of this name takes the record over
		return kinds.ErrStale
	case !r.slipped && (now == nil || now.UID != r.object.UID):
		return report.ErrGone
	case !r.slipped && (now.Generation != r.object.Generation || !reflect.DeepEqual(now.Arguments, r.object.Arguments)):
		return kinds.ErrStale
	case server == nil || server.GetUID() != r.server.GetUID() || server.GetGeneration() != r.server.GetGeneration():
		return kinds.ErrStale
	case !r.isStillServedAlike() || !r.Life.Leading():
		return kinds.ErrStale
	case !r.object.Terminating():
		return nil
	}
	inherited, err := r.hasHeir(ctx)
	if inherited && err == nil {
		return kinds.ErrStale
	}
	return err
}

// isStillServedAlike reports whether the catalog has the settings, and the version of a module, that the plan was made with.
func (r *run) isStillServedAlike() bool {
	still := func(provider object.Key, connection *catalog.Connection) bool {
		loaded := r.Catalog.Get(provider)
		return loaded != nil && loaded.Connection == connection && !loaded.Spec.Suspend
	}
	if !r.isModule() {
		return still(r.object.Provider(), r.provider.Connection)
	}
	loaded := r.Catalog.Module(r.object.Provider())
	return loaded != nil && loaded.Version.Same(r.module.Version) &&
		!slices.ContainsFunc(r.call.providers, func(p bound) bool { return !still(p.Binding.Provider, p.loaded) })
}

// reread returns the object and its LotaProvider or LotaModule. What is destroyed must rest on a
// live read: one watch can lag behind another, and miss the default that forbids it.
func (r *run) reread(ctx context.Context, live bool) (o *object.Object, server *cluster.Server, err error) {
	if live {
		o, err = r.kind.Live(ctx, r.key)
	} else {
		o, err = fetch(ctx, r.kind, r.key, r.memo)
	}
	server, serverErr := r.Cluster.Server(ctx, r.object.Provider(), live)
	return o, server, errors.Join(err, serverErr)
}
