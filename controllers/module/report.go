package module

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/schedule"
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
	kind, p := cluster.KindOf(r.module), report.AsProblem(outcome, v1alpha1.ReasonInstallFailed)
	r.status.ObservedGeneration, r.status.LastHandledReconcile = r.module.Generation, r.module.Annotations[v1alpha1.AnnotationReconcile]
	ready := report.Readiness{
		About: report.Subject{Key: r.key, UID: r.module.UID}, Old: r.module.Status.Conditions, Problem: p,
		Message: fmt.Sprintf("The module is served as the kind %s in %s.", kind.Kind, kind.Group),
	}
	r.status.Conditions = ready.Conditions(r.module.Generation, &r.redactor)
	r.Catalog.SetReason(r.key, ready.Reason())
	if r.countObjects(); p == nil {
		r.memo.failures = 0
	} else if p.Kind() != problem.Waiting && r.again == 0 { // a CRD that is in the way is not watched
		r.memo.failures++
		r.again = schedule.Retry(r.memo.failures + 2)
	}
	if err := r.writeStatus(ctx); err != nil {
		return err
	}
	r.Events.Readiness(ctx, ready)
	return nil
}

func (r *run) countObjects() {
	name := cluster.KindOf(r.module)
	kind := r.Cluster.Kinds.Lookup(name.Group, name.Kind)
	if !kind.Synced() {
		return
	}
	counts := &r.status.Objects
	*counts = v1alpha1.ObjectCounts{}
	kind.Each(func(u *unstructured.Unstructured) {
		if object.ProviderOf(u) != r.key {
			return
		}
		counts.Total++
		o, err := object.From(u)
		if err != nil || o.Ready().ObservedGeneration != o.Generation {
			return
		}
		switch reason := o.Ready().Reason; {
		case o.IsReady() && o.Status.ModuleRevision == r.status.Revision:
			counts.Current++
		case o.IsReady() || reason == v1alpha1.ReasonProgressing:
		case reason == v1alpha1.ReasonAwaitingApproval || reason == v1alpha1.ReasonSuspended || (&problem.Problem{Reason: reason}).Kind() == problem.Waiting:
			counts.Waiting++
		default:
			counts.Failed++
		}
	})
}

// writeStatus is a compare-and-swap, which is what makes status.servedBy a lock.
func (r *run) writeStatus(ctx context.Context) error {
	if equality.Semantic.DeepEqual(r.module.Status, r.status) {
		return nil
	}
	next := r.module.DeepCopy()
	next.Status = *r.status.DeepCopy()
	if err := r.Cluster.Cached.Status().Update(ctx, next); err != nil {
		return err
	}
	r.module = next
	return nil
}
