package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
)

// assessDeletion proposes how a deleted object ends. That needs its record, but no valid spec and no input.
func (a Assessor) assessDeletion(ctx context.Context, r Request, f findings, unreadable error) Proposal {
	p := Proposal{Request: r, findings: f, loaded: unreadable == nil}
	if !object.HasFinalizer(r.Object) { // nothing keeps it, so it goes whatever it holds
		p.disposal = new(ledger.LetGo)
		return p
	}
	if p.loaded && r.owns(f.record.Ledger) && f.record.Facts().Moving {
		if p.findings, p.move, p.stop = endCutOffMove(ctx, r, f); p.stop != nil {
			return p
		}
	}
	crd, err := a.Cluster.CRDOf(ctx, r.key())
	users, usersErr := a.graph(r).Users(ctx, r.Object)
	inherited, heirErr := hasHeir(ctx, a.Cluster, r, p.record)
	if p.stop = errors.Join(err, usersErr, heirErr); p.stop != nil {
		return p
	}
	facts := ledger.DeleteFacts{
		OnDelete: r.Policy().OnDelete, KindGoing: crd.Going, Suspended: r.suspension() != nil, ReadOnly: r.ReadOnly || r.Object.Observes(),
		Foreign:    p.loaded && !r.owns(p.record.Ledger) || !p.loaded && problem.In(unreadable).Reason == v1alpha1.ReasonConflict,
		Unreadable: !p.loaded, InUse: len(users) > 0, HasHeir: inherited,
	}
	move, disposal := p.move, ledger.OnDelete(p.record.Ledger, facts)
	switch disposal {
	case ledger.WaitForResume:
		p.stop = r.suspendedDeletion(p.record)
	case ledger.WaitForRecord:
		p.stop = unreadable
	case ledger.WaitForUsers:
		inUse := problem.New(v1alpha1.ReasonInUse, "Deletion waits while these refer to it: %s", problem.NameSome(users)).
			Advise("Delete them, or remove their references; without this object they would wait for it.")
		if slices.ContainsFunc(users, func(user object.Key) bool { return user.Namespace != r.Object.Namespace }) {
			inUse.Or("to stop waiting for other namespaces, remove spec.share.")
		}
		facts.InUse = false // a preview shows what follows the wait
		if disposal = ledger.OnDelete(p.record.Ledger, facts); disposal == ledger.WaitForPolicy {
			inUse.Cause += ". And onDelete is Block, so its resource is kept"
		}
		p = a.refuse(ctx, r, p.findings, true, inUse)
	case ledger.WaitForPolicy:
		p = a.refuse(ctx, r, p.findings, true, problem.New(v1alpha1.ReasonDeletionBlocked, "The object is deleted, but onDelete is Block, so its resource is kept%s", r.destroyedSoFar(p.record)).
			Advise("To destroy the resource: %s", r.key().PatchCommand("onDelete", `"Destroy"`)))
	case ledger.DestroyAll:
		p = a.destroyAll(ctx, r, crd, p.findings)
	}
	if p.move, p.disposal = move, &disposal; p.next != nil && p.next.Goal == ledger.Converge {
		p.disposal = nil
	}
	return p
}

func (r Request) suspendedDeletion(record state.Record) error {
	suspended := r.suspension()
	if r.Object.Spec.Lifecycle.Suspend && r.Policy().OnDelete == v1alpha1.OnDeleteDestroy && !r.Object.Observes() && record.MayHoldResources() {
		suspended = problem.New(v1alpha1.ReasonSuspended, "The object is deleted, and only spec.lifecycle.suspend keeps its resource from being DESTROYED").
			Advise("To destroy it: %s ; or, to delete the object and leave its resource: %s",
				r.key().PatchCommand("suspend", "false"), r.key().PatchCommand("onDelete", `"Orphan","suspend":false`))
	}
	suspended.Cause += r.destroyedSoFar(record)
	return suspended
}

// destroyedSoFar returns the end of a message about a deletion that was stopped after it had begun, or "".
func (r Request) destroyedSoFar(record state.Record) string {
	switch {
	case len(record.History) == 0 || record.History[0].Action != string(runner.Delete) || record.History[0].Time.Before(new(r.Object.DeletionTimestamp.Rfc3339Copy())):
		return ""
	case !record.MayHoldResources():
		return ". The deletion had already DESTROYED all that the object had"
	case record.Facts().Unfinished:
		return ". The deletion had begun, and has already DESTROYED " + strings.Join(record.History[0].Paths, ", ")
	default:
		return ""
	}
}

