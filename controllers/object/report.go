package object

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/log"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/reconcile"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/status"
)

// finish turns the result of a run into a status, Events, and the time of the next run.
func (h *handle) finish(stopping context.Context, result reconcile.Result) ctrl.Result {
	h.stopProgress()
	ctx, cancel := context.WithTimeout(log.IntoContext(h.Life.Saving, log.FromContext(stopping)), report.Timeout)
	defer cancel()
	h.memo.pipeline = result.Memory
	if result.Drifted {
		h.Metrics.Drifted(h.object.Provider().Ref(), h.kind.Kind)
	}
	if others := object.WithFinalizer(h.object.Finalizers, false); errors.Is(result.Err, problem.ErrGone) && h.object.Terminating() && len(others) > 0 {
		result = result.LetGo(problem.New(v1alpha1.ReasonProgressing, "LOTA is done with this object, which waits for the finalizers %s", strings.Join(others, ", ")).
			Advise("If it stays, look at the controllers that own them."))
	}
	old, out := h.object.Status, result.Report(h.edited)
	next, reported := h.unreported(stopping, result, out.Problem)
	if reported {
		next, reported = h.report(ctx, result, out)
	}
	for _, event := range result.Events {
		h.Announce(ctx, event)
	}
	if reported || out.Applied { // after a destroy there is no status to hold them
		h.Events.Warnings(ctx, h.about(), old.Warnings, out.Status.Warnings)
	}
	return next
}

// unreported returns the time of the next run for a result that says nothing about the object, and otherwise true.
func (h *handle) unreported(stopping context.Context, result reconcile.Result, p *problem.Problem) (next ctrl.Result, needsStatus bool) {
	err := result.Err
	if h.memo.plainFailures++; !problem.IsPlain(err) || result.NeedsNoStatus() {
		h.memo.plainFailures = 0
	}
	switch {
	case errors.Is(err, problem.ErrGone):
		if h.standIn {
			h.forget(h.object.Key())
		}
		return ctrl.Result{}, false
	case errors.Is(err, problem.ErrNotNow) && !h.standIn: // its provider wakes it; this is in case nothing seems to have changed
		return ctrl.Result{RequeueAfter: schedule.Check(result.Policy().Interval), Priority: new(priorityRoutine)}, false
	case stopping.Err() != nil && p != nil && p.Reason != v1alpha1.ReasonApplyFailed:
		return ctrl.Result{}, false // shutdown cut a plan short
	case result.NeedsNoStatus() && result.Again > 0:
		return ctrl.Result{RequeueAfter: result.Again, Priority: new(priorityRoutine)}, false
	case result.NeedsNoStatus() || !h.Life.Leading():
		return h.memo.retry(), false
	case h.standIn:
		h.logFailure(stopping, "The resource of an object that is gone is still to be destroyed", err)
		return ctrl.Result{RequeueAfter: cmp.Or(result.Again, h.memo.retry().RequeueAfter)}, false
	case problem.IsPlain(err) && h.memo.plainFailures <= report.QuietRetries:
		h.logFailure(stopping, "A check failed, and is retried", err)
		return h.memo.retry(), false
	default:
		return ctrl.Result{}, true
	}
}

func (h *handle) logFailure(ctx context.Context, message string, err error) {
	log.FromContext(ctx).Info(message, "object", h.object.Key().String(), "error", h.redactor.Message(err.Error()))
}

// report writes the status, and returns the time of the next run.
func (h *handle) report(ctx context.Context, result reconcile.Result, out reconcile.Report) (next ctrl.Result, written bool) {
	if !status.Same(h.object.Status, out.Status) {
		version, err := h.kind.SetStatus(ctx, h.object, out.Status, h.unserved)
		if err != nil {
			if !errors.Is(err, problem.ErrStale) {
				h.logFailure(ctx, "Writing a status failed, and is retried", err)
			}
			return h.memo.retry(), false
		}
		h.memo.noteWritten(version)
	}
	if out.Problem != nil {
		h.Events.Problem(ctx, h.about(), h.object.Status.Conditions, out.Problem, out.Message)
	}
	if out.Retry {
		return h.memo.retry(), true
	}
	if h.memo.failures = 0; out.Problem != nil && out.Problem.Reason == v1alpha1.ReasonProgressing {
		h.memo.urgent.Store(true) // it keeps its place before the drift checks
	}
	return ctrl.Result{RequeueAfter: cmp.Or(result.Again, h.nextCheck(result.Policy().Interval)), Priority: new(priorityRoutine)}, true
}

// progress writes Progressing from a timer, while the run itself is busy. The
// timer works on a copy of the object, and the run takes its result after it has ended.
type progress struct {
	cancel func()
	// shown and version are what the timer has written.
	shown   *v1alpha1.ObjectStatus
	version string
}

// stopProgress ends the timer, and takes in what it wrote.
func (h *handle) stopProgress() {
	p := &h.progress
	if p.cancel != nil {
		p.cancel()
	}
	if p.shown != nil {
		h.object.Status = *p.shown
		h.memo.noteWritten(p.version)
	}
	*p = progress{}
}

// Show publishes p unless the run ends, or has something else to say, within a short
// while. A retry keeps its failure on show, so that a broken object writes nothing new.
func (h *handle) Show(p *problem.Problem, trouble bool) {
	if h.standIn || !trouble && h.memo.failures > 0 && !h.edited {
		return
	}
	h.stopProgress()
	o := *h.object
	h.progress.cancel = report.IfSlow(func() {
		ctx, cancel := context.WithTimeout(h.Life.Saving, report.Timeout)
		defer cancel()
		next := o.Status
		next.ObservedGeneration, next.Plan = o.Generation, nil
		next.Conditions = status.NotReady(next.Conditions, o.Generation, p, status.Message(p, h.redactor))
		if !h.Life.Leading() || status.Same(o.Status, next) {
			return
		}
		if version, err := h.kind.SetStatus(ctx, &o, next, h.unserved); err == nil { // if not, the final status follows
			h.progress.shown, h.progress.version = &next, version
		}
	})
}
