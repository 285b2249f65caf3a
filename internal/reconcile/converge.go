package reconcile

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/subject"
)

// converge proposes what makes the resources of a living object match its spec.
func (j job) converge(ctx context.Context, f findings) Proposal {
	goal := ledger.Converge
	if j.Object.Observes() {
		goal = ledger.Observe
	}
	f, err := j.checkRestored(ctx, f)
	if err != nil {
		return j.propose(f, err)
	}
	p, f, err := j.plan(ctx, goal, f)
	if err != nil {
		return j.propose(f, err)
	}
	wasClean := f.memory.wasClean
	if f.memory.wasClean = p.Settled && len(p.Changes) == 0; f.memory.wasClean {
		return j.retire(ctx, p, j.settle(p, f))
	}
	proposal := j.gate(ctx, *p, f)
	switch {
	case proposal.stop != nil:
		return proposal
	case p.Goal == ledger.Observe:
		return j.reportDrift(ctx, proposal)
	case !p.Settled && f.record.IsDrift(p.Plan.Plan, j.call.Digest):
		return j.brake(ctx, proposal, wasClean)
	default:
		return proposal
	}
}

// settle notes resources that need no change, or are only observed. If nothing is new, the record stays as it was.
func (j job) settle(p *plan, f findings) findings {
	matched := ledger.Matched{Plan: p.Plan.Plan, Outputs: p.Outputs, Upgraded: f.record.Version != j.call.Version}
	if p.Goal != ledger.Observe { // there, what the spec leaves out has not been compared
		matched.ArgumentsDigest = j.call.Digest
	}
	f.record = j.madeFromInputs(j.written(p.Matched.To(f.record.With(matched))))
	if p.Settled && f.record.HasNewState() {
		f.record = j.arrived(f.record, state.ArrivalChanged)
	} else if p.Settled {
		f.record = j.arrived(f.record, state.ArrivalUnchanged)
	}
	if f.record.Facts().LooksDifferent {
		f = f.noting("It looks different since the provider's settings changed, and may be another one of the same name.")
	}
	return j.noteDoubts(p.Place, f)
}

// retire proposes, for resources that are in order, to end the replacements that made their new resource first.
func (j job) retire(ctx context.Context, inOrder *plan, f findings) Proposal {
	proposal := j.propose(f, nil)
	if wait := spared(f.record, f.memory, j.Clock.Now()); wait > 0 && inOrder.Goal != ledger.Observe {
		proposal.again, proposal.stop = wait, oldCopyStays()
	} else if len(f.record.OldCopies()) > 0 && inOrder.Goal != ledger.Observe {
		proposal = j.destroyOldCopies(ctx, f)
	}
	proposal.inOrder = inOrder
	return proposal
}

func (j job) destroyOldCopies(ctx context.Context, f findings) Proposal {
	p, f, err := j.planAsItIs(ctx, ledger.Retire, f)
	if err != nil {
		return j.propose(f, err)
	}
	for i, c := range p.Changes {
		laggards, err := j.assessor.graph(j.Request).Laggards(ctx, j.key(), c.Address.OldCopy)
		if err != nil {
			p.Discard()
			return j.propose(f, err)
		}
		if p.Changes[i].InUse = len(laggards) > 0; p.Changes[i].InUse {
			p.laggards = problem.NameSome(laggards)
		}
	}
	return j.gate(ctx, *p, f)
}

// spared returns how much longer the youngest old copy has to stay.
func spared(record state.Record, memory Memory, now time.Time) (wait time.Duration) {
	for _, at := range record.OldCopies() {
		wait = max(wait, record.Spared(at, memory.published, now))
	}
	return wait
}

func oldCopyStays() error {
	return problem.New(v1alpha1.ReasonInUse, "The resource is replaced, and the old one stays for a few seconds more").Advise(problem.AdviceWait)
}

// reportDrift turns the plan of resources that are only observed into their problem.
func (j job) reportDrift(ctx context.Context, proposal Proposal) Proposal {
	p := proposal.next
	proposal.drifted = true
	differences, digest, err := p.differences(ctx, proposal.record)
	// Managing also resets what the spec leaves out, so the command shows that plan first.
	drifted := problem.New(v1alpha1.ReasonDrifted, "The resource differs from the spec in %s", problem.NameSome(differences)).
		Advise("Nothing is changed in mode Observe. Edit the spec to match, or have LOTA plan a repair for you to approve: %s",
			j.key().PatchCommand("mode", `"Manage","requireApproval":"Always"`))
	if len(p.Found) == 0 {
		drifted = problem.New(v1alpha1.ReasonDrifted, "The resource is not found any more%s", j.named(addressesOf(p.Changes)...)).
			Advise("Nothing is changed in mode Observe. Bring the resource back, or stop observing it: kubectl delete %s", j.key().Kubectl())
	} else if !p.Has(func(c ledger.Change) bool { return c.Found == nil }) {
		proposal.findings = j.settle(p, proposal.findings)
	}
	if !proposal.record.Stored() && !proposal.record.Occupied() { // a blank record has a new key each time
		digest = ledger.Digest(nil, j.Object.UID)
	}
	if err == nil {
		drifted.Plan, err = p.show(ctx, ledger.ShortID(digest), j.Redactor)
	}
	if proposal.stop = drifted; err != nil {
		proposal.stop = err
	}
	return proposal
}

