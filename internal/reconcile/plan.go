package reconcile

import (
	"context"
	"maps"
	"slices"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/rules"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/subject"
)

// plan is a subject's plan, with all that the pipeline has found out about its changes.
type plan struct {
	subject.Plan
	// replaced has the details of the replacements whose old resources are released, which the subject has planned as creates.
	replaced map[ledger.Address]subject.Detail
	// laggards names some of the objects that still use an old copy.
	laggards string

	holds []ledger.Hold
	// objections are the words of the rules that hold it.
	objections []string
	// approvedAs is the id under which a person has let it through, if one has, and approvedBy who that was, if that is known.
	approvedAs, approvedBy string
	// drift is set if it is a repair.
	drift *ledger.Drift
}

// plan returns the plan for a goal, after the look and the imports that have to come first.
func (j job) plan(ctx context.Context, goal ledger.Goal, f findings) (*plan, findings, error) {
	f, err := j.waitToPlan(f)
	if err != nil {
		return nil, f, err
	}
	if f, err = j.look(ctx, f); err != nil {
		return nil, f, err
	}
	corrected, err := j.corrected(ctx, f.record)
	if err != nil {
		return nil, f, err
	}
	if f, err = j.importAll(ctx, f.record.ToImport(ledger.Plan{Goal: goal, Imports: j.call.Imports}, corrected), f); err != nil {
		return nil, f, err
	}
	planned, f, err := j.ask(ctx, goal, f)
	if err != nil {
		return nil, f, err
	}
	// A resource that has an import id is never created, nor given up for gone while a new id may name it.
	if missing := stillMissing(planned, f); len(missing) > 0 {
		planned.Discard()
		imported, err := j.importAll(ctx, missing, f)
		if err != nil && (goal != ledger.Destroy || problem.IsPlain(err)) { // in a deletion, the gate asks
			return nil, imported, err
		}
		if planned, f, err = j.ask(ctx, goal, imported); err != nil {
			return nil, f, err
		}
		if missing = stillMissing(planned, f); len(missing) > 0 && goal != ledger.Destroy {
			planned.Discard()
			return nil, f, problem.New(v1alpha1.ReasonPlanFailed, "The provider imports the resource, and then does not find it%s", j.named(ledger.Address{Resource: missing[0]})).
				Advise("%s", j.Words.ImportAdvice)
		}
	}
	return j.examine(ctx, planned, f.noting(j.idleImports(f.record)...))
}

// planAsItIs is plan with no look and no import.
func (j job) planAsItIs(ctx context.Context, goal ledger.Goal, f findings) (*plan, findings, error) {
	planned, f, err := j.ask(ctx, goal, f)
	if err != nil {
		return nil, f, err
	}
	return j.examine(ctx, planned, f)
}

func stillMissing(p subject.Plan, f findings) []string {
	return slices.DeleteFunc(f.record.ToImport(p.Plan, nil), func(address string) bool { return p.Found[ledger.Address{Resource: address}] != nil })
}

// ask has the subject plan, and tells the ledger what was found.
func (j job) ask(ctx context.Context, goal ledger.Goal, f findings) (subject.Plan, findings, error) {
	ask := subject.Ask{Goal: goal, Undecided: j.judge.undecided(rules.Request{})}
	if goal == ledger.Converge && !j.Object.Terminating() && f.record.WantsReplacement(j.requests()) {
		ask.Replace = j.requests().Replace
	}
	p, err := j.subject.Plan(ctx, ask, f.record)
	if f.asked = true; err != nil {
		return p, f, j.suspectServer(ctx, err, f.record)
	}
	if p.Place, err = j.placeFor(ctx, p, f.record); err != nil {
		p.Discard()
		return p, f, err
	}
	p.Imports, p.Behind = j.call.Imports, j.Behind
	f.record, f.planned = p.Seen.To(f.record.With(ledger.Refreshed{Plan: p.Plan})), true
	if p.Plan = f.record.Complete(p.Plan); p.Remark != "" {
		f.memory.failedApply = j.Redactor.Message(p.Remark)
	}
	return p, f, nil
}

