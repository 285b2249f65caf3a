package subject

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Env is one run of one object: what it reads from, and where it collects what it hears. Nothing in it can write to the cluster.
type Env struct {
	Object *object.Object
	Type   tfschema.TypeName

	NamespaceOf func(ctx context.Context, name string) (object.Namespace, error)
	// Line is nil if nothing has to wait for a provider.
	Line runner.Line

	Catalog *catalog.Catalog
	Records state.Reader
	// Resolver has not been used, so each use takes a copy.
	Resolver inputs.Resolver
	// Watch is told of each source before that is read.
	Watch schedule.Run
	Clock Clock
	// Timeout bounds each operation of a provider.
	Timeout time.Duration
	// Speculative says that no plan will be applied, so the inputs may hold unknown values.
	Speculative bool

	Redactor *redact.Redactor
	Warnings *runner.Warnings
	Log      *runner.Log
	// Memo, if set, is kept for the engine from one run of the object to the next.
	Memo *runner.Memo
}

// Clock gives all that differs from one run to the next.
type Clock interface {
	Now() time.Time
	// NewID returns a text that is unique, and that nobody can guess.
	NewID() string
}

// timeoutMargin lets a resource's own timeout fire first, with the provider's words.
const timeoutMargin = time.Minute

// WithDeadline bounds one operation, never below what a resource's own timeouts allow.
func (e Env) WithDeadline(ctx context.Context, timeouts ...document.Value) (context.Context, context.CancelFunc) {
	var own time.Duration
	document.Leaves(timeouts, nil, func(_ document.Path, leaf document.Value) {
		text, _ := document.Text(leaf)
		if d, err := time.ParseDuration(text); err == nil {
			own += d + timeoutMargin
		}
	})
	limit := max(e.Timeout, own)
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("it ran past the operation timeout of %s", limit))
}

// Failure is the problem of an operation that ran under ctx and failed.
func Failure(ctx context.Context, reason, doing string, err error) *problem.Problem {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return problem.New(reason, "%s failed, because %v: %v", doing, context.Cause(ctx), err).
			Advise("Raise the resource's timeouts, or the operator's --operation-timeout.")
	}
	if program := runner.MissingProgram(err.Error()); program != "" { // first, since a long error is cut
		return problem.New(reason, "%s failed, because the operator has no program %s: %v", doing, program, err).
			Advise("Ask whoever runs the operator to add the program to its image. This is retried meanwhile.")
	}
	return problem.New(reason, "%s failed: %v", doing, err).Advise(problem.AdviceRetry)
}

// Attributes returns those of an instance, secrets included, or nil.
func Attributes(schema *tfschema.Resource, instance *tfstate.Instance) document.Object {
	if instance == nil {
		return nil
	}
	attributes, _ := schema.Attributes(instance.Attributes) // a state is checked to be JSON when it is read
	return attributes
}

// Learn tells the redactor of the secrets in some attributes, and returns a record that knows where those echo any.
func (e Env) Learn(record state.Record, schema *tfschema.Resource, attributes document.Object) state.Record {
	mask := record.OriginMask(schema.Block)
	e.Redactor.Add(slices.Concat(record.SecretParts, mask.Secrets(nil, attributes))...)
	record.EchoPaths = inputs.PathTexts(e.Redactor.EchoPaths(mask, attributes), record.EchoPaths...)
	return record
}

// Foreseen returns attributes for the objects that refer to this one. It hides from them what only this run's redactor knows to be secret.
func (e Env) Foreseen(record state.Record, schema *tfschema.Resource, attributes document.Object, changes bool, secret ...document.Path) *inputs.Foreseen {
	mask := record.Mask(schema.Block)
	mask.Paths = slices.Concat(mask.Paths, secret, e.Redactor.EchoPaths(mask, attributes))
	return &inputs.Foreseen{Schema: schema, Attributes: attributes, Mask: mask, Changes: changes}
}

// Provider is a LotaProvider with the settings that one run uses.
type Provider struct {
	Binding state.Binding
	*catalog.Connection
	// Loaded is as the catalog has it. Its Connection is nil if the settings that were kept are used.
	Loaded *catalog.Provider
}

// Connect returns a provider with its settings. A deletion falls back on the last ones
// that worked: a namespace that is being deleted loses its Secrets and its objects in any order.
func (e Env) Connect(ctx context.Context, b state.Binding, p *catalog.Provider, record state.Record) (Provider, error) {
	connection, err := e.connectionTo(ctx, p, record)
	// The namespace itself stays to the last, so a label that it lacks has been taken away on purpose.
	if why := problem.In(err); connection == nil && e.Object.Terminating() && (err == nil || why != nil && why.Reason != v1alpha1.ReasonProviderNotAllowed) {
		if kept, unread := e.keptConnectionTo(ctx, p); kept != nil || unread != nil {
			connection, err = kept, unread
		}
	}
	switch {
	case p.Spec.Suspend:
		return Provider{}, catalog.SuspendedBy(b.Provider)
	case err != nil:
		return Provider{}, err
	case connection == nil:
		return Provider{}, catalog.NotReady(b, "is not Ready ("+p.Trouble+")")
	case p.DeletionTimestamp != nil && !record.Occupied() && !e.Object.Terminating():
		return Provider{}, catalog.NotReady(b, "is being deleted, and takes no new objects")
	}
	e.Redactor.Add(connection.Secrets...)
	return Provider{b, connection, p}, connection.WantTokens(ctx, e.Redactor)
}

