package ledger

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfstate"
)

// The ledger of a module's object has an instance for each resource, and at Current one for the
// outputs. The resources share one sighting and one intent, which lists those that are in flight.

// ModulePlan returns a module's plan as the gate judges it. Beside the steps, it has a deletion of each
// resource that is gone or in doubt, and that no step is about: going on would forget those.
func (l Ledger) ModulePlan(p *runner.ModulePlan, place Place, request runner.ModuleRequest) Plan {
	plan, planned := Plan{Place: place}, map[Address]bool{}
	movedFrom := map[string]string{}
	for from, to := range p.Moved {
		movedFrom[to] = from
	}
	for _, step := range p.Steps {
		c := Change{Address: step.Address, MovedFrom: movedFrom[step.Address.Resource], Action: step.Action, Found: p.Refreshed[step.Address], CreateFirst: step.CreateFirst}
		c.Requested, c.WithoutFiles = c.Action == runner.Replace && c.Address.Resource == request.Replace, request.Tree == nil
		plan.Changes, planned[c.stored()] = append(plan.Changes, c), true
	}
	for _, at := range l.instances.InModule() {
		now := at
		if to, moved := p.Moved[at.Resource]; moved {
			now.Resource = to
		}
		if p.Refreshed[now] == nil && !planned[at] {
			plan.Changes, planned[at] = append(plan.Changes, Change{Address: at, Action: runner.Delete}), true
		}
	}
	for _, address := range l.InDoubt() {
		if at := (Address{Resource: address}); !planned[at] {
			plan.Changes = append(plan.Changes, Change{Address: at, Action: runner.Delete})
		}
	}
	if request.Goal == runner.Destroy && (l.lost || l.facts.MayLackResources) {
		plan.Changes = append(plan.Changes, Change{Address: Address{Resource: "any resource that the record lacks"}, Action: runner.Delete})
	}
	return plan
}

// MayHoldResources reports whether a module has a resource, or may have one.
func (l Ledger) MayHoldResources() bool {
	return len(l.instances.InModule()) > 0 || l.facts.Intent != nil || l.facts.MayLackResources || l.lost
}

// MayHaveMade reports whether a module may have made a resource at an address that its state lacks.
func (l Ledger) MayHaveMade(address string) bool {
	return l.lost || l.facts.MayLackResources || slices.Contains(l.InDoubt(), address)
}

// IsModuleDrift is IsDrift for all the changes of a module's plan.
func (l Ledger) IsModuleDrift(p Plan, argumentsDigest string) bool {
	return !slices.ContainsFunc(p.Changes, func(c Change) bool { return !l.IsDrift(c, argumentsDigest) }) && len(p.Changes) > 0
}

// InDoubt returns the addresses of the creates in a module whose results are not known.
func (l Ledger) InDoubt() []string {
	if l.facts.Intent == nil {
		return nil
	}
	return l.facts.Intent.Addresses
}

// cautionInModule is caution for a resource in a module.
func (l Ledger) cautionInModule(c Change, place Place, policy Policy) Cause {
	always, deleted := policy.RequireApproval == v1alpha1.ApprovalAlways, !policy.DeletedAt.IsZero()
	allowed := !always && !l.facts.Adopted && !c.Found.Tainted() && !c.Requested &&
		slices.ContainsFunc(policy.AutoApproveAddresses, func(glob string) bool { return matches(glob, c.Address.Resource) })
	switch ends := c.Action == runner.Delete || c.Action == runner.Forget; {
	case ends && c.Found == nil: // it is gone, and doubt has found nothing odd in that
		return 0
	case c.Action == runner.Replace && !allowed:
		return Replacement
	case ends && !deleted && !allowed && c.Address.OldCopy == "":
		return Removal
	case l.mayHitAnother(c, place):
		return DifferentAfterEndpointChange
	case deleted && l.mayBeAMistake():
		return AdoptedAndUnmatched
	case l.facts.Adopted && !deleted:
		return FirstChangeAfterAdoption
	case always:
		return PolicyAlways
	default:
		return 0
	}
}

// matches knows only *, since the brackets of other globs are a part of many addresses. A glob with no key covers every instance.
func matches(glob, address string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(glob)), `\*`, ".*")
	matched, _ := regexp.MatchString(`^`+pattern+`(\[.*\])?$`, address) // all of it is quoted
	return matched
}

// setResources replaces the instances of a module's resources, and keeps that of its outputs.
func (l *Ledger) setResources(state Instances) {
	next := Instances{}
	if maps.Copy(next, state); l.State() != nil {
		next[Current] = l.State()
	}
	l.instances = next
}

