package resource

import (
	"context"
	"slices"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/subject"
	"github.com/lota-operator/lota/internal/tfstate"
)

// step is the engine's plan of one instance.
type step struct {
	*runner.Plan
	at ledger.Address
	// keepsOld is as in a ledger.Change.
	keepsOld bool
}

// saved implements subject.Saved.
type saved struct {
	resource
	record state.Record
	found  tfstate.Instances
	steps  []step
	// unmet is set if the resource is only observed.
	unmet []runner.Change
}

func (r resource) Plan(ctx context.Context, ask subject.Ask, record state.Record) (subject.Plan, error) {
	goal, addresses := scopeOf(ask, record)
	if ask.Goal == ledger.Observe && !record.MayHoldResources() && !r.Env.Object.Imports() {
		return subject.Plan{}, problem.Invalid("spec.lifecycle: mode Observe needs importID or importIDFrom, since there is no state yet")
	}
	s := saved{resource: r, record: record, found: tfstate.Instances{}}
	if ask.Goal == ledger.Retire && record.State() != nil {
		s.found[ledger.Current] = record.State()
	}
	for _, at := range addresses {
		planned, err := r.planOne(ctx, goal, record.Instance(at), record)
		if err != nil {
			if at.OldCopy != "" {
				err.Cause = "The resource that was replaced cannot be destroyed. " + r.offerToForget(err, at).Cause
			}
			s.Discard()
			return subject.Plan{}, err
		}
		// A tainted resource serves nobody, and may hold the name that its successor needs.
		keepsOld := r.Env.Object.Spec.Lifecycle.CreateBeforeDestroy && planned.Action == runner.Replace && !planned.Refreshed.Tainted()
		if s.steps = append(s.steps, step{planned, at, keepsOld}); planned.Refreshed != nil {
			s.found[at] = planned.Refreshed
			s.record = r.Env.Learn(s.record, r.Schema, subject.Attributes(r.Schema, planned.Refreshed))
		}
	}
	for _, at := range record.OldCopies() {
		if !slices.Contains(addresses, at) {
			s.found[at] = record.Instance(at)
		}
	}
	if ask.Goal == ledger.Observe {
		s.unmet = r.unmet(nil, subject.Attributes(r.Schema, s.found[ledger.Current]), r.call.Arguments)
	}
	plan, err := s.plan(ask)
	if err != nil {
		s.Discard()
	}
	return plan, err
}

// scopeOf returns what the engine is to plan, and for which of a record's instances. Old copies go before their successor.
func scopeOf(ask subject.Ask, record state.Record) (runner.Goal, []ledger.Address) {
	var current []ledger.Address
	if record.State() != nil {
		current = []ledger.Address{ledger.Current}
	}
	switch {
	case ask.Goal == ledger.Destroy:
		return runner.Destroy, append(record.OldCopies(), current...)
	case ask.Goal == ledger.Retire:
		return runner.Destroy, record.OldCopies()
	case ask.Goal == ledger.Observe:
		return runner.Refresh, current
	case ask.Replace != "" && current != nil:
		return runner.Recreate, current
	default:
		return runner.Converge, []ledger.Address{ledger.Current}
	}
}

// planOne has the engine plan one instance, or with nil a new one.
func (r resource) planOne(ctx context.Context, goal runner.Goal, instance *tfstate.Instance, record state.Record) (*runner.Plan, *problem.Problem) {
	ctx, cancel := r.withDeadline(ctx, record)
	defer cancel()
	plan, err := r.engine().Plan(ctx, r.request(goal, instance, record))
	if err != nil {
		return nil, subject.PlanFailed(ctx, "Planning", err)
	}
	r.Env.Redactor.Add(record.OriginMask(r.Schema.Block).Secrets(nil, r.Schema.Encode(plan.After))...)
	return plan, nil
}

// plan returns the steps as the pipeline judges them.
func (s saved) plan(ask subject.Ask) (p subject.Plan, err error) {
	p = subject.Plan{Plan: ledger.Plan{Goal: ask.Goal, Found: s.found}, Saved: s, Seen: func(record state.Record) state.Record {
		record.EchoPaths = inputs.PathTexts(nil, slices.Concat(record.EchoPaths, s.record.EchoPaths)...)
		return record
	}}
	p.Needs = runner.Needs{"": runner.ToChange} // its one provider has no name
	view := status.View{Mask: s.record.Mask(s.Schema.Block), Redactor: s.Env.Redactor}
	for _, step := range s.steps {
		if step.Action == runner.NoOp {
			continue
		}
		p.Changes = append(p.Changes, ledger.Change{
			Address: step.at, Action: step.Action, Found: step.Refreshed, KeepsOld: step.keepsOld,
			Requested: ask.Replace != "" && step.Action == runner.Replace, Forcing: view.Paths(step.Forcing(s.Schema)),
		})
		if step.Action.Creates() {
			p.Destinations, err = s.destinationsOf(step)
		} else if step.Action == runner.Update && len(s.in.IgnoreChanges) > 0 {
			p.Sent = s.in.WithIgnored(s.Schema, subject.Attributes(s.Schema, step.Refreshed))
		}
	}
	switch found := s.found[ledger.Current]; {
	case ask.Goal == ledger.Destroy && s.record.State() == nil:
		p.Unlisted = ledger.Current.Resource
	case ask.Goal == ledger.Observe && found == nil:
		p.Changes = []ledger.Change{{Address: ledger.Current, Action: runner.Create}}
	case len(s.unmet) > 0:
		p.Changes = []ledger.Change{{Address: ledger.Current, Action: runner.Update, Found: found}}
	}
	p.Settled = len(p.Changes) == 0
	return p, err
}

