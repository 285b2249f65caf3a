package object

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
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/tfschema"
)

// finish turns the outcome of a run into a status, Events, and the time of the next run.
func (r *run) finish(stopping context.Context, outcome error) reconcile.Result {
	r.stopProgress()
	ctx, cancel := context.WithTimeout(log.IntoContext(r.Life.Saving, log.FromContext(stopping)), report.Timeout)
	defer cancel()
	about, old, warnings := report.Subject{Key: r.key, UID: r.object.UID}, r.object.Status, r.warnings()
	if r.heard.applied { // no later run would hear them again, and after a destroy there is no status to hold them
		defer r.Events.Warnings(ctx, about, old.Warnings, warnings)
	}
	defer r.announceChanges(ctx)

	p := report.AsProblem(outcome, v1alpha1.ReasonPlanFailed)
	if r.memo.plainFailures++; !report.IsPlain(outcome) || errors.Is(outcome, report.ErrNotNow) || errors.Is(outcome, kinds.ErrStale) {
		r.memo.plainFailures = 0
	}
	switch {
	case r.slipped:
		return r.finishSlipped(ctx, outcome)
	case errors.Is(outcome, report.ErrGone):
		return reconcile.Result{}
	case errors.Is(outcome, report.ErrNotNow): // its provider wakes it; this is in case nothing seems to have changed
		return reconcile.Result{RequeueAfter: schedule.Check(r.policy.Interval), Priority: new(priorityRoutine)}
	case stopping.Err() != nil && p != nil && p.Reason != v1alpha1.ReasonApplyFailed:
		return reconcile.Result{} // shutdown cut a plan short, which says nothing of the object
	case errors.Is(outcome, kinds.ErrStale), errors.Is(outcome, state.ErrChanged), !r.Life.Leading():
		return r.memo.retry()
	case report.IsPlain(outcome) && r.memo.plainFailures <= report.QuietRetries:
		log.FromContext(ctx).Info("A check failed, and is retried", "object", r.key.String(), "error", r.redactor.Message(outcome.Error()))
		return r.memo.retry()
	}
	next := r.projection()
	message := strings.Join(append([]string{r.readyMessage()}, r.notes...), " ")
	if p == nil {
		next.Conditions = status.Ready(next.Conditions, r.object.Generation, message)
	} else {
		if p.Kind() == problem.Transient && r.connection != nil {
			p.Advice = strings.Join(slices.Concat(r.connection.Resolved.Notes, r.notes, []string{p.Advice}), " ")
		}
		message = status.Message(p, &r.redactor)
		next.Conditions, next.Plan = status.NotReady(next.Conditions, r.object.Generation, p, message), p.Plan
	}
	next.Warnings = warnings
	if err := r.writeStatus(ctx, next); err != nil {
		if !errors.Is(err, kinds.ErrStale) {
			log.FromContext(ctx).Info("Writing a status failed, and is retried", "object", r.key.String(), "error", r.redactor.Message(err.Error()))
		}
		return r.memo.retry()
	}
	if p != nil {
		r.Events.Problem(ctx, about, old.Conditions, p, message)
	}
	if !r.heard.applied {
		r.Events.Warnings(ctx, about, old.Warnings, warnings)
	}
	if p != nil && (p.Kind() == problem.Transient || r.record == nil && r.again > 0) {
		return r.memo.retry()
	}
	if r.memo.failures = 0; p == nil {
		r.memo.failedApply = ""
	}
	return reconcile.Result{RequeueAfter: cmp.Or(r.again, schedule.Check(r.policy.Interval)), Priority: new(priorityRoutine)}
}

func (r *run) readyMessage() string {
	switch {
	case r.isModule():
		return "The module's resources match the spec."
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
func (r *run) projection() v1alpha1.ObjectStatus {
	next := r.object.Status
	next.ObservedGeneration, next.Plan = r.object.Generation, nil
	next.LastHandledReconcile = cmp.Or(r.object.Annotations[v1alpha1.AnnotationReconcile], next.LastHandledReconcile)
	if m := r.module; m != nil && r.resource != nil {
		next.Module, next.ModuleRevision = r.object.Provider().Ref(), m.Version.Revision
	}
	if r.record == nil || !r.record.Stored() || r.resource == nil || !r.ownsRecord() {
		return next
	}
	next.StateSecret, next.ID, next.Attributes, next.OmittedAttributes = state.SecretName(r.key), "", nil, nil
	if next.History = r.record.History; r.planned || !r.record.Occupied() {
		next.Resources = status.Resources(r.record.Instances(), &r.redactor)
	}
	if r.record.State() != nil {
		view := r.view()
		if !r.isModule() {
			next.ID = view.ID(r.record.State().ID())
		}
		next.Attributes, next.OmittedAttributes = view.Attributes(r.attributesOf(r.record.State()))
	}
	return next
}

func (r *run) writeStatus(ctx context.Context, next v1alpha1.ObjectStatus) error {
	if status.Same(r.object.Status, next) {
		return nil
	}
	version, err := r.kind.SetStatus(ctx, r.object, next, r.server == nil)
	if err == nil {
		r.object.Status = next
		r.noteWritten(version)
	}
	return err
}

func (r *run) announceChanges(ctx context.Context) {
	for _, done := range r.done {
		r.Events.Announce(ctx, report.Subject{Key: r.key, UID: r.object.UID}, corev1.EventTypeNormal, done.reason, done.message)
	}
}
