package object

import (
	"cmp"
	"context"
	"errors"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/rules"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

func (r *run) rules() rules.Set {
	if r.isModule() {
		return r.module.Rules
	}
	return r.provider.Rules
}

// checkRules returns a problem if a rule denies the object's arguments, with this import id. For a module, types are those of what is imported.
func (r *run) checkRules(ctx context.Context, importID string, types ...string) error {
	if len(r.rules()) == 0 {
		return nil
	}
	return r.askRules(r.ruleRequest(ctx, importID, types), "this")
}

// checkRead is checkRules before something is read from the outside. A preview must not do that while a rule needs an unknown value.
func (r *run) checkRead(ctx context.Context, importID string, types ...string) error {
	if err := r.checkRules(ctx, importID, types...); err != nil || !r.previews {
		return err
	}
	request := r.ruleRequest(ctx, importID, types)
	if request.MustDecide = true; r.askRules(request, "") != nil {
		return problem.New(v1alpha1.PreviewUnplanned, "A rule of %s needs a value that is not known yet", r.object.Provider())
	}
	return nil
}

func (r *run) ruleRequest(ctx context.Context, importID string, types []string) rules.Request {
	if r.inputs == nil && r.resource != nil {
		_ = r.resolve(ctx) // a deletion needs no inputs, and rules then see no arguments
	}
	request := rules.Request{Types: types, ImportID: importID}
	if r.call != nil {
		request.Arguments = r.call.Inputs
	} else if r.inputs != nil {
		request.Arguments = r.resource.Encode(r.inputs.Config)
	}
	return request
}

// checkUpdate is checkRules for what an update would really send, which has the resource's own values where changes are ignored.
func (r *run) checkUpdate(found *tfstate.Instance) error {
	if len(r.rules()) == 0 || len(r.inputs.IgnoreChanges) == 0 {
		return nil
	}
	arguments := r.inputs.WithIgnored(r.resource, r.attributesOf(found))
	return r.askRules(rules.Request{Arguments: arguments}, "this update, with the values that ignoreChanges keeps")
}

func (r *run) askRules(request rules.Request, what string) error {
	request.Types = append(request.Types, r.kind.Type.Name)
	request.Name, request.Namespace, request.Labels = r.key.Name, r.key.Namespace, r.object.Labels
	denial := r.rules().Check(request)
	if denial == "" {
		return nil
	}
	return problem.New(v1alpha1.ReasonDenied, "%s denies %s: %s", r.object.Provider(), what, denial).
		Advise("Change the spec or its sources, or ask the rule's owner. Nothing is changed meanwhile.")
}

// checkSpec is checkRules for all that the spec asks for.
func (r *run) checkSpec(ctx context.Context) error {
	if len(r.rules()) == 0 || !r.object.Imports() {
		return r.checkRules(ctx, "")
	}
	id, err := r.objectResolver().ImportID(ctx, r.object)
	if _, sourceIsGone := errors.AsType[*problem.Problem](err); err != nil && !sourceIsGone { // then nothing can be imported either
		return err
	}
	return r.checkRules(ctx, id)
}

// checkModuleImport is checkRules for the import of one address.
func (r *run) checkModuleImport(ctx context.Context, address, id string) error {
	return r.checkRead(ctx, id, tfstate.TypeAt(address))
}

// checkNewProvider guards an object that has been given another LotaProvider or LotaModule. Under other settings
// its ids may name someone else's resources, so keeping them counts as importing them.
func (r *run) checkNewProvider(ctx context.Context) error {
	if r.record.Provider == r.object.Provider() || r.kind.Type.Mode == tfschema.Data || r.record.WasSeenAt(r.place()) {
		return nil
	}
	for _, holding := range r.record.Holdings() {
		// An id that is empty would pass for no import.
		err := r.checkRead(ctx, cmp.Or(holding.Instance.ID(), "(no id)"), holding.Instance.Of.Name)
		if err == nil && !r.isModule() && !r.object.Terminating() {
			var other holder
			if other, err = r.closestHolder(ctx, question{instance: holding.Instance, imported: true}); other.likeness != ledger.Different {
				err = heldByAnother("The resource", other.key)
			}
		}
		if p, ok := errors.AsType[*problem.Problem](err); ok {
			p.Cause = "Going over to other settings counts as an import. " + p.Cause
			return p.Advise("Name %s again.", r.record.Provider)
		} else if err != nil {
			return err
		}
	}
	return nil
}