// destinationsOf has the object's own expectID first. That does not stand in for the provider's, which an object must not be able to turn off.
func (s saved) destinationsOf(create step) (map[ledger.Address][]subject.Destination, error) {
	var all []subject.Destination
	own, err := s.in.OwnExpectedID(s.Schema)
	if own != "" {
		all = append(all, subject.Destination{Locator: runner.Locator{ID: own}, Type: &s.Type, OwnChoice: true, Recoverable: true})
	}
	if other, known := s.Destination(s.in.Stored(s.Schema), create.Identity); known {
		other.Recoverable = own == "" || other.ID == own
		all = append(slices.DeleteFunc(all, func(d subject.Destination) bool { return d.ID == other.ID }), other)
	}
	return map[ledger.Address][]subject.Destination{create.at: all}, err
}

// unmet lists the arguments that are set to something other than the resource has.
func (r resource) unmet(at document.Path, actual, wanted document.Value) []runner.Change {
	for _, ignored := range r.in.IgnoreChanges {
		if at.Within(ignored.Path) {
			return nil
		}
	}
	if fields, ok := wanted.(document.Object); ok {
		var changes []runner.Change
		have, _ := actual.(document.Object)
		for _, name := range document.Keys(fields) {
			changes = append(changes, r.unmet(at.Key(name), have[name], fields[name])...)
		}
		return changes
	}
	if location, _ := r.Schema.Locate(at); location.WriteOnly || document.Satisfies(actual, wanted) {
		return nil
	}
	return []runner.Change{{Difference: document.Difference{Path: at, Before: actual, After: wanted}}}
}

// MarkUnsteady has nothing to do: a resource's arguments are no expressions.
func (saved) MarkUnsteady(context.Context) error { return nil }

func (s saved) Details(context.Context) (map[ledger.Address]subject.Detail, error) {
	mask := s.record.Mask(s.Schema.Block)
	if s.unmet != nil {
		return map[ledger.Address]subject.Detail{ledger.Current: {Changes: s.unmet, Mask: mask}}, nil
	}
	details := map[ledger.Address]subject.Detail{}
	for _, step := range s.steps {
		shown := *step.Plan
		if shown.Action == runner.NoOp && shown.Refreshed == nil { // it seems gone, so show what would be forgotten
			shown.Action, shown.Refreshed = runner.Delete, s.record.Instance(step.at)
		}
		changes, err := shown.Changes(s.Schema)
		if err != nil {
			return nil, err
		}
		details[step.at] = subject.Detail{Changes: changes, Mask: mask, After: s.Schema.Encode(shown.After), Arguments: s.argumentsIn(changes)}
	}
	return details, nil
}

func (r resource) argumentsIn(changes []runner.Change) (names []string) {
	for _, change := range changes {
		if name := change.Path[0].Key; r.Schema.Fields[name] != nil && r.Schema.Fields[name].IsArgument() && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (s saved) Foresee(context.Context) (*inputs.Foreseen, error) {
	i := slices.IndexFunc(s.steps, func(step step) bool { return step.at == ledger.Current && step.Action != runner.NoOp })
	if found := s.found[ledger.Current]; i < 0 && found == nil {
		return nil, nil
	} else if i < 0 {
		return s.Env.Foreseen(s.record, s.Schema, subject.Attributes(s.Schema, found), s.Env.Object.Observes() && !found.OnlyFillsIn(s.record.State())), nil
	}
	step := s.steps[i]
	changes, err := step.Changes(s.Schema)
	attributes := s.Schema.Encode(step.After)
	// The plugin SDK plans to keep an id that it will make from a changed argument.
	if step.Action == runner.Update && slices.ContainsFunc(changes, func(c runner.Change) bool { return c.Before == document.Value(step.Refreshed.ID()) }) {
		attributes["id"] = document.Unknown{}
	}
	return s.Env.Foreseen(s.record, s.Schema, attributes, true), err
}

func (s saved) Discard() {
	for _, step := range s.steps {
		step.Discard()
	}
}
