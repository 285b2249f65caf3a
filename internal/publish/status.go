package publish

import (
	"cmp"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/subject"
)

// Status returns an object's status as its record gives it, with the old conditions. Planned is as for subject.Driver.
// Without a record the old values stay: a lost resource's id is what finds it again.
func Status(d subject.Definition, record *state.Record, planned bool) v1alpha1.ObjectStatus {
	o := d.Object
	next := o.Status
	next.ObservedGeneration, next.Plan = o.Generation, nil
	next.LastHandledReconcile = cmp.Or(o.Annotations[v1alpha1.AnnotationReconcile], next.LastHandledReconcile)
	if record == nil || !record.Stored() || d.Schema == nil || !record.BelongsTo(o.UID, object.Lineage(o)) ||
		record.MayBeOld() && record.Facts().Restore.Outdated { // the status is newer than the record
		return d.Describe(next, nil, false)
	}
	next.StateSecret, next.History, next.Attributes, next.OmittedAttributes = state.SecretName(o.Key()), record.History, nil, nil
	if record.State() != nil {
		view := status.View{Mask: record.Mask(record.SchemaOfState(d.Schema).Block), Redactor: d.Redactor}
		next.Attributes, next.OmittedAttributes = view.Attributes(attributesOf(d, *record))
	}
	return d.Describe(next, record, planned)
}

func attributesOf(d subject.Definition, record state.Record) document.Object {
	return subject.Attributes(record.SchemaOfState(d.Schema), record.State())
}
