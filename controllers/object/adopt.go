package object

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
)

var imported = deed{reason: "Imported", message: "The resource was imported."}

// findResource does what has to come before a plan: a look for what a cut-off create has made, and an import.
func (r *run) findResource(ctx context.Context) error {
	if r.kind.Type.Mode != tfschema.Managed {
		return nil
	}
	step := r.record.Next(r.requests(), r.place(), now())
	if step.Look != nil {
		if err := r.lookBack(ctx, step); err != nil {
			return err
		}
		step = r.record.Next(r.requests(), r.place(), now())
	}
	if !step.Import && !step.ImportIfChanged {
		return nil
	}
	id, err := r.objectResolver().ImportID(ctx, r.object)
	_, sourceIsGone := errors.AsType[*problem.Problem](err)
	switch {
	case !step.Import && (sourceIsGone || err == nil && r.wasImportedBy(id)):
		return nil
	case err != nil:
		return err
	default:
		return r.importResource(ctx, id, "Importing")
	}
}

func (r *run) wasImportedBy(id string) bool {
	return r.claimTag(r.record.Provider, id) == r.record.Facts().ImportClaim
}

// planOrAdopt plans the spec, and imports where that plan would be a create that is not allowed.
func (r *run) planOrAdopt(ctx context.Context) (*planned, error) {
	for imported := false; ; imported = true {
		p, err := r.planSpec(ctx)
		if err != nil {
			return nil, err
		}
		if ledger.MayCreate(p.Action, r.object.Imports()) {
			r.noteIdleImport()
			return p, nil
		}
		if p.Discard(); imported {
			return nil, problem.New(v1alpha1.ReasonPlanFailed, "The provider imports the resource, and then does not find it").Advise("%s", r.adviceOnImport())
		}
		if err := r.importNamed(ctx, "The resource is not found any more, and importing it"); err != nil {
			return nil, err
		}
	}
}

// importNamed imports the resource that the object's import id names.
func (r *run) importNamed(ctx context.Context, doing string) error {
	id, err := r.objectResolver().ImportID(ctx, r.object)
	if err != nil {
		return err
	}
	return r.importResource(ctx, id, doing)
}

// noteIdleImport keeps an importID that names another resource from seeming to have been followed.
func (r *run) noteIdleImport() {
	id := strings.TrimRight(r.object.Spec.Lifecycle.ImportID, "\r\n")
	if id != "" && id != r.record.State().ID() && !r.wasImportedBy(id) {
		r.notes = append(r.notes, "importID is not used, since this object has a resource; another resource needs another object.")
	}
}

func (r *run) importResource(ctx context.Context, id, doing string) error {
	if err := r.checkRead(ctx, id); err != nil {
		return err
	}
	importing, cancel := r.withDeadline(ctx)
	defer cancel()
	instance, err := r.provider.Engine.Import(importing, r.request(runner.Converge, nil), id)
	if err != nil {
		failed := failure(importing, v1alpha1.ReasonPlanFailed, doing, err)
		if importing.Err() == nil {
			failed.Advice = r.adviceOnFailedImport(importing, id)
		}
		return r.afterFailedApply(failed)
	}
	// Two objects that import one resource at once must not both find it free.
	name := cmp.Or(state.NameOf(instance), id)
	defer r.claims.lock(name)()
	switch other, err := r.closestHolder(ctx, question{instance: instance, imported: true, importID: id}); {
	case err != nil:
		return err
	case other.likeness != ledger.Different:
		return heldByAnother("That resource", other.key)
	}
	r.noteState(ledger.Imported{
		Instance: instance, Place: r.place(), Claim: r.claimTag(r.record.Provider, id), Requests: r.requests(), ToDestroy: r.object.Terminating(), Now: now(),
	})
	if r.redactor.Echoes(id) { // later runs do not read the id, so the record has to know where it went
		r.record.SecretPaths = inputs.PathTexts(nil, slices.Concat(r.record.SecretPaths, r.record.EchoPaths)...)
	}
	r.claims.add(r.key, r.claimTag(r.record.Provider, name))
	if err := r.saveAndMark(ctx); err != nil {
		return err
	}
	r.done = append(r.done, imported)
	return nil
}

func heldByAnother(what string, other object.Key) error {
	return problem.New(v1alpha1.ReasonConflict, "%s is held by the state record of %s", what, other).
		Advise("Import another one, or ask the owner of that object to let go of it: with spec.lifecycle.onDelete: Orphan, deleting it leaves the resource.")
}

// adviceOnFailedImport blames the id only if the provider refuses that, or finds nothing by it.
func (r *run) adviceOnFailedImport(ctx context.Context, id string) string {
	_, err := r.find(ctx, runner.Locator{ID: id})
	if _, refused := errors.AsType[runner.Unimportable](err); refused || err == nil {
		return r.adviceOnImport()
	}
	return "The provider failed to reach or to read the resource, and its own words say why. " + report.AdviceRetry
}

func (r *run) adviceOnImport() string {
	const check = "Check the id, whose form is in the provider's docs."
	if r.object.Terminating() {
		return check
	}
	return check + " To let LOTA create the resource instead, remove importID or importIDFrom from spec.lifecycle."
}