// examine adds to a plan what the gate must know of the outside: who else holds each resource, and what is where a new one would be.
func (j job) examine(ctx context.Context, planned subject.Plan, f findings) (*plan, findings, error) {
	if planned.Goal == ledger.Observe {
		return &plan{Plan: planned}, f, nil
	}
	p, err := j.withHolders(ctx, planned, f)
	if err != nil {
		return nil, f, err
	}
	if p.Sent != nil {
		err = j.judge.ask(rules.Request{Arguments: p.Sent}, "this update, with the values that ignoreChanges keeps")
	}
	if err == nil {
		p, f, err = j.withOccupants(ctx, p, f)
	}
	if err != nil {
		p.Discard()
		return nil, f, err
	}
	return &p, f, nil
}

// action sums a plan up.
func (p plan) action() runner.Action {
	has := func(action runner.Action) bool {
		return p.Has(func(c ledger.Change) bool { return c.Action == action && (action != runner.Delete || !c.Releases()) })
	}
	switch {
	case p.Goal == ledger.Destroy || p.Goal == ledger.Retire:
		return runner.Delete
	case has(runner.Replace) || has(runner.Delete): // Delete would say that the object goes
		return runner.Replace
	case has(runner.Create) && !slices.ContainsFunc(p.Found.Addresses(), func(at ledger.Address) bool { return at.OldCopy == "" }):
		return runner.Create
	default:
		return runner.Update
	}
}

func (p plan) details(ctx context.Context) (map[ledger.Address]subject.Detail, error) {
	details, err := p.Details(ctx)
	if err == nil {
		maps.Copy(details, p.replaced)
	}
	return details, err
}

// cheapDetails leaves out those of a plan that only creates and destroys, for which the addresses say enough.
func (p plan) cheapDetails(ctx context.Context) (map[ledger.Address]subject.Detail, error) {
	if !p.Has(func(c ledger.Change) bool { return c.Action == runner.Update || c.Action == runner.Replace }) {
		return nil, nil
	}
	return p.details(ctx)
}

// show returns the plan, fit to be shown under an id.
func (p plan) show(ctx context.Context, id string, redactor *redact.Redactor) (*v1alpha1.Plan, error) {
	details, err := p.details(ctx)
	if err != nil {
		return nil, err
	}
	return p.showWith(details, id, redactor), nil
}

func (p plan) showWith(details map[ledger.Address]subject.Detail, id string, redactor *redact.Redactor) *v1alpha1.Plan {
	causes := map[ledger.Address][]string{}
	for _, hold := range p.holds {
		causes[hold.Change.Address] = append(causes[hold.Change.Address], string(hold.Cause))
	}
	var steps []status.Step
	for _, c := range p.Changes {
		step := status.Step{Address: c.Address, Action: shownAction(c), Changes: details[c.Address].Changes, Mask: details[c.Address].Mask, Holds: causes[c.Address]}
		step.InDoubt = slices.Contains(step.Holds, string(ledger.CreateCutOff))
		steps = append(steps, step)
	}
	return status.Plan(id, p.action(), steps, redactor)
}

// shownAction is Forget for a change that only gives its resource up.
func shownAction(c ledger.Change) runner.Action {
	if c.Action == runner.NoOp || c.Action == runner.Delete && (c.Releases() || c.Found == nil) {
		return runner.Forget
	}
	return c.Action
}

// pathsOf names what a change does: for the object's own resource its paths, with those that
// force a replacement first, and for another its address, with the paths of an update.
func pathsOf(c ledger.Change, detail subject.Detail) (names []string) {
	if c.Action == runner.Update || c.Action == runner.Replace && !c.Address.Named() {
		for _, path := range slices.Concat(c.Forcing, status.View{Mask: detail.Mask}.ChangedPaths(detail.Changes)) {
			if name := path.String(); c.Address.Named() {
				names = append(names, c.Address.String()+"."+name)
			} else if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	if names == nil && c.Address.Named() {
		return []string{c.Address.String()}
	}
	return names
}

// nameOf returns an address as users know it, or "".
func nameOf(at ledger.Address) string {
	if at.Named() {
		return at.String()
	}
	return ""
}

// mostAddresses is how many resources a message names. It is the number that the CLI works on at once.
const mostAddresses = 10

// named returns the end of a sentence about the resources at some addresses: a colon and their names, if they have any.
func (r Request) named(addresses ...ledger.Address) string {
	return r.namedUpTo(mostAddresses, addresses)
}

func (r Request) namedUpTo(most int, addresses []ledger.Address) string {
	if len(addresses) == 0 || !addresses[0].Named() {
		return ""
	}
	return ": " + status.Addresses(addresses, most, r.Redactor)
}
