package object

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
)

func (r *run) requests() ledger.Requests {
	annotations, lifecycle := r.object.Annotations, r.object.Spec.Lifecycle
	if lifecycle.ImportIDFrom != nil {
		lifecycle.ImportID = string(document.Marshal(lifecycle.ImportIDFrom))
	}
	return ledger.Requests{
		Replace: annotations[v1alpha1.AnnotationReplace], Untaint: annotations[v1alpha1.AnnotationUntaint],
		Forget: strings.TrimSpace(annotations[v1alpha1.AnnotationForget]), Import: lifecycle.ImportID,
	}
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// place returns where the provider points, as this record's ledger compares it.
func (r *run) place() ledger.Place {
	if r.isModule() {
		return r.record.PlaceOf(r.call.settings())
	}
	return r.record.PlaceOf(r.connection.Place)
}

// loadRecord reads the object's record, or starts a blank one.
func (r *run) loadRecord(ctx context.Context) error {
	secret := r.Records.SecretKey(r.key)
	r.sawRecord = r.watch.Watch(secret)
	record, err := r.Records.Load(ctx, r.key)
	switch {
	case errors.Is(err, state.ErrTooNew):
		return problem.New(v1alpha1.ReasonStateTooNew, "%v", err).Advise("Run the newer release of the operator again.")
	case errors.Is(err, state.ErrDamaged):
		r.again = schedule.Retry(r.memo.failures + 1) // a restore may be under way, and chunks are not watched
		return problem.New(v1alpha1.ReasonStateLost, "%v", err).
			Advise("Restore %s and its chunks from a backup, or delete it and then adopt the resource with spec.lifecycle.importID.", secret)
	case err != nil:
		return fmt.Errorf("reading the state record: %w", err)
	case record == nil:
		lost := r.lineage() != "" && r.kind.Type.Mode != tfschema.Data
		r.record = state.NewRecord(r.key, r.object.Provider(), r.kind.Type, r.object.UID, r.requests(), lost)
		return nil
	}
	r.sawRecord(record.ResourceVersion())
	if record.Provider != r.object.Provider() && record.Occupied() && !r.isModule() && !record.BelongsTo(r.object.UID, r.lineage()) {
		return problem.New(v1alpha1.ReasonConflict, "An earlier object of this name left a state record that belongs to %s", record.Provider).
			Advise("Make the object anew with that provider, or under another name. To give up the old resource instead, " +
				"delete this object, and have an administrator forget its record with kubectl lota records.")
	}
	r.record = record
	record.NoteIfRestored(ledger.Restored{Requests: r.requests(), Now: now()})
	return r.readRecord()
}

// readRecord learns the secrets in the record, and makes sure that the provider can read it.
func (r *run) readRecord() error {
	record := r.record
	if r.isModule() {
		r.learnSecrets(record.State())
	}
	if r.resource == nil || r.isModule() {
		return nil
	}
	for _, instance := range record.Instances() {
		r.learnSecrets(instance)
	}
	return r.checkStateVersion()
}

func (r *run) ownsRecord() bool { return r.record.BelongsTo(r.object.UID, r.lineage()) }

// checkStateVersion refuses a downgrade that the provider could not follow, or that would drop a value.
func (r *run) checkStateVersion() error {
	current, instance := r.provider.Package.Version, r.record.State()
	written, err := install.ParseVersion(r.record.Version)
	if instance == nil || r.record.Mode == tfschema.Data {
		return nil
	}
	tooNew := instance.SchemaVersion > r.resource.Version
	if err == nil && written.GreaterThan(current) {
		document.Leaves(r.attributesOf(instance), nil, func(at document.Path, _ document.Value) {
			_, err := r.resource.Locate(at)
			tooNew = tooNew || err != nil
		})
	}
	if !tooNew {
		return nil
	}
	r.resource = nil // this schema does not know what is secret in that state
	return problem.New(v1alpha1.ReasonStateTooNew, "Version %s of the provider wrote this state, and %s cannot read all of it; it is left untouched", r.record.Version, current).
		Advise("Set spec.version of %s to %s or later.", r.object.Provider(), r.record.Version)
}

// claimRecord ties a stored record to this object, and carries out the requests that need no provider.
func (r *run) claimRecord(ctx context.Context) error {
	if r.server.GetDeletionTimestamp() != nil && !r.record.Occupied() {
		return r.providerNotReady("is being deleted, and takes no new objects")
	}
	if !r.record.Stored() {
		return nil
	}
	if !r.isModule() || r.record.Module.Digest == "" { // a module's changes with its call
		r.record.Provider = r.object.Provider()
	}
	r.record.Note(ledger.Claimed{UID: r.object.UID, Lineage: r.lineage(), Requests: r.requests(), ArgumentsDigest: r.argumentsDigest})
	r.record.Note(ledger.Requested{Requests: r.requests()})
	if err := r.save(ctx); err != nil {
		return err
	}
	return r.mark(ctx)
}

// noteState is Note for an event that brings a current instance from the present provider.
func (r *run) noteState(e ledger.Event) {
	r.record.Note(e)
	r.record.Source, r.record.Version = r.connection.Package.Source.String(), r.connection.Package.Version.String()
	r.learnSecrets(r.record.State())
}

// save writes the record if it has changed.
func (r *run) save(ctx context.Context) error {
	if err := r.Records.Save(ctx, r.record); err != nil {
		return fmt.Errorf("writing the state record: %w", err)
	}
	r.sawRecord(r.record.ResourceVersion())
	return nil
}

// saveAndMark is save for a record that may be new. If its object has gone meanwhile, so does the record.
func (r *run) saveAndMark(ctx context.Context) error {
	wasStored := r.record.Stored()
	if err := r.save(ctx); err != nil {
		return err
	}
	err := r.mark(ctx)
	if errors.Is(err, report.ErrGone) && !wasStored {
		return errors.Join(err, r.deleteRecord(ctx))
	}
	return err
}

// deleteRecord removes the record as it was loaded, or whatever is there if it could not be read.
func (r *run) deleteRecord(ctx context.Context) error {
	switch {
	case r.record == nil:
		return r.Records.Delete(ctx, r.key, "", true)
	case !r.record.Stored():
		return nil
	}
	err := r.Records.Delete(ctx, r.key, r.record.ResourceVersion(), len(r.record.Chunks) > 0 || r.Cluster.MayHaveChunks(ctx, r.key))
	if err == nil {
		r.record = nil
	}
	return err
}