// ModuleRefreshed is a plan of a module that has been made.
type ModuleRefreshed struct{ Plan Plan }

func (e ModuleRefreshed) apply(l *Ledger) {
	// Some resources, such as a password, are found under any settings. So it takes all of them.
	if !slices.ContainsFunc(e.Plan.Changes, func(c Change) bool { return c.Found == nil && l.Instance(c.stored()) != nil }) {
		l.facts.SettingsDigest, l.facts.IDInDoubt = e.Plan.Place.settings, false
	}
}

// ModuleMatched is a module that needs no change.
type ModuleMatched struct {
	State   Instances
	Outputs *tfstate.Instance
	Place   Place
	// ArgumentsDigest is of the variables and the module's files.
	ArgumentsDigest string
	Requests        Requests
}

func (e ModuleMatched) apply(l *Ledger) {
	state, before, doubted := maps.Clone(e.State), l.facts.Sighting, l.mayBeOthers(e.State, e.Place)
	for at, instance := range e.State {
		if instance.OnlyFillsIn(l.Instance(at)) {
			state[at] = l.Instance(at) // nothing is new, so nothing is written
		}
	}
	l.setResources(state)
	l.facts.Intent, l.facts.MayLackResources, l.facts.Unfinished, l.lost = nil, false, false, false
	Matched{Instance: e.Outputs, Place: e.Place, ArgumentsDigest: e.ArgumentsDigest, IsDataSource: true, Requests: e.Requests}.apply(l)
	if doubted {
		l.facts.Sighting = before.doubtedAt(e.Place)
	}
}

// ModuleBegan is a module's plan that has passed the gate. Like Began, it must be stored first.
type ModuleBegan struct {
	Plan Plan
	// State is as the plan found it.
	State    Instances
	Requests Requests
}

func (e ModuleBegan) apply(l *Ledger) {
	sighting := e.Plan.Place.sighting()
	// The doubt that these are other resources of the same names ends only with a plan that was held for it.
	if !slices.ContainsFunc(e.Plan.Changes, func(c Change) bool { return l.mayHitAnother(c, e.Plan.Place) }) && l.mayBeOthers(e.State, e.Plan.Place) {
		sighting = l.facts.doubtedAt(e.Plan.Place)
	}
	l.withdrawPlan()
	l.setResources(e.State)
	l.facts.Sighting, l.facts.Intent, l.facts.MayLackResources, l.lost = sighting, nil, false, false
	l.facts.IDInDoubt = slices.ContainsFunc(e.Plan.Changes, func(c Change) bool { return c.Action == runner.Update })
	if l.facts.Unfinished = true; !slices.ContainsFunc(e.Plan.Changes, func(c Change) bool { return c.Requested }) {
		l.handle(e.Requests) // what it names is gone already
	}
}

// ModuleProgressed is how far the apply of a plan that ModuleBegan has got.
type ModuleProgressed struct {
	Plan     Plan
	Progress runner.Progress
	Requests Requests
	// IntentID is unique to the apply.
	IntentID string
	Now      time.Time
}

func (e ModuleProgressed) apply(l *Ledger) {
	l.setResources(e.Progress.State)
	if l.facts.Intent = nil; len(e.Progress.InFlight) > 0 {
		l.facts.Intent = &Intent{ID: e.IntentID, Started: e.Now, Addresses: e.Progress.InFlight}
	}
	// A request for a replacement stands until the old resource has gone, or has a successor.
	if slices.ContainsFunc(e.Plan.Changes, func(c Change) bool {
		return c.Requested && !c.Found.Equal(l.Instance(c.Address))
	}) {
		l.handle(e.Requests)
	}
}

// ModuleApplied is an apply that has done all of its plan. It follows the last ModuleProgressed.
type ModuleApplied struct {
	// Outputs is nil after a destroy.
	Outputs         *tfstate.Instance
	ArgumentsDigest string
	Requests        Requests
	// Drift is set if the plan was a repair.
	Drift *Drift
}

func (e ModuleApplied) apply(l *Ledger) {
	l.put(Current, e.Outputs)
	l.handle(e.Requests)
	l.facts.Adopted, l.facts.Unmatched, l.facts.IDInDoubt, l.facts.Unfinished = false, false, false, false
	l.facts.ArgumentsDigest, l.facts.Repairs = e.ArgumentsDigest, l.repairsAfter(e.Drift)
}
