package provider

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/catalog"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/status"
)

// finish turns the outcome of a pass into a status, an Event and the time of the next pass.
func (r *run) finish(ctx context.Context, outcome error) error {
	switch {
	case errors.Is(outcome, report.ErrGone), errors.Is(outcome, report.ErrNotNow):
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case apierrors.IsConflict(outcome):
		return outcome
	}
	memo, oldWarnings, p := r.memo, r.provider.Status.Warnings, report.AsProblem(outcome, v1alpha1.ReasonInstallFailed)
	r.status.ObservedGeneration, r.status.LastHandledReconcile = r.provider.Generation, r.provider.Annotations[v1alpha1.AnnotationReconcile]
	ready := report.Readiness{
		About: report.Subject{Key: r.key, UID: r.provider.UID}, Old: r.provider.Status.Conditions, Problem: p,
		Message: fmt.Sprintf("%s %s is installed, with %d kinds.", r.status.Source, r.provider.Spec.Version, r.status.Kinds),
	}
	r.status.Conditions = ready.Conditions(r.provider.Generation, &r.redactor)
	r.Catalog.SetReason(r.key, ready.Reason())
	switch {
	case p == nil:
		memo.failures = 0
	case p.Kind() != problem.Waiting && r.again == 0:
		// Also for what needs a person: the CRD in the way, or the mirror, is not watched.
		memo.failures++
		r.again = schedule.Retry(memo.failures + 2)
	}
	if err := r.writeStatus(ctx); err != nil {
		return err
	}
	r.Events.Readiness(ctx, ready)
	r.Events.Warnings(ctx, ready.About, oldWarnings, r.status.Warnings)
	return nil
}

// warnings returns status.warnings. Some come only when an object first needs the
// provider, so until then the old ones stay: a restart must change no status.
func (r *run) warnings(a *catalog.Connection) []string {
	if configured := a.Heard.Load(); configured != nil {
		return status.Warnings(*configured, &r.redactor)
	}
	return status.Bounded(r.status.Warnings, status.Warnings(a.Validated, &r.redactor))
}

// writeStatus is a compare-and-swap, which is what makes status.servedBy a lock.
func (r *run) writeStatus(ctx context.Context) error {
	if equality.Semantic.DeepEqual(r.provider.Status, r.status) {
		return nil
	}
	next := r.provider.DeepCopy()
	next.Status = *r.status.DeepCopy()
	if err := r.Cluster.Cached.Status().Update(ctx, next); err != nil {
		return err
	}
	r.provider = next
	return nil
}