// differences names what a plan changes, and returns a digest of that which leaves out the values.
func (p plan) differences(ctx context.Context, record state.Record) (names []string, digest string, err error) {
	details, err := p.cheapDetails(ctx)
	var content document.List
	for _, c := range p.Changes {
		detail := details[c.Address]
		if len(c.Forcing) > 0 { // all else that differs only follows from these
			detail = subject.Detail{}
		}
		paths := pathsOf(c, detail)
		names, content = append(names, paths...), append(content, c.Action, paths)
	}
	return names, record.Digest(content), err
}

// recheckDelay is the wait before a repair is checked, which shows at once if it has not taken.
const recheckDelay = time.Second

// brake lets a plan that undoes drift through, but ever more rarely if the drift keeps coming back.
func (j job) brake(ctx context.Context, proposal Proposal, wasClean bool) Proposal {
	p, f := *proposal.next, proposal.findings
	differences, digest, err := p.differences(ctx, f.record)
	p.drift = &ledger.Drift{Digest: digest, Now: j.Clock.Now(), Interval: j.Policy().Interval, Requested: j.Object.RequestsCheck(), WasClean: wasClean}
	due, futile := f.record.Brake(*p.drift)
	var futility error
	if f.drifted = true; futile && err == nil {
		futility = j.futility(ctx, p, differences)
	}
	switch {
	case due || err != nil:
		f.again = recheckDelay
		proposal.next, proposal.findings, proposal.stop = &p, f, err
	case p.Has(f.record.Recreates): // its old copies may be all that is left
		proposal = j.propose(f, futility)
		p.Discard()
	default: // each futile replacement has left an old copy, and those must not pile up
		proposal = j.retire(ctx, &p, f)
	}
	proposal.futile = futility
	return proposal
}

// futility returns the problem of drift that keeps coming back.
func (j job) futility(ctx context.Context, p plan, differences []string) error {
	if !p.Has(func(c ledger.Change) bool { return c.Action != runner.Create }) {
		return problem.New(v1alpha1.ReasonNotConverging, "The resource is gone again each time that it has been created%s", j.named(addressesOf(p.Changes)...)).
			Advise("Find what removes it. It is created again ever more rarely, or now with: %s", j.key().AnnotateCommand(v1alpha1.AnnotationReconcile, `"$(date +%s)"`))
	}
	details, err := p.details(ctx)
	if err != nil {
		return err
	}
	futility := problem.New(v1alpha1.ReasonNotConverging, "The same change to %s is planned again after each apply", problem.NameSome(differences))
	if futility.Plan, err = p.show(ctx, ledger.ShortID(p.drift.Digest), j.Redactor); err != nil {
		return err
	}
	if command := j.ignoreCommand(details[ledger.Current].Arguments, differences); command != "" {
		return futility.Advise("Find what else sets it, write the value as the provider reads it back, which is the plan's Before, or stop applying it: %s", command)
	}
	return futility.Advise("Find what else changes it, or correct what makes the provider ask for this change. To stop all changes until then: %s",
		j.key().PatchCommand("mode", `"Observe"`))
}

// ignoreCommand returns the command that adds to ignoreChanges the arguments that differ, or "" if that would not end the change.
func (j job) ignoreCommand(arguments, differences []string) string {
	var ignored []string
	for _, location := range j.in.IgnoreChanges {
		ignored = append(ignored, location.Path.String())
	}
	before := len(ignored)
	for _, difference := range differences {
		if path, _ := document.ParsePath(difference); len(path) > 0 && slices.Contains(arguments, path[0].Key) && !slices.Contains(ignored, path[0].Key) {
			ignored = append(ignored, path[0].Key)
		}
	}
	if len(ignored) == before {
		return ""
	}
	return j.key().PatchCommand("ignoreChanges", strings.ReplaceAll(string(document.Marshal(ignored)), "'", `\u0027`))
}

func addressesOf(changes []ledger.Change) (addresses []ledger.Address) {
	for _, c := range changes {
		addresses = append(addresses, c.Address)
	}
	return addresses
}
