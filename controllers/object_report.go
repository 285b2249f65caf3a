package controllers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/tfschema"
)

// urgentRetries is how many retries go before drift checks.
const urgentRetries = 3

// report turns the outcome of a run into a status, Events, and the time of the next run.
func (r *objectRun) report(stopping context.Context, outcome error) reconcile.Result {
	r.progress.stop()
	ctx, cancel := context.WithTimeout(log.IntoContext(r.life.saving, log.FromContext(stopping)), reportTimeout)
	defer cancel()
	about, old, warnings := subject{r.key, r.object.UID}, r.object.Status, r.warnings()
	if r.heard.applied { // no later run would hear them again, and after a destroy there is no status to hold them
		defer r.announceWarnings(ctx, about, old.Warnings, warnings)
	}
	defer r.announceChanges(ctx)

	p := asProblem(outcome, v1alpha1.ReasonPlanFailed)
	switch {
	case errors.Is(outcome, errGone):
		return reconcile.Result{}
	case errors.Is(outcome, errNotNow): // its provider wakes it; this is in case nothing seems to have changed
		return reconcile.Result{RequeueAfter: schedule.Check(r.policy.Interval), Priority: new(priorityRoutine)}
	case stopping.Err() != nil && p != nil && p.Reason != v1alpha1.ReasonApplyFailed:
		return reconcile.Result{} // shutdown cut a plan short, which says nothing of the object
	case errors.Is(outcome, kinds.ErrStale), errors.Is(outcome, state.ErrChanged), !r.life.leading():
		return r.retry()
	}
	next := r.projection()
	message := strings.Join(append([]string{r.readyMessage()}, r.notes...), " ")
	if p == nil {
		next.Conditions = status.Ready(next.Conditions, r.object.Generation, message)
	} else {
		if p.Kind() == problem.Transient && r.access != nil {
			p.Advice = strings.Join(slices.Concat(r.access.settings.Notes, r.notes, []string{p.Advice}), " ")
		}
		message = status.Message(p, &r.redactor)
		next.Conditions, next.Plan = status.NotReady(next.Conditions, r.object.Generation, p, message), p.Plan
	}
	next.Warnings = warnings
	if err := r.writeStatus(ctx, next); err != nil {
		if !errors.Is(err, kinds.ErrStale) {
			log.FromContext(ctx).Info("Writing a status failed, and is retried", "object", r.key.String(), "error", r.redactor.Message(err.Error()))
		}
		return r.retry()
	}
	if p != nil {
		r.announceProblem(ctx, about, old.Conditions, p, message)
	}
	if !r.heard.applied {
		r.announceWarnings(ctx, about, old.Warnings, warnings)
	}
	if p != nil && (p.Kind() == problem.Transient || r.record == nil && r.again > 0) {
		return r.retry()
	}
	if r.memo.failures = 0; p == nil {
		r.memo.failedApply = ""
	}
	return reconcile.Result{RequeueAfter: cmp.Or(r.again, schedule.Check(r.policy.Interval)), Priority: new(priorityRoutine)}
}

func (r *objectRun) retry() reconcile.Result {
	if r.memo.failures++; r.memo.failures <= urgentRetries {
		r.memo.urgent.Store(true)
	}
	return reconcile.Result{RequeueAfter: schedule.Retry(r.memo.failures), Priority: new(priorityRoutine)}
}

func (r *objectRun) readyMessage() string {
	switch {
	case r.kind.Type.Mode == tfschema.Data:
		return "The data source has been read."
	case r.object.Observes():
		return "The resource is observed, and matches the spec."
	default:
		return "The resource matches the spec."
	}
}

// projection returns the status as the record gives it, with the old conditions.
// Without a record the old values stay: a lost resource's id is what finds it again.
func (r *objectRun) projection() v1alpha1.ObjectStatus {
	next := r.object.Status
	next.ObservedGeneration, next.Plan = r.object.Generation, nil
	next.LastHandledReconcile = cmp.Or(r.object.Annotations[v1alpha1.AnnotationReconcile], next.LastHandledReconcile)
	if r.record == nil || !r.record.Stored() || r.resource == nil || !r.ownsRecord() {
		return next
	}
	next.StateSecret, next.ID, next.Attributes, next.OmittedAttributes = state.SecretName(r.key), "", nil, nil
	if r.record.State != nil {
		view := r.view()
		next.ID = view.ID(r.record.State.ID())
		next.Attributes, next.OmittedAttributes = view.Attributes(r.attributesOf(r.record.State))
	}
	return next
}

func (r *objectRun) writeStatus(ctx context.Context, next v1alpha1.ObjectStatus) error {
	if status.Same(r.object.Status, next) {
		return nil
	}
	version, err := r.kind.SetStatus(ctx, r.object, next, r.provider == nil)
	if err == nil {
		r.object.Status, r.memo.written = next, version
	}
	return err
}

func (r *objectRun) announceChanges(ctx context.Context) {
	for _, done := range r.done {
		r.announce(ctx, subject{r.key, r.object.UID}, corev1.EventTypeNormal, done, "The resource was "+strings.ToLower(done)+".")
	}
}
