package controllers

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
)

// objectRun is one pass over an object of any generated kind. Its steps fill it in as they go.
type objectRun struct {
	*operator
	key      object.Key
	kind     *kinds.Kind
	object   *object.Object
	memo     *memo
	watch    schedule.Run
	redactor redact.Redactor
	progress progress

	// provider is nil if the LotaProvider does not exist.
	provider *served
	policy   object.Policy
	access   *access
	resource *tfschema.Resource
	inputs   *inputs.Inputs

	record    *state.Record
	sawRecord func(resourceVersion string)
	decoded   decodedState
	// lost says that record is a blank, standing in for one that has gone missing.
	lost bool

	// edited says that the status was about another generation when the run began.
	edited bool
	// notes are remarks on the inputs, for the Ready condition.
	notes []string
	heard heard
	// done lists what was changed, for Events; again, if set, is the wait before the next pass.
	done  []string
	again time.Duration
}

// reconcileObject waits for the object's turn, and gives it one run.
func (op *operator) reconcileObject(ctx context.Context, key object.Key) (reconcile.Result, error) {
	if !op.life.busy.TryRLock() {
		return reconcile.Result{}, nil
	}
	defer op.life.busy.RUnlock()

	kind, memo := op.kinds.Lookup(key.Group, key.Kind), op.memos.of(key)
	o, err := fetch(ctx, kind, key, memo)
	switch {
	case ctx.Err() != nil || !op.life.leading():
		op.lanes.Release(key)
		return reconcile.Result{RequeueAfter: time.Second}, nil
	case err != nil:
		op.lanes.Release(key)
		return reconcile.Result{}, err
	case o == nil:
		op.forget(key)
		return reconcile.Result{}, nil
	case !op.lanes.Acquire(key, o.Provider(), op.concurrencyOf(o.Provider()), memo.urgent.Load() || hasNews(o)):
		return reconcile.Result{}, nil
	}
	defer op.lanes.Release(key)
	memo.urgent.Store(false)

	r := &objectRun{operator: op, key: key, kind: kind, object: o, memo: memo, watch: op.watches.Begin(key)}
	r.edited = o.Status.ObservedGeneration != o.Generation
	defer r.watch.End()
	return r.report(ctx, r.run(ctx)), nil
}

// fetch returns the object from the cache, unless that lacks our own last write, or fields.
func fetch(ctx context.Context, kind *kinds.Kind, key object.Key, memo *memo) (*object.Object, error) {
	if kind == nil {
		return nil, nil
	}
	o, err := kind.Cached(key)
	if o == nil {
		return nil, err
	}
	if order, _ := resourceversion.CompareResourceVersion(o.ResourceVersion, memo.written); order < 0 || kind.Pruned() {
		return kind.Live(ctx, key)
	}
	return o, nil
}

func (op *operator) concurrencyOf(provider object.Key) int {
	if p := op.catalog.get(provider); p != nil {
		return p.concurrency
	}
	return defaultConcurrency[op.DefaultEngine]
}

func (r *objectRun) run(ctx context.Context) (err error) {
	defer func() {
		// controller-runtime would log the panic's value, which can quote a secret.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("LOTA has a bug: %v", cause)
			log.FromContext(ctx).Error(errors.New(r.redactor.Message(err.Error())), "A reconcile panicked", "stack", string(debug.Stack()))
		}
	}()
	if err := r.findProvider(ctx); err != nil {
		return err
	}
	if r.object.Terminating() {
		return r.awaitOthers(r.finalize(ctx))
	}
	if err := r.restoreMarks(ctx); err != nil {
		return err
	}
	if r.object.Spec.Lifecycle.Suspend {
		return r.suspended()
	}
	if r.edited {
		r.showProgress("Planning")
	}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	switch {
	case r.kind.Type.Mode == tfschema.Data:
		err = r.read(ctx)
	case r.object.Observes():
		err = r.observe(ctx)
	default:
		err = r.converge(ctx)
	}
	if err != nil {
		return err
	}
	return r.writeSecret(ctx)
}

// prepare gathers all that a plan needs: the provider, the inputs and the state.
func (r *objectRun) prepare(ctx context.Context) error {
	if len(r.object.References()) > 0 {
		if err := r.checkCycle(ctx, r.watch, r.key); err != nil {
			return err
		}
	}
	if err := r.useProvider(); err != nil {
		return err
	}
	if err := r.loadRecord(ctx); err != nil {
		return err
	}
	if err := r.resolve(ctx); err != nil {
		return err
	}
	if err := r.ownRecord(ctx); err != nil {
		return err
	}
	return r.adopt(ctx)
}

// converge makes the resource match the spec.
func (r *objectRun) converge(ctx context.Context) error {
	if err := r.untaint(ctx); err != nil {
		return err
	}
	plan, err := r.planOrAdopt(ctx)
	if err != nil {
		return err
	}
	defer plan.Discard()
	if plan.Action == runner.NoOp {
		r.memo.repairs = repairs{}
		return r.settle(ctx, plan.Refreshed)
	}
	if err := r.gate(ctx, plan); err != nil {
		return err
	}
	if r.isDrift(plan) {
		return r.repair(ctx, plan)
	}
	r.memo.repairs = repairs{}
	return r.apply(ctx, plan)
}