// connectionTo returns the settings that a provider has for the object's namespace, or nil.
func (e Env) connectionTo(ctx context.Context, p *catalog.Provider, record state.Record) (*catalog.Connection, error) {
	if p.Accounts == nil {
		return p.Connection, nil
	}
	namespace, err := e.Namespace(ctx)
	if err != nil {
		return nil, err
	}
	// Also through a module, since the settings are those of the object's namespace.
	if refusal := e.Catalog.Admit(object.ProviderKey(p.Namespace, p.Name), object.AudienceOfProvider(p.LotaProvider), namespace.Name); refusal != nil {
		return nil, refusal
	}
	return e.Catalog.ConnectFor(ctx, p.Accounts, namespace, e.Resolver, record.Occupied())
}

// keptConnectionTo returns the settings that have last worked, or nil. They must be of the account that the namespace has now.
func (e Env) keptConnectionTo(ctx context.Context, p *catalog.Provider) (*catalog.Connection, error) {
	served := p.LotaProvider
	if p.Accounts != nil {
		served = p.Accounts.Provider
	} else if !inputs.IsTemplated(&p.Spec) {
		return e.Catalog.ConnectAsKept(ctx, e.Records, p, "")
	}
	namespace, err := e.Namespace(ctx)
	if err != nil {
		return nil, err
	}
	kept, err := e.Catalog.ConnectAsKept(ctx, e.Records, p, namespace.Name)
	if kept == nil || !kept.IsFor(served, namespace) {
		return nil, err
	}
	return kept, nil
}

// ConnectionOf returns the settings that a provider has for the objects of any namespace, or nil.
func (e Env) ConnectionOf(ctx context.Context, provider object.Key, namespace string) *catalog.Connection {
	p := e.Catalog.Get(provider)
	if known := p.ConnectionOf(namespace); known != nil || p == nil || p.Accounts == nil {
		return known
	}
	// No object of it has had a run since the operator started.
	other, err := e.NamespaceOf(ctx, namespace)
	if err != nil {
		return nil
	}
	connection, _ := e.Catalog.ConnectFor(ctx, p.Accounts, other, e.Resolver, true) // its own objects tell why not
	return connection
}

// Namespace returns the object's.
func (e Env) Namespace(ctx context.Context) (object.Namespace, error) {
	e.Watch.Watch(object.NamespaceKey(e.Object.Namespace))
	return e.NamespaceOf(ctx, e.Object.Namespace)
}

// AreCurrent reports whether the catalog still has some providers as they were connected.
func (e Env) AreCurrent(providers ...Provider) bool {
	return !slices.ContainsFunc(providers, func(p Provider) bool {
		now := e.Catalog.Get(p.Binding.Provider)
		return now == nil || now.Connection != p.Loaded.Connection || now.Accounts != p.Loaded.Accounts || now.Spec.Suspend
	})
}

// Type is a resource type, and the way to ask its provider about single resources.
type Type struct {
	Env      Env
	Provider Provider
	Schema   *tfschema.Resource
}

// Request returns a request about an instance, with no configuration.
func (t Type) Request(goal runner.Goal, instance *tfstate.Instance) runner.Request {
	return runner.Request{
		Provider: t.Provider.Provider, Resource: t.Schema, Goal: goal, State: instance,
		Preview: t.Env.Speculative, Warnings: t.Env.Warnings, Secrets: t.Env.Redactor,
	}
}

// Find returns the resource at a place. It returns nil only if the provider says that nothing is there.
func (t Type) Find(ctx context.Context, at runner.Locator) (*tfstate.Instance, error) {
	ctx, cancel := t.Env.WithDeadline(ctx)
	defer cancel()
	request := t.Request(runner.Refresh, nil)
	request.Warnings = new(runner.Warnings) // what a provider warns of when it finds nothing is no news here
	return t.Provider.Loaded.Engine.Find(ctx, request, at)
}

// IsThere reports whether the provider still finds an instance. An error counts as no.
func (t Type) IsThere(ctx context.Context, instance *tfstate.Instance) bool {
	ctx, cancel := t.Env.WithDeadline(ctx)
	defer cancel()
	check, err := t.Provider.Loaded.Engine.Plan(ctx, t.Request(runner.Refresh, instance))
	if err != nil {
		return false
	}
	defer check.Discard()
	return check.Refreshed != nil
}

// ClaimTag returns the tag of the records that hold the resource of this type with this name.
func (t Type) ClaimTag(name string) string {
	return state.ClaimTag(t.Provider.Binding.Provider, t.Schema.Kind(), name)
}

// Destination returns where a create will put its resource, if the LotaProvider's expectIDs or else the type's identity tell that.
func (t *Type) Destination(arguments document.Value, identity []byte) (Destination, bool) {
	if id := inputs.ExpectedID(t.Provider.Loaded.Spec.ExpectIDs[t.Schema.Name], arguments); id != "" {
		return Destination{Locator: runner.Locator{ID: id}, Type: t}, true
	}
	return Destination{Locator: runner.Locator{Identity: identity}, Type: t}, identity != nil
}

// PlanFailed is Failure for an operation that changes nothing.
func PlanFailed(ctx context.Context, doing string, err error) *problem.Problem {
	return Failure(ctx, v1alpha1.ReasonPlanFailed, doing, err)
}
