package reconcile

import (
	"context"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/subject"
)

func (j job) gatePolicy() ledger.Policy {
	policy := ledger.Policy{RequireApproval: j.Policy().RequireApproval, OnMissing: j.Policy().OnMissing}
	if j.in != nil && !j.isEnforced() {
		policy.AutoApprove, policy.AutoApproveAddresses = j.in.AutoApprove, j.in.AutoApproveAddresses
	}
	if j.Object.Terminating() {
		policy.DeletedAt = j.Object.DeletionTimestamp.Time
	}
	return policy
}

// gate proposes to apply a plan if nothing holds it, or if a person has approved just this plan with just these holds.
func (j job) gate(ctx context.Context, p plan, f findings) Proposal {
	proposal, policy := j.propose(f, nil), j.gatePolicy()
	proposal.next = &p
	if p.objections, proposal.stop = j.review(ctx, p); proposal.stop != nil {
		return proposal
	}
	policy.HeldByRule = len(p.objections) > 0
	if p.holds = ledger.Decide(f.record.Ledger, p.Plan.Plan, policy); len(p.holds) > 0 {
		proposal = j.hold(ctx, proposal)
	} else if j.Ticket != nil && !j.isOnRevision(f.record) { // keepToTicket sees to it that this is the plan which was approved
		p.approvedAs, p.approvedBy = j.Ticket.Approval.ID, j.Ticket.Approval.By
	}
	if proposal.stop == nil && p.Goal != ledger.Observe {
		proposal.stop = j.checkMayChange()
	}
	return proposal
}

// hold stops a proposal whose plan has holds, unless that has been approved.
func (j job) hold(ctx context.Context, proposal Proposal) Proposal {
	p := *proposal.next
	j.noteDoubts(p.Place, proposal.findings)
	if proposal.stop = p.MarkUnsteady(ctx); proposal.stop != nil {
		return proposal
	}
	details, err := p.details(ctx)
	if proposal.stop = err; err != nil {
		return proposal
	}
	if !ledger.Approvable(p.Plan.Plan, p.holds) {
		proposal.stop = proposal.afterFailedApply(j.explain(p, details, proposal.record, ""))
		return proposal
	}
	content := j.contentOf(p, details, proposal)
	if t := j.Ticket; t != nil && t.Approval.ID != "" && ledger.AreOfPolicy(p.holds) && !j.isOnRevision(proposal.record) && proposal.record.Digest(content) == t.Approval.Digest {
		p.approvedAs, p.approvedBy, proposal.next = t.Approval.ID, t.Approval.By, &p
		return proposal
	}
	id, proposal := j.name(ctx, content, proposal)
	if proposal.stop != nil {
		return proposal
	}
	authority := j.Terms.Authority
	verdict, err := authority.Judge(ctx, j.assessor.Approvals, j.Object, id)
	if proposal.stop = err; err != nil || verdict.Approved {
		p.approvedAs, p.approvedBy, proposal.next = id, verdict.By, &p
		return proposal
	}
	waiting := j.explain(p, details, proposal.record, id)
	if len(authority.Approvers) > 0 {
		waiting.Cause += ". Only an approver of " + authority.Server.String() + " can approve it"
	}
	if verdict.Remark != "" {
		waiting.Cause += ". " + verdict.Remark
	}
	waiting.Plan = p.showWith(details, id, j.Redactor)
	waiting.Plan.ApproveIn = authority.Namespace()
	proposal.stop = proposal.afterFailedApply(waiting)
	return proposal
}

// contentOf returns what a plan's id covers: where it acts, what it does, and every cause that holds it. None of that is prose.
func (j job) contentOf(p plan, details map[ledger.Address]subject.Detail, proposal Proposal) document.List {
	content := document.List{j.call.Settings.Arguments, j.call.Settings.Env, j.call.Version}
	unsteady := false
	for _, c := range p.Changes {
		content = append(content, c.Address, c.Action, proposal.record.Instance(c.Stored()).ID(), c.Requested, c.KeepsOld, c.Shared)
		if c.LeavesOld || c.Unfamiliar != "" {
			content = append(content, c.LeavesOld, c.Unfamiliar)
		}
		if c.Shared != ledger.Different {
			content = append(content, c.Holder)
		}
		// What is only thrown away is left out: a gauge among it would never let an approval match.
		for _, change := range details[c.Address].Changes {
			if change.Unsteady { // what it is made from stands in for it, or no approval could ever match
				content = append(content, change.Path[0], change.Before, change.MadeFrom)
				unsteady = true
			} else if c.Action != runner.Delete && change.After != document.Value(document.Unknown{}) {
				content = append(content, change.Path.String(), change.Before, change.After)
			}
		}
	}
	if unsteady {
		content = append(content, j.call.Digested)
	}
	for _, objection := range p.objections {
		content = append(content, objection)
	}
	for _, hold := range p.holds {
		content = append(content, hold.Cause, hold.Change.Address)
		if hold.Cause == ledger.OtherServer {
			content = append(content, proposal.record.Doubts(hold.Change.Address, p.Place))
		}
	}
	return content
}

// name returns the id of a plan with this content, and the proposal with what has to be stored for that id to last.
func (j job) name(ctx context.Context, content document.List, proposal Proposal) (string, Proposal) {
	if record := proposal.record; record.Stored() || record.Occupied() {
		proposal.record = record.With(ledger.Held{Plan: proposal.next.Plan.Plan, Digest: record.Digest(content), Deleted: j.Object.Terminating()})
		return proposal.record.PlanID(), proposal
	}
	key, err := j.Records.PlanKey(ctx)
	if proposal.stop = err; key == nil && err == nil {
		key = []byte(j.Clock.NewID())
		proposal.newPlanKey = key
	}
	return ledger.ShortID(ledger.Digest(key, content, j.Object.UID, j.Object.Generation, j.lineage())), proposal
}
