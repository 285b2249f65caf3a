package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/schedule"
)

// pollDelay is the wait for something brief that sends no event.
const pollDelay = 200 * time.Millisecond

type providerReconciler struct {
	*operator
	// groups holds a *groupWork for each API group.
	groups sync.Map
}

// providerRun is one pass over a LotaProvider.
type providerRun struct {
	*providerReconciler
	key      object.Key
	provider *v1alpha1.LotaProvider
	status   v1alpha1.LotaProviderStatus
	watch    schedule.Run
	redactor redact.Redactor
	// again, if set, is the wait before the next pass.
	again time.Duration
}

func (r *providerReconciler) reconcile(ctx context.Context, key object.Key) (reconcile.Result, error) {
	if r.belongsElsewhere(ctx, key) {
		return reconcile.Result{}, nil
	}
	p, err := r.liveProvider(ctx, key)
	switch {
	case err != nil:
		return reconcile.Result{}, err
	case p == nil:
		r.catalog.remove(key)
		r.metrics.Forget(providerLabel(key))
		r.forget(key)
		return reconcile.Result{}, nil
	case !r.life.leading():
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	run := &providerRun{providerReconciler: r, key: key, provider: p, status: *p.Status.DeepCopy(), watch: r.watches.Begin(key)}
	defer run.watch.End()

	ours, err := run.claim(ctx)
	if ours {
		err = run.serve(ctx)
	}
	if ours || err != nil {
		err = run.report(ctx, err)
	}
	if apierrors.IsConflict(err) || ctx.Err() != nil {
		return reconcile.Result{RequeueAfter: pollDelay}, nil
	}
	return reconcile.Result{RequeueAfter: run.again}, client.IgnoreNotFound(err)
}

func (r *providerRun) serve(ctx context.Context) error {
	if r.provider.DeletionTimestamp != nil {
		return r.finalize(ctx)
	}
	if r.status.ObservedGeneration != r.provider.Generation {
		r.status.Warnings = nil // they were about other settings
	}
	if err := r.setFinalizer(ctx, controllerutil.AddFinalizer); err != nil {
		return err
	}
	pkg, trouble := r.offer(ctx)
	if pkg == nil {
		return trouble
	}
	// The kinds do not wait for the settings, whose sources may be objects of those very kinds.
	return cmp.Or(trouble, r.installKinds(ctx, pkg))
}

// offer installs the provider, resolves its settings, and hands both to its objects.
func (r *providerRun) offer(ctx context.Context) (*install.Package, error) {
	engine := cmp.Or(r.provider.Spec.Engine, r.DefaultEngine)
	s := &served{
		LotaProvider: r.provider.DeepCopy(),
		concurrency:  cmp.Or(int(r.provider.Spec.Concurrency), defaultConcurrency[engine]),
		engine:       r.metrics.Measure(r.Engines[engine], providerLabel(r.key)),
	}
	var err error
	if s.pkg, err = r.install(ctx); err == nil {
		s.access, err = r.configure(ctx, s.pkg, s.engine)
	}
	if err != nil {
		s.trouble = asProblem(err, v1alpha1.ReasonInstallFailed).Reason
	}
	if s.access != nil {
		r.status.Warnings = r.warnings(s.access)
	}
	if ctx.Err() == nil {
		r.catalog.put(r.key, s)
	}
	return s.pkg, err
}

func (r *providerRun) install(ctx context.Context) (*install.Package, error) {
	spec := &r.provider.Spec
	source, version, err := install.Requested(spec.Name, spec.Source, spec.Version)
	if err != nil {
		return nil, problem.Invalid("spec.%v", err)
	}
	r.status.Source = source.String()
	if located, err := r.Installer.Locate(ctx, source, version); err == nil {
		source, r.status.Source = located, located.String()
	}
	if r.provider.Status.ObservedGeneration != r.provider.Generation {
		defer afterDelay(progressDelay, func() {
			_ = r.report(ctx, problem.New(v1alpha1.ReasonProgressing, "Installing %s %s", r.status.Source, version))
		})()
	}
	pkg, err := r.Installer.Provider(ctx, source, version)
	if errors.Is(err, install.ErrNotAllowed) {
		return nil, problem.New(v1alpha1.ReasonProviderNotAllowed, "%v", err).Advise("Ask whoever runs the operator to allow it.")
	}
	return pkg, err
}

func (r *providerRun) configure(ctx context.Context, pkg *install.Package, engine runner.Engine) (*access, error) {
	if err := r.checkCycle(ctx, r.watch, r.key); err != nil {
		return nil, err
	}
	settings, err := r.resolver(r.watch, &r.redactor).Settings(ctx, r.provider, pkg.Settings)
	if err != nil {
		return nil, err
	}
	old := r.catalog.get(r.key)
	if old != nil && old.access != nil && old.UID == r.provider.UID && old.pkg == pkg &&
		reflect.DeepEqual(old.access.settings, settings) && reflect.DeepEqual(old.Spec.AllowedPaths, r.provider.Spec.AllowedPaths) &&
		reflect.DeepEqual(old.Spec.Process, r.provider.Spec.Process) {
		return old.access, nil
	}
	a, err := newAccess(r.provider, pkg, settings)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, max(r.OperationTimeout, time.Minute))
	defer cancel()
	op, key := r.operator, r.key
	a.Configured = func(warnings runner.Diagnostics) {
		if known := a.configured.Swap(&warnings); known == nil || !slices.Equal(*known, warnings) {
			op.wake(key, false)
		}
	}
	a.validated, err = engine.Validate(ctx, a.Provider)
	if _, refused := errors.AsType[runner.Diagnostics](err); refused {
		r.status.Warnings = r.warnings(a)
		return nil, problem.Invalid("spec.schema: %v", err)
	}
	if err != nil {
		return nil, fmt.Errorf("starting the provider: %w", err)
	}
	return a, nil
}

func (r *providerRun) setFinalizer(ctx context.Context, change func(client.Object, string) bool) error {
	before := r.provider.DeepCopy()
	if !change(r.provider, v1alpha1.Finalizer) {
		return nil
	}
	return r.cached.Patch(ctx, r.provider, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}
