package module

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/controllers/internal/server"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
)

func (r *run) Status() server.Status {
	s := &r.status
	return server.Status{ObservedGeneration: &s.ObservedGeneration, Conditions: &s.Conditions, ServedBy: &s.ServedBy, LastHandledReconcile: &s.LastHandledReconcile}
}

func (r *run) Summarize() string {
	r.countObjects()
	kind := cluster.KindOf(r.module)
	message := fmt.Sprintf("The module is served as the kind %s in %s.", kind.Kind, kind.Group) + r.Catalog.SharingNote(object.AudienceOfModule(r.module))
	if s := r.status.Rollout; s != nil && s.Phase != v1alpha1.RolloutComplete {
		message += " " + s.Message
	}
	return message
}

func (r *run) countObjects() {
	objects, synced := r.listObjects()
	if !synced {
		return
	}
	counts := &r.status.Objects
	*counts = v1alpha1.ObjectCounts{Total: int32(len(objects))}
	for _, o := range objects {
		if o.Ready().ObservedGeneration != o.Generation {
			continue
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
	}
}

func (r *run) WriteStatus(ctx context.Context) error {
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
