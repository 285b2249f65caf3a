package provider

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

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
	about, memo := report.Subject{Key: r.key, UID: r.provider.UID}, r.memo
	old, oldWarnings, generation := r.provider.Status.Conditions, r.provider.Status.Warnings, r.provider.Generation
	r.status.ObservedGeneration, r.status.LastHandledReconcile = generation, r.provider.Annotations[v1alpha1.AnnotationReconcile]

	p := report.AsProblem(outcome, v1alpha1.ReasonInstallFailed)
	message := fmt.Sprintf("%s %s is installed, with %d kinds.", r.status.Source, r.provider.Spec.Version, r.status.Kinds)
	if p == nil {
		r.status.Conditions = status.Ready(old, generation, message)
	} else {
		message = status.Message(p, &r.redactor)
		r.status.Conditions = status.NotReady(old, generation, p, message)
	}
	r.Catalog.SetReason(r.key, meta.FindStatusCondition(r.status.Conditions, v1alpha1.ConditionReady).Reason)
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
	if p != nil {
		r.Events.Problem(ctx, about, old, p, message)
	} else if !meta.IsStatusConditionTrue(old, v1alpha1.ConditionReady) {
		r.Events.Announce(ctx, about, corev1.EventTypeNormal, v1alpha1.ReasonReady, message)
	}
	r.Events.Warnings(ctx, about, oldWarnings, r.status.Warnings)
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
