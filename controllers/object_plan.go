package controllers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// timeoutMargin lets a resource's own timeout fire first, with the provider's words.
const timeoutMargin = time.Minute

func (r *objectRun) request(goal runner.Goal) runner.Request {
	r.heard.asked = true
	request := runner.Request{
		Provider: r.access.Provider, Resource: r.resource, Goal: goal, State: r.record.State,
		Warnings: &r.heard.pending, Secrets: &r.redactor,
	}
	if r.inputs != nil {
		request.Config, request.Routine = r.inputs.Config, r.isRoutine(goal)
		for _, location := range r.inputs.IgnoreChanges {
			request.IgnoreChanges = append(request.IgnoreChanges, location.Wire)
		}
	}
	return request
}

// isRoutine reports whether nothing has changed on LOTA's side since the resource was last found as it should be.
func (r *objectRun) isRoutine(goal runner.Goal) bool {
	if r.record.State == nil || r.record.Version != r.access.Package.Version.String() {
		return false
	}
	return goal == runner.Refresh || goal == runner.Converge && r.record.Applied == r.argumentsDigest()
}

// withDeadline bounds one operation, never below what the resource's own timeouts allow.
func (r *objectRun) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	timeouts := document.List{r.attributesOf(r.record.State)["timeouts"]}
	if r.inputs != nil && r.resource.Fields["timeouts"] != nil {
		timeouts = append(timeouts, r.resource.Encode(r.inputs.Config)["timeouts"])
	}
	var own time.Duration
	document.Leaves(timeouts, nil, func(_ document.Path, leaf document.Value) {
		text, _ := document.Text(leaf)
		if d, err := time.ParseDuration(text); err == nil {
			own += d + timeoutMargin
		}
	})
	limit := max(r.OperationTimeout, own)
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("it ran past the operation timeout of %s", limit))
}

// failure is the problem of an operation that ran under ctx and failed.
func failure(ctx context.Context, reason, doing string, err error) *problem.Problem {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return problem.New(reason, "%s failed, because %v: %v", doing, context.Cause(ctx), err).
			Advise("Raise the resource's timeouts, or the operator's --operation-timeout.")
	}
	return problem.New(reason, "%s failed: %v", doing, err).Advise(adviceRetry)
}

func (r *objectRun) goal() runner.Goal {
	if r.record.State != nil && r.record.IsNewReplace(r.object.Annotations[v1alpha1.AnnotationReplace]) {
		return runner.Recreate
	}
	return runner.Converge
}

func (r *objectRun) untaint(ctx context.Context) error {
	if !r.record.Stored() || !r.object.Requests(v1alpha1.AnnotationUntaint, r.record.HandledUntaint) {
		return nil
	}
	r.record.HandledUntaint = r.object.Annotations[v1alpha1.AnnotationUntaint]
	if r.record.State.Tainted() {
		r.record.State = r.record.State.WithTaint(false)
	}
	return r.save(ctx)
}

func (r *objectRun) plan(ctx context.Context, goal runner.Goal) (*runner.Plan, error) {
	ctx, cancel := r.withDeadline(ctx)
	defer cancel()
	plan, err := r.provider.engine.Plan(ctx, r.request(goal))
	if err != nil {
		return nil, failure(ctx, v1alpha1.ReasonPlanFailed, "Planning", err)
	}
	r.learnSecrets(plan.Refreshed)
	r.learnValue(plan.After)
	if plan.Refreshed != nil {
		r.record.SeenWith, r.record.Unconfirmed = r.settingsDigest(), false
	}
	return plan, nil
}

func (r *objectRun) settingsDigest() string {
	return r.record.Digest(r.access.settings.Arguments, r.access.settings.Env)
}

func (r *objectRun) whereaboutsDigest() string { return r.record.Digest(r.access.whereabouts) }

func (r *objectRun) argumentsDigest() string { return r.record.Digest(r.inputs.Stored(r.resource)) }

// mayBeNamesake reports whether the provider points at another place, where the resource that it found is not as it was.
func (r *objectRun) mayBeNamesake(found *tfstate.Instance) bool {
	moved := r.record.SeenAt != "" && r.record.SeenAt != r.whereaboutsDigest()
	return moved && (r.record.Namesake || !found.OnlyFillsIn(r.record.State))
}

// setState puts into the record a state that the present provider has given.
func (r *objectRun) setState(instance *tfstate.Instance) {
	r.record.State = instance.WithoutEmptyIdentity()
	r.record.Source, r.record.Version = r.access.Package.Source.String(), r.access.Package.Version.String()
	if instance == nil {
		r.record.ImportClaim, r.record.Applied = "", ""
		return
	}
	r.record.SeenWith, r.record.SeenAt, r.record.Namesake = r.settingsDigest(), r.whereaboutsDigest(), false
	r.learnSecrets(instance)
}

// setMatched notes in the record that its resource is as the inputs say.
func (r *objectRun) setMatched() {
	r.record.Applied, r.record.References, r.record.SecretParts = r.argumentsDigest(), r.object.References(), r.inputs.SecretParts
	if r.object.Observes() { // what the spec leaves out has not been compared
		r.record.Applied = ""
	}
	if spec := r.object.Spec.WriteSecret; spec != nil && r.record.Output == "" {
		r.record.Output = spec.Name // now, to spare writeSecret a write of its own
	}
}

// settle records a resource that needs no change. If nothing is new, it writes nothing.
func (r *objectRun) settle(ctx context.Context, instance *tfstate.Instance) error {
	if r.record.Mode == tfschema.Managed && r.record.Version == r.access.Package.Version.String() && instance.OnlyFillsIn(r.record.State) {
		instance = r.record.State
	}
	knownAt, doubted := r.record.SeenAt, r.record.Mode == tfschema.Managed && r.mayBeNamesake(instance)
	r.setState(instance)
	if doubted {
		r.record.SeenAt, r.record.Namesake = knownAt, true
		r.notes = append(r.notes, "It looks different since the provider's settings changed, and may be another one of the same name.")
	}
	r.setMatched()
	r.withdrawPlan()
	r.record.Intent = nil // the resource is there, so a replacement that was cut off had not got to its create
	if err := r.save(ctx); err != nil {
		return err
	}
	return r.access.keep(ctx, r.records, r.record.Provider, true)
}
