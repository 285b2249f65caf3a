// Package subject is the contract between the pipeline and what an object stands for: a resource, a data source
// or a module. A subject knows how to plan, apply and import. It knows no policy, and it writes no record.
package subject

import (
	"context"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/rules"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Definition is an object's kind, as its LotaProvider or LotaModule serves it now.
type Definition struct {
	Env
	Driver
	Terms catalog.Terms
	Rules rules.Set
	// Schema is that of the object's arguments. It is nil with a Refusal, and may be so with NotReady.
	Schema *tfschema.Resource
	// Refusal says why the object may not use its LotaProvider or LotaModule, and NotReady why it can only be deleted for now.
	Refusal, NotReady error
	// Revision is the one of its LotaModule that it is planned with, if any, and Ticket what lets it move to that.
	Revision state.Pin
	Ticket   *catalog.Ticket
	// Assumed is the revision that its record was taken to be on.
	Assumed string
	// Behind says that the LotaModule rolls out another revision than Revision, or has done so.
	Behind bool
	// AfterFailedCheck says that it moves on from a revision which has made a check block fail, and that nobody has accepted that.
	AfterFailedCheck bool
	// ReadOnly says that it never has a resource of its own, so a lost record costs nothing.
	ReadOnly bool
	Words    Words
}

// Words are the parts of messages that differ between kinds.
type Words struct {
	// Ready is the message of that condition.
	Ready string
	// Adopt is the command that names an existing resource, and ImportAdvice what to do if none is found by that.
	Adopt, ImportAdvice string
}

// Driver makes the subject of an object.
type Driver interface {
	// Accepts returns a problem if the object cannot work with a stored record.
	Accepts(record state.Record) error
	// Bind returns the subject for a goal. A Destroy needs no inputs, and goes by what was last applied.
	Bind(ctx context.Context, goal ledger.Goal, in *inputs.Inputs, record state.Record) (Subject, error)
	// Describe adds to a status what only this kind has. Record is nil if it must not be shown.
	// Planned says that the redactor knows the secrets of all its resources.
	Describe(status v1alpha1.ObjectStatus, record *state.Record, planned bool) v1alpha1.ObjectStatus
}

// Subject is an object's resources, with the arguments and the providers of one run. Its errors are problems.
type Subject interface {
	Call() Call
	// Plan reads the resources in a record, and works out what would reach a goal. It changes nothing.
	Plan(ctx context.Context, ask Ask, record state.Record) (Plan, error)
	// Import reads existing resources, which are named by an import id for each address.
	Import(ctx context.Context, ids map[string]string, record state.Record) (tfstate.Instances, Amend, error)
	// TypeOf returns the type of one of its instances, or nil if that is built into Terraform.
	TypeOf(instance *tfstate.Instance) *Type
	// IsCurrent reports whether the catalog still has the settings and the version that it was bound with.
	IsCurrent() bool
}

// Call is what a subject is run with.
type Call struct {
	// Of is the LotaProvider or the LotaModule that it goes by, and Revision the version of that.
	Of       object.Key
	Revision string
	// Origin says for people where that version comes from.
	Origin string
	// Arguments are as rules see them. Digest is of those that may be stored, under the record's key.
	Arguments document.Object
	Digest    string
	// Digested is what Digest is of, for a subject whose changes can be unsteady. A record that is not stored yet has a new key each time.
	Digested document.List
	// Imports has, by address, each import id as the spec spells it.
	Imports map[string]string
	// FitsNamespace is set if the arguments depend on the object's namespace. It reports whether they would be the same with that as it is now.
	FitsNamespace func(now object.Namespace) bool

	// Unreachable, if set, says why the providers cannot be used. All that follows is then not set.
	Unreachable error
	Providers   []Provider
	Settings    ledger.Settings
	// Source and Version are of the one provider that writes all of the state, if there is such a one.
	Source, Version string
}

// Ask is what a plan is to do.
type Ask struct {
	Goal ledger.Goal
	// Replace is the value of the replace annotation, if that has yet to be acted on.
	Replace string
	// Undecided is set while a rule has yet to allow the arguments. A plan that would read more than its own resources returns it.
	Undecided error
}

// Amend returns a record with what a subject keeps there for itself.
type Amend func(state.Record) state.Record

// To is the call of an Amend that may be nil.
func (a Amend) To(record state.Record) state.Record {
	if a == nil {
		return record
	}
	return a(record)
}

// Plan is what a subject would do, and the means to do exactly that.
type Plan struct {
	ledger.Plan
	Saved
	// Seen is what planning has learnt.
	Seen Amend
	// Settled says that there is nothing to apply. Outputs and Matched then go into the record, as they do for a plan that observes.
	Settled bool
	Outputs *tfstate.Instance
	Matched Amend

	// Destinations has, by address, the places where a create is known to put its resource.
	Destinations map[ledger.Address][]Destination
	// Sent is what an update would really send, if that differs from the call's arguments.
	Sent document.Object
	// Needs are those of its changes.
	Needs runner.Needs
	// Remark is a failure that has led to this plan.
	Remark string
}

// Destination is where a create will put its resource.
type Destination struct {
	runner.Locator
	Type *Type
	// OwnChoice says that the object itself has named it, and Recoverable that what is found there can be taken as the create's result.
	OwnChoice, Recoverable bool
}

// Saved is what a subject keeps between planning and applying.
type Saved interface {
	// Details returns what each change does. It may cost a run of the CLI, unless the plan has an update or a replacement.
	Details(ctx context.Context) (map[ledger.Address]Detail, error)
	// MarkUnsteady has Details say which values would be others in the next plan. It may cost a second plan.
	MarkUnsteady(ctx context.Context) error
	// Foresee returns the object's attributes as they would be afterwards, or nil if it would have none.
	Foresee(ctx context.Context) (*inputs.Foreseen, error)
	// Apply carries out the plan, once. Its outcome counts with an error too, if the journal has been saved to.
	Apply(ctx context.Context, journal Journal) (Outcome, error)
	// Discard frees the plan. It must be called, applied or not.
	Discard()
}

// Detail is what a change does to one resource. Its values may be secret, and Mask says which.
type Detail struct {
	Changes []runner.Change
	Mask    redact.Mask
	// After is all of the resource as it would be, unknowns included.
	After document.Object
	// Arguments are the object's own arguments among the changes.
	Arguments []string
}

// Journal is how an apply tells what it does, and learns whether it may go on.
type Journal interface {
	// Save must be called before the first change, and before each create with its address in flight. If it fails, no further change may begin.
	Save(Progress) error
	// MayUpdate must be asked before each update that does not follow the first Save at once.
	MayUpdate() error
	// MayDestroy must be asked before each destroy that does not follow the first Save at once.
	MayDestroy() error
}

// Progress is how far an apply has got.
type Progress struct {
	ledger.Progress
	Amend Amend
}

// Outcome is what an apply did. Its Outputs count only if it has done all of its plan.
type Outcome struct {
	Progress
	Outputs *tfstate.Instance
}