func (a Assessor) destroyAll(ctx context.Context, r Request, crd CRD, f findings) Proposal {
	if err := cmp.Or(r.Refusal, r.checkSpelling(crd, f.record)); err != nil {
		return a.refuse(ctx, r, f, true, err)
	}
	if f.record = f.record.With(ledger.Requested{Requests: r.requests()}); !f.record.MayHoldResources() {
		return Proposal{Request: r, findings: f, loaded: true}
	}
	if r.failedDestroy != nil {
		return a.unlock(ctx, r, f, r.failedDestroy)
	}
	if f.record.WaitsToUnlock() {
		return a.unlockOrDestroy(ctx, r, f)
	}
	return a.destroy(ctx, r, f)
}

// unlockOrDestroy keeps to an update that a person has been asked to approve, since a new plan that waits would end its id.
// A destroy that needs nobody is still tried again meanwhile: its failure may have had another cause.
func (a Assessor) unlockOrDestroy(ctx context.Context, r Request, f findings) Proposal {
	update := a.unlock(ctx, r, f, &problem.Problem{})
	isHeld := update.next != nil && len(update.next.holds) > 0
	if isHeld && update.stop == nil { // and approved
		return update
	}
	destroy := a.destroy(ctx, r, f)
	if isHeld && destroy.stop != nil {
		destroy.Discard()
		return update
	}
	update.Discard()
	return destroy
}

func (a Assessor) destroy(ctx context.Context, r Request, f findings) Proposal {
	j, f, err := a.bind(ctx, r, ledger.Destroy, f)
	if err = cmp.Or(err, j.call.Unreachable); err == nil {
		err = j.checkNewProvider(ctx, f.record)
	}
	if err != nil {
		return Proposal{Request: r, findings: f, loaded: true, job: &j, stop: err}
	}
	p, f, err := j.plan(ctx, ledger.Destroy, f)
	if err != nil {
		return j.propose(f, err)
	}
	return j.gate(ctx, *p, f)
}

// checkSpelling holds a destroy while the spec has a field that an ordinary CRD would have refused. It may have been meant to keep the resource.
func (r Request) checkSpelling(crd CRD, record state.Record) error {
	if !crd.KeepsUnknown || !record.Occupied() {
		return nil
	}
	if r.Object.Misspelt != nil {
		return problem.Invalid("%v", r.Object.Misspelt)
	}
	for _, name := range document.Keys(r.Object.Arguments) {
		if r.Schema != nil && r.Schema.Fields[name] == nil && name != object.ShareField {
			return problem.Invalid("spec.%s: there is no such field", name)
		}
	}
	return nil
}

// unlock follows a destroy that has failed. Providers read the likes of deletion_protection from
// state, so it proposes to apply a changed spec in place, after which the destroy is tried again.
func (a Assessor) unlock(ctx context.Context, r Request, f findings, failed *problem.Problem) Proposal {
	j, bound, err := a.bind(ctx, r, ledger.Converge, f)
	given := Proposal{Request: r, findings: f, loaded: true, job: &j, stop: failed}
	if err != nil || j.in == nil || j.call.Unreachable != nil || f.record.Facts().ArgumentsDigest == j.call.Digest || j.checkSpec(ctx, f.record) != nil {
		return given
	}
	if f.record.Provider != j.call.Of && !f.record.WasSeenAt(j.place) { // under other settings, its ids may name someone else's resources
		return given
	}
	bound.record = bound.record.With(ledger.Untainted{}) // with a taint it would be a replacement
	p, bound, err := j.planAsItIs(ctx, ledger.Converge, bound)
	if err != nil {
		return given
	}
	if len(p.Changes) == 0 || p.Has(func(c ledger.Change) bool { return c.Action != runner.Update }) {
		p.Discard()
		return given
	}
	if holds := ledger.Decide(bound.record.Ledger, p.Plan.Plan, j.gatePolicy()); len(holds) > 0 && !j.isEnforced() { // where the policy cannot be lowered, it waits as any plan
		differences, _, _ := p.differences(ctx, bound.record) // without them the message is only vaguer
		p.Discard()
		failed.Cause += ". The spec also differs in " + problem.NameSome(differences) + ", and that change needs approval"
		if len(ledger.Decide(bound.record.Ledger, p.Plan.Plan, ledger.Policy{RequireApproval: v1alpha1.ApprovalNever})) == 0 {
			failed.Advice = "To apply it and try again: " + r.key().PatchCommand("requireApproval", `"Never"`)
		}
		return given
	}
	return j.gate(ctx, *p, bound)
}
