package reconcile

import (
	"context"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/publish"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/subject"
)

// hasSeenLater reports whether the object's status tells of a change that a record lacks.
func (r Request) hasSeenLater(record *state.Record) bool {
	seen, kept := r.Object.Status.History, record.History
	return len(seen) > 0 && (len(kept) == 0 || kept[0].Time.Before(&seen[0].Time) || kept[0].Time.Equal(&seen[0].Time) && len(seen) > len(kept))
}

// checkRestored holds an object whose record comes from a copy, if values that are in use may be newer. That
// comes before the plan, which could put an old password back.
func (j job) checkRestored(ctx context.Context, f findings) (_ findings, err error) {
	restore := f.record.Facts().Restore
	if restore == nil {
		return f, nil
	}
	compared := ledger.Compared{Generated: j.hasGeneratedSecrets(f.record)}
	if !j.ReadOnly && j.Resolver.Foresight == nil { // a preview must not tell what the Secret holds
		if compared.Differs, err = publish.Differs(ctx, j.Definition, f.record, j.in); err != nil {
			return f, err
		}
	}
	accept := j.key().AnnotateCommand(v1alpha1.AnnotationAcceptRestore, restore.Key())
	switch f.record = f.record.With(compared); {
	case f.record.Facts().Restore == nil:
		return f, nil
	case !f.record.MayBeOld():
		const warning = "Its record was restored from a copy, so a secret that it has generated may not be the one in use."
		j.Warnings.Add(runner.Diagnostics{{Summary: warning + " The Ready condition says what to do"}})
		return f.noting(warning + " Check that, and then: " + accept), nil
	}
	why := "the object has been changed since that was made"
	if compared.Differs {
		why = j.Object.Output().String() + " has other values, which may be newer"
	}
	return f, problem.New(v1alpha1.ReasonStateMayBeOld, "The record was restored from a copy, and %s. Nothing is changed or published", why).
		Advise("Restore a newer copy. Or, to go on with this one, and put its values in the place of those in use: %s", accept)
}

// hasGeneratedSecrets reports whether a provider has made up a secret for one of the resources.
func (j job) hasGeneratedSecrets(record state.Record) bool {
	for _, instance := range record.Instances() {
		t := j.subject.TypeOf(instance)
		if t == nil {
			continue
		}
		for name, value := range subject.Attributes(t.Schema, instance) {
			if field := t.Schema.Fields[name]; field != nil && field.Computed && field.HoldsSecret() && value != nil && value != "" {
				return true
			}
		}
	}
	return false
}
