package runner

import (
	"context"
	"encoding/json"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// ModuleEngine drives whole modules. It is safe for concurrent use, and its errors are unredacted.
type ModuleEngine interface {
	// PlanModule refreshes a module's resources, and works out what would reach the goal. It changes nothing.
	PlanModule(ctx context.Context, request ModuleRequest) (*ModulePlan, error)
}

// ModuleRequest is one call of a module, as it is and as it should be.
type ModuleRequest struct {
	// Name is the same in each request for one object, and fit for a file's name.
	Name string
	// Tree is nil to destroy from the state alone.
	Tree      *install.Tree
	CLI       install.CLI
	Providers []ModuleProvider
	// Goal is Converge or Destroy.
	Goal Goal
	// Inputs are the variables that are set, and SecretInputs the paths in them that are secret, as for document.AnyCovers.
	Inputs       document.Object
	SecretInputs []document.Path
	// State, Files and Data are as the last apply left them. Data is that of its Outputs.
	State tfstate.Instances
	Data  []string
	Files map[string]tfstate.WrittenFile
	// Unmarked has a digest of each secret that State holds without a mark. Nothing else tells of one that has been rotated since.
	Unmarked []string
	// Replace is the address of a resource to replace, if any.
	Replace string
	// Imports has import ids by address. What they find is in the plan's Refreshed.
	Imports map[string]string
	// Locates picks the types whose creates are to come with their Details. Those of a type with an identity always do.
	Locates func(resourceType string) bool
	// Routine says that the plan is a check: State is only observed, or last matched these very files and inputs.
	Routine bool
	// Memo, if set, is the object's. The engine reads and rewrites it.
	Memo *Memo

	Warnings *Warnings
	// Log, if set, gets what an apply prints.
	Log *Log
	// Secrets is told of each secret in a state or a plan. Required.
	Secrets *redact.Redactor
}

// ModuleProvider is one provider configuration of a module.
type ModuleProvider struct {
	*Provider
	// Name is as the module calls it, such as aws or aws.replica, and Source is the address under which it asks for that.
	Name, Source string
	// Types are those that the module's files use.
	Types []tfschema.TypeName
}

// BadInput is the error of a plan whose variables the module refuses.
type BadInput struct{ Diagnostics }

// The limits on one object of a module.
const (
	MostInstances    = 5000
	MostAddressBytes = 1024
	// MostCLIBytes is the memory of a CLI that plans.
	MostCLIBytes = 1 << 30
)

// PastLimit is the error of a plan that goes past a limit, which it names.
type PastLimit string

func (p PastLimit) Error() string { return string(p) }

// Memo is what an engine keeps of one object's last plan, to spare the next one a run of the CLI. Losing it costs only that run.
type Memo struct {
	// Request is a digest of what was planned, with Providers.
	Request   [32]byte
	Providers []*Provider
	// Transcript is set if the plan was clean, and Refusal if it went past a limit.
	Transcript []byte
	Refusal    PastLimit
}

// Forget is the action of a removed block, which takes a resource out of the state and leaves it.
const Forget Action = "Forget"

// ModulePlan is what would be done to a module's resources, and the means to do exactly that.
type ModulePlan struct {
	// Steps are in the order of their addresses. None is NoOp.
	Steps []Step
	// Refreshed are the resources as the providers see them now, where moved blocks have put them.
	Refreshed tfstate.Instances
	// Unmarked is as in a request, for Refreshed.
	Unmarked []string
	// Moved has the new address of each resource that has moved, by its old one.
	Moved map[string]string
	// Needs are those of the steps.
	Needs Needs
	// Outputs count only if there is no step.
	Outputs Outputs
	// Foreseen are the outputs as they would be after an apply, and ForeseenSecret names those that may be secret. Details sets them.
	Foreseen       document.Object
	ForeseenSecret []string

	SavedModule
}

// Step is what a plan does to one resource.
type Step struct {
	Address tfstate.Address
	Action  Action
	// LeavesOld says that a Replace lets go of the old resource, and does not destroy it.
	LeavesOld bool
	// Unfamiliar is the CLI's list of actions, if LOTA does not know that. The step then counts as a Replace.
	Unfamiliar string
	// All that follows is set by Details. The mask says which of the values are secret.
	Changes []Change
	Mask    redact.Mask
	// Type is the resource's, and Provider the name of its provider configuration, if that can be told.
	Type, Provider string
	// After and Identity are as in a Plan.
	After    document.Object
	Identity json.RawMessage
}

// Outputs are a module's outputs. Those that are null are absent.
type Outputs struct {
	Values map[string]tfstate.Output
	// Secret names those of which any part is secret, and Unknown those that only an apply can tell.
	Secret, Unknown []string
	// Data has a digest of each part of what the data sources have given, sorted.
	Data []string
}

// SavedModule is what an engine keeps between planning a module and applying it.
type SavedModule interface {
	// Details fills in what each of the plan's steps changes. It costs a run of the CLI.
	Details(ctx context.Context) error
	// MarkUnsteady does Details, and sets Unsteady in the changes. It may cost a second, and another plan.
	MarkUnsteady(ctx context.Context) error
	// Apply carries out the plan, once. Its result counts with an error too.
	Apply(ctx context.Context, watcher ApplyWatcher) (ModuleResult, error)
	// Discard frees the plan. It must be called, applied or not.
	Discard()
}

// ApplyWatcher follows the apply of a module. All of its functions are required.
type ApplyWatcher struct {
	// Save is called, one call at a time, so that no call reaches a provider before it has been told of the creates in flight
	// and of all earlier results. It is also called soon after a result. If it fails, no further change begins.
	Save func(Progress) error
	// MayUpdate and MayDestroy are called before each such change that goes to a provider. If they fail, it does not begin.
	MayUpdate, MayDestroy func() error
}

// Progress is how far an apply has got.
type Progress struct {
	// State has every resource that is known to exist.
	State tfstate.Instances
	// InFlight are the addresses of the creates that may have reached a provider, and have no known result.
	InFlight []string
	// Unmarked is as in a request.
	Unmarked []string
}

// ModuleResult is what an apply of a module did.
type ModuleResult struct {
	Progress
	// Outputs count only if there is no error.
	Outputs Outputs
	Files   map[string]tfstate.WrittenFile
}
