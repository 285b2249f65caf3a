package module

import (
	"context"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/subject"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// saved implements subject.Saved.
type saved struct {
	call
	*runner.ModulePlan
	goal   ledger.Goal
	record state.Record
}

func (c call) Plan(ctx context.Context, ask subject.Ask, record state.Record) (_ subject.Plan, err error) {
	if ask.Undecided != nil { // a plan reads the module's data sources
		return subject.Plan{}, ask.Undecided
	}
	request := c.request(runner.Converge, record)
	if ask.Goal == ledger.Destroy {
		request.Goal = runner.Destroy
	} else if request.Replace, err = addressToReplace(ask.Replace, record); err != nil {
		return subject.Plan{}, err
	}
	request.Routine = ask.Goal == ledger.Observe || ask.Goal == ledger.Converge && request.Replace == "" && record.Matches(c.about.Digest)
	request.Memo = c.env.Memo
	if request.Memo != nil && c.env.Object.RequestsCheck() { // what a data source gives may be within the limits by now
		request.Memo.Refusal = ""
	}
	planned, err := c.askEngine(ctx, request, "Planning")
	if err == nil {
		return saved{c, planned, ask.Goal, record}.plan(request.Replace), nil
	}
	// A deletion falls back on the state alone, as when an ephemeral variable is gone, or what a data source looks up.
	failed := problem.In(err)
	if failed == nil || ask.Goal != ledger.Destroy || c.tree == nil || c.protects(record) {
		return subject.Plan{}, err
	}
	c.tree = nil
	plan, err := c.Plan(ctx, ask, record)
	plan.Remark = failed.Cause
	return plan, err
}

// protects reports whether the files forbid destroying one of the resources.
func (c call) protects(record state.Record) bool {
	for _, instance := range record.Instances() {
		if slices.Contains(c.tree.Protected, instance.Of.Name+"."+instance.Of.Label) {
			return true
		}
	}
	return false
}

// addressToReplace reads the replace annotation: an address, and after an @ anything that makes the value new.
func addressToReplace(value string, record state.Record) (string, error) {
	if value == "" {
		return "", nil
	}
	if at := strings.LastIndex(value, "@"); at > strings.LastIndex(value, "]") {
		value = value[:at]
	}
	address, _, err := tfstate.ParseAddress(value)
	if err != nil || record.Instance(ledger.Address{Resource: address}) == nil {
		return "", problem.New(v1alpha1.ReasonInvalidSpec, "The replace annotation must be an address from status.resources, such as random_password.this@1").
			Advise("Correct it, or remove it: kubectl annotate %s %s-", record.Object.Kubectl(), v1alpha1.AnnotationReplace)
	}
	return address, nil
}

// plan returns the steps as the pipeline judges them. Replace is the address whose replacement was asked for.
func (s saved) plan(replace string) subject.Plan {
	p := subject.Plan{
		Plan: ledger.Plan{Goal: s.goal, Found: s.Refreshed, Moved: s.Moved}, Saved: s, Settled: s.settled(), Needs: s.Needs,
		Destinations: map[ledger.Address][]subject.Destination{}, Seen: func(record state.Record) state.Record {
			record.Module.Unmarked = s.Unmarked
			return record
		},
	}
	movedFrom := map[string]string{}
	for from, to := range s.Moved {
		movedFrom[to] = from
	}
	for _, step := range s.Steps {
		p.Changes = append(p.Changes, ledger.Change{
			Address: step.Address, MovedFrom: movedFrom[step.Address.Resource], Action: step.Action, Found: s.Refreshed[step.Address],
			Requested: step.Action == runner.Replace && step.Address.Resource == replace, WithoutFiles: s.tree == nil,
			LeavesOld: step.LeavesOld, Unfamiliar: step.Unfamiliar,
		})
		if t := s.typeIn(func(p subject.Provider) bool { return p.Binding.Name == step.Provider }, step.Type); t != nil && step.Action.Creates() {
			if destination, known := t.Destination(step.After, step.Identity); known {
				p.Destinations[step.Address] = []subject.Destination{destination}
			}
		}
	}
	switch {
	case s.goal == ledger.Destroy:
		p.Unlisted = "any resource that the record lacks"
	case p.Settled:
		p.Outputs, p.Matched = s.outputsOf(s.Outputs, s.record)
	default:
		p.Outputs, p.Matched = s.record.State(), s.noteRead
	}
	return p
}

// settled is false of a plan with no step too, if only an apply can tell the outputs of new variables or files.
func (s saved) settled() bool {
	return len(s.Steps) == 0 && (s.goal != ledger.Converge || len(s.Outputs.Unknown) == 0 || s.record.Matches(s.about.Digest))
}

func (s saved) Details(ctx context.Context) (map[ledger.Address]subject.Detail, error) {
	if err := s.ModulePlan.Details(ctx); err != nil {
		return nil, subject.PlanFailed(ctx, "Reading the plan", err)
	}
	details := map[ledger.Address]subject.Detail{}
	for _, step := range s.Steps {
		details[step.Address] = subject.Detail{Changes: step.Changes, Mask: step.Mask, After: step.After}
	}
	return details, nil
}

func (s saved) MarkUnsteady(ctx context.Context) error {
	ctx, cancel := s.withDeadline(ctx)
	defer cancel()
	if err := s.ModulePlan.MarkUnsteady(ctx); err != nil {
		return subject.PlanFailed(ctx, "Planning", err)
	}
	return nil
}

func (s saved) Foresee(ctx context.Context) (*inputs.Foreseen, error) {
	before := subject.Attributes(s.record.OutputSchema(), s.record.State())
	if len(s.Steps) == 0 && s.record.Matches(s.about.Digest) {
		return s.env.Foreseen(s.record, s.record.OutputSchema(), before, false), nil
	}
	if _, err := s.Details(ctx); err != nil {
		return nil, err
	}
	foreseen := s.env.Foreseen(s.record, tfschema.Outputs(s.record.Type, s.tree.OutputNames()), s.Foreseen, true, pathsOf(s.ForeseenSecret)...)
	foreseen.Before = before
	return foreseen, nil
}
