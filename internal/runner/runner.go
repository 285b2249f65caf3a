// Package runner is the contract between the controllers and an engine, which
// drives a Terraform provider. Engines know nothing of Kubernetes or of policy.
package runner

import (
	"context"
	"encoding/json"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Engine drives providers. It is safe for concurrent use. Its errors carry the
// provider's own words, unredacted.
type Engine interface {
	// Validate has the provider check its settings, without configuring it.
	Validate(ctx context.Context, provider *Provider) (warnings Diagnostics, err error)
	// Retire says that a provider will get no more requests, so that its process can end.
	Retire(provider *Provider)
	// Plan refreshes the resource and works out what would reach the goal. It changes nothing.
	Plan(ctx context.Context, request Request) (*Plan, error)
	// Import returns the state of an existing resource, and an error if there is none.
	// It uses only the request's Provider and Resource.
	Import(ctx context.Context, request Request, id string) (*tfstate.Instance, error)
	// Find is Import for a resource that may not exist. It returns nil only if the provider says that nothing is there.
	Find(ctx context.Context, request Request, at Locator) (*tfstate.Instance, error)
	// Read reads a data source.
	Read(ctx context.Context, request Request) (*tfstate.Instance, error)
}

// Locator says where a resource is: by its import id, or else by its identity. Its JSON is a released format.
type Locator struct {
	ID       string          `json:"id,omitempty"`
	Identity json.RawMessage `json:"identity,omitempty"`
}

// Unanswered is the error of a call to which the provider gave no reply, as when it died.
type Unanswered struct{ Err error }

func (u Unanswered) Error() string { return u.Err.Error() }
func (u Unanswered) Unwrap() error { return u.Err }

// Unimportable is the error of a provider that cannot import by this id at all, whatever exists.
type Unimportable struct{ Err error }

func (u Unimportable) Error() string { return u.Err.Error() }
func (u Unimportable) Unwrap() error { return u.Err }

// Need is what an object wants of a provider next.
type Need int

// The needs, from the least to the most.
const (
	ToPlan Need = iota
	ToChange
	// ToChangeBesideFiles is for a change that goes to a process of the object's own, in its directory.
	ToChangeBesideFiles
)

// Needs has what a plan's changes need, by the name of each provider configuration that makes some.
type Needs map[string]Need

// Line is where objects wait for the processes of providers, outside their turns.
type Line interface {
	// Obstacle returns what the next use of a provider would have to wait for. Asking again and again keeps a place in line.
	Obstacle(provider *Provider, need Need) Obstacle
	// Expect keeps a place in line for a change that comes after a plan which takes so long. With 0 it comes now.
	Expect(provider *Provider, need Need, planTakes time.Duration)
}

// Obstacle is what a call to a provider would have to wait for. It is zero if there is none.
type Obstacle struct {
	What string
	// Again is when to ask again.
	Again time.Duration
}

// MostAnswerBytes bounds what a provider may say of one resource in one reply.
const MostAnswerBytes = document.Budget

// Provider is an installed provider with its resolved settings. It is immutable.
type Provider struct {
	// Name stays the same when the version or the settings change.
	Name string
	// Account tells apart the settings that one provider has for several namespaces.
	Account string
	// Tenant is equal for providers that may share a process, and so its directory and its crashes.
	Tenant   string
	Package  *install.Package
	Settings cty.Value
	// Env is added to the allow-listed environment.
	Env map[string]string
	// AllowedPaths may be read and written inside the sandbox.
	AllowedPaths []string
	// TokenFolders may be read there.
	TokenFolders []string
	// PodIdentity gives it the identity of every cloud, or of none. Nil gives a cloud's own provider that of its cloud.
	PodIdentity *bool
	// Secrets are the secret texts among Settings and Env.
	Secrets []string
	Process Process
	// Unconfigured starts it with no settings, so that it can reach nothing. It can then check arguments, and may be able to plan.
	Unconfigured bool
	// Configured, if set, is told at each operation what the provider warned of when it was configured.
	Configured func(warnings Diagnostics)
}

// Process says how a provider is run. The zero value is the default.
type Process struct {
	// Private gives each operation a process of its own.
	Private bool
	// MaxAge is the age from which a process takes no more calls. Default: DefaultMaxAge.
	MaxAge time.Duration
	// LogLevel is one of LogLevels, or "" for no log.
	LogLevel string
}

// DefaultMaxAge is below the life of the credentials that providers make for themselves, such as vault's 20 minutes.
const DefaultMaxAge = 10 * time.Minute

// LogLevels are those of a provider's log, from the fewest entries to the most.
var LogLevels = []string{"error", "warn", "info", "debug", "trace"}

// Goal is what a plan is for.
type Goal int

// The goals.
const (
	// Converge makes the resource match Config.
	Converge Goal = iota
	// Recreate is Converge, with a replacement even if nothing forces one.
	Recreate
	// Destroy needs no Config.
	Destroy
	// Refresh needs no Config, and always plans NoOp.
	Refresh
)

// Request is one resource, as it is and as it should be.
type Request struct {
	Provider *Provider
	Resource *tfschema.Resource
	Goal     Goal
	// Config is from Resource.Decode.
	Config cty.Value
	// IgnoreChanges are Location.Wire paths, none of which enters a set.
	IgnoreChanges []cty.Path
	// State is nil for a resource that does not exist yet.
	State *tfstate.Instance
	// Routine says that State matched this very Config when it was last checked, so no change is expected.
	Routine bool

	// Preview says that the plan will not be applied. Config may then hold unknown values.
	Preview bool
	// Warnings, if set, collects the provider's warnings. It is filled also when the operation fails.
	Warnings *Warnings
	// Secrets, if set, are hidden in the provider's log, and in what other requests hear of a crash.
	Secrets *redact.Redactor
}

// Action is what a plan would do.
type Action string

// The actions.
const (
	NoOp    Action = "NoOp"
	Create  Action = "Create"
	Update  Action = "Update"
	Replace Action = "Replace"
	Delete  Action = "Delete"
)

// Creates reports whether the action makes a new resource.
func (a Action) Creates() bool { return a == Create || a == Replace }

// Destroys reports whether the action ends a resource.
func (a Action) Destroys() bool { return a == Delete || a == Replace }

// Plan is what an engine would do, and the means to do exactly that.
type Plan struct {
	Action Action
	// Refreshed is the upgraded state as the provider sees it now: nil if the resource is gone.
	Refreshed *tfstate.Instance
	// After is the planned value of an Update or Replace, unknowns included, and
	// the configuration of a Create, unless that is a preview. It is fit only for Resource.Encode.
	After cty.Value
	// ReplacePaths are what forces a Replace. A tainted resource and Recreate have none.
	ReplacePaths []cty.Path
	// Identity is the one that a Create or Replace will give the resource, if its arguments tell that.
	Identity json.RawMessage

	Saved
}

// Saved is what an engine keeps between planning and applying.
type Saved interface {
	// Apply carries out a plan that is not NoOp, once. Its result counts with an error too,
	// and there is an error unless the outcome is Done.
	Apply(ctx context.Context) (Result, error)
	// Discard frees the plan. It must be called, applied or not.
	Discard()
}

// Result is what an apply did, as the provider's own answers tell it.
type Result struct {
	Outcome Outcome
	// State is the one to store: tainted after a half-done create, nil after a delete, and
	// the plan's Refreshed when nothing better is known.
	State *tfstate.Instance
	// Destroyed says that the resource from before is gone, and Created that State is a new one.
	Destroyed, Created bool
}

// Outcome says how far an apply got.
type Outcome string

// The outcomes.
const (
	// Done is an apply that did all of its plan.
	Done Outcome = "done"
	// Refused is one that never reached the provider, or for which the provider reports no change.
	Refused Outcome = "refused"
	// Partial is one that did some of its plan. The state tells what.
	Partial Outcome = "partial"
	// Unknown is one in which the provider died, was interrupted, or gave an answer that tells nothing.
	// Unless Created is set, a resource may exist that no state records.
	Unknown Outcome = "unknown"
)
