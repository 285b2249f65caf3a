package object

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/state"
)

func (r *run) lineage() string { return r.object.Annotations[v1alpha1.AnnotationLineage] }

// mark gives the object its finalizer and lineage. It must come after the record
// is stored, or a crash between the two would look like lost state.
func (r *run) mark(ctx context.Context) error { return r.setMarks(ctx, true, r.record.Facts().Lineage) }

// restoreMarks puts back what kubectl replace strips. It comes before all that can
// hold an object, or a held one could be deleted past onDelete and leave its resource.
func (r *run) restoreMarks(ctx context.Context) error {
	if r.object.Status.StateSecret == "" || hasFinalizer(r.object) && hasLineage(r.object) {
		return nil
	}
	record, err := r.Records.Load(ctx, r.key)
	switch {
	case err != nil && !state.IsUnreadable(err):
		return fmt.Errorf("reading the state record: %w", err) // with the finalizer back, nothing would tell that it had been removed
	case record == nil:
		// The status tells of a record, so this is lost state and no new object. Any lineage says that.
		return r.setMarks(ctx, true, cmp.Or(r.lineage(), string(r.object.UID)))
	case hasLineage(r.object) && record.Facts().Owner == r.object.UID: // one from kubectl lota import has never had the finalizer
		record.Note(ledger.FinalizerRemoved{At: now()})
		if err := r.Records.Save(ctx, record); err != nil {
			return err
		}
	}
	return r.setMarks(ctx, true, record.Facts().Lineage)
}

// restoreMarksNow is restoreMarks from outside a run: the next one can be a long apply away.
func (c *Controller) restoreMarksNow(key object.Key) {
	ctx, cancel := context.WithTimeout(c.Life.Saving, report.Timeout)
	defer cancel()
	kind := c.Cluster.Kinds.Lookup(key.Group, key.Kind)
	record, _ := c.Records.Load(ctx, key) // whatever fails here, that run still does
	if kind == nil || record == nil {
		return
	}
	_ = retry.OnError(retry.DefaultRetry, func(err error) bool { return errors.Is(err, kinds.ErrStale) }, func() error {
		o, err := kind.Live(ctx, key)
		if o == nil || o.UID != record.Facts().Owner || o.Terminating() || !c.Catalog.Serves(o.Provider()) || !c.Life.Leading() {
			return err
		}
		_, err = kind.SetMarks(ctx, o, withFinalizer(o.Finalizers, true), record.Facts().Lineage)
		return err
	})
}

func hasFinalizer(o metav1.Object) bool {
	return slices.Contains(o.GetFinalizers(), v1alpha1.Finalizer)
}

func withFinalizer(finalizers []string, wanted bool) []string {
	others := slices.DeleteFunc(slices.Clone(finalizers), func(f string) bool { return f == v1alpha1.Finalizer })
	if wanted {
		return append(others, v1alpha1.Finalizer)
	}
	return others
}

func (r *run) setMarks(ctx context.Context, finalizer bool, lineage string) error {
	if r.slipped || r.previews {
		return nil
	}
	for range 5 {
		o := r.object
		if hasFinalizer(o) == finalizer && r.lineage() == lineage {
			return nil
		}
		marked, err := r.kind.SetMarks(ctx, o, withFinalizer(o.Finalizers, finalizer), lineage)
		if errors.Is(err, kinds.ErrStale) {
			// A label, or our own progress report, is no reason to plan again.
			if marked, err = r.kind.Live(ctx, r.key); err == nil && (marked == nil || marked.UID != o.UID) {
				return report.ErrGone
			}
		}
		if err != nil {
			return fmt.Errorf("writing the finalizer: %w", err)
		}
		if marked.Generation != o.Generation {
			break
		}
		// Annotations that came meanwhile are left for the run that they have queued.
		o.ResourceVersion, o.Finalizers = marked.ResourceVersion, marked.Finalizers
		metav1.SetMetaDataAnnotation(&o.ObjectMeta, v1alpha1.AnnotationLineage, marked.Annotations[v1alpha1.AnnotationLineage])
		r.noteWritten(marked.ResourceVersion)
	}
	return kinds.ErrStale
}

func hasLineage(o metav1.Object) bool { return o.GetAnnotations()[v1alpha1.AnnotationLineage] != "" }
