// Package evidence writes LotaRuns, and removes those and LotaApprovals once they are old.
package evidence

import (
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/store"
)

// Controller is keyed by the object that some runs are of.
type Controller struct {
	Cluster *cluster.Cluster
	// Store is nil if there is none.
	Store *store.Store
	Queue priorityqueue.PriorityQueue[object.Key]
	// Started returns the time before which this process has run no object, or zero if that has yet to come.
	Started func() time.Time
}

// writeTimeout bounds what each write of a run can cost its apply.
const writeTimeout = 5 * time.Second

// What the cache needs to know of a run beside its labels.
const (
	annotationObject  = v1alpha1.Domain + "/run-of"
	annotationStarted = v1alpha1.Domain + "/started"
)

// labelUnstored is on a run that has ended while the store was away. That is not pruned, and is tried again after storeRetry.
const labelUnstored, storeRetry = v1alpha1.Domain + "/unstored", 15 * time.Second

// Keep implements reconcile.Runs.
func (c *Controller) Keep(ctx context.Context, run *v1alpha1.LotaRun) {
	key := object.KeyOfSubject(run.Spec.Object)
	unstored := c.Store != nil && run.Spec.Ended != nil && c.store(ctx, run) != nil
	if unstored {
		defer c.Queue.AddAfter(key, storeRetry)
	}
	if err := c.write(ctx, run, unstored); err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		log.FromContext(ctx).Info("A LotaRun could not be kept", "object", key.String(), "error", apierrors.ReasonForError(err)) // the error may quote it
	}
}

func (c *Controller) store(ctx context.Context, run *v1alpha1.LotaRun) error {
	// The store would take a deadline for trouble of its own, and hold every change.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(writeTimeout, cancel).Stop()
	kept := v1alpha1.LotaRun{
		TypeMeta:   cluster.MetadataOfOwn("LotaRun").TypeMeta,
		ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: run.Name}, Spec: run.Spec,
	}
	err := c.Store.KeepRun(ctx, object.KeyOfSubject(run.Spec.Object), run.Spec.Started.UTC().Format("20060102T150405-")+run.Name, document.Marshal(kept))
	if errors.Is(err, store.ErrTaken) { // an earlier try has landed
		return nil
	}
	return err
}

func (c *Controller) write(ctx context.Context, run *v1alpha1.LotaRun, unstored bool) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	key := object.KeyOfSubject(run.Spec.Object)
	run.Labels = map[string]string{v1alpha1.LabelRunOf: key.Fingerprint(), v1alpha1.LabelPlan: run.Spec.Plan.ID, v1alpha1.LabelOutcome: string(run.Spec.Outcome)}
	if unstored {
		run.Labels[labelUnstored] = "true"
	}
	run.Annotations = map[string]string{annotationObject: string(document.Marshal(key)), annotationStarted: run.Spec.Started.UTC().Format(metav1.RFC3339Micro)}
	if !strings.HasSuffix(run.Name, run.Spec.Plan.ID) { // its own id ends its name
		run.Labels[v1alpha1.LabelApproved] = "true"
	}
	if run.ResourceVersion == "" {
		return c.Cluster.Cached.Create(ctx, run)
	}
	return c.Cluster.Cached.Update(ctx, run)
}
