package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/installation"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/store"
)

// errUnsynced stops an assessment whose record may differ from the store's.
var errUnsynced = errors.New("the record has yet to be compared with the store")

// assess is Assess, after the record and the store have been made to agree.
func (e Executor) assess(ctx context.Context, a Assessor, r Request) Proposal {
	p := a.Assess(ctx, r)
	if !errors.Is(p.stop, errUnsynced) {
		return p
	}
	err := e.Records.Sync(ctx, r.key())
	if why := problem.In(err); why != nil && why.Kind() == problem.Terminal {
		r.unusable = err // a deletion that leaves the resource needs no record
	} else if err != nil && (r.Idle == nil || !errors.Is(err, store.ErrNotOwner)) {
		p.stop = err
		return p
	}
	r.synced = true
	p = a.Assess(ctx, r)
	p.synced = false
	return p
}

// rehearse is the run of an object in a cluster that may change nothing. It says what would happen.
func (e Executor) rehearse(ctx context.Context, a Assessor, r Request) Result {
	standby := r.Idle.Reason == v1alpha1.ReasonStandby
	letGo := func() Result {
		return Result{Request: r, Err: cmp.Or(e.Object.Mark(ctx, false, object.Lineage(r.Object)), problem.ErrGone)}
	}
	if r.Object.Terminating() && standby {
		return letGo()
	}
	r.synced = !standby // a new installation has no store, or an empty one
	p := e.assess(ctx, a, r)
	defer p.Discard()
	if p.disposal != nil && slices.Contains([]ledger.Disposal{ledger.LetGo, ledger.Forget, ledger.Retain}, *p.disposal) {
		return letGo()
	}
	result := resultOf(p)
	prospect, err := p.Prospect(ctx)
	if result.Drifted, result.Again, result.Err = false, 0, err; err != nil {
		return result
	}
	idle := *r.Idle
	idle.Cause, result.Err = idle.Cause+". "+foretell(prospect), &idle
	if prospect.Plan != nil {
		idle.Plan = prospect.Plan
		idle.Plan.ID = ledger.ShortID(ledger.Digest(nil, r.Object.UID)) // no approval has this form
	}
	if standby {
		result = e.keepSecret(ctx, p, result, result.record.ServesWhile(idle.Reason))
	}
	return result
}

// foretell says what a run would do.
func foretell(p Prospect) string {
	var sentences []string
	if p.Imports {
		sentences = append(sentences, "It would import a resource")
	}
	if p.Action != v1alpha1.PreviewNone && p.Action != v1alpha1.PreviewFail {
		sentences = append(sentences, "Its plan is to "+strings.ToLower(p.Action))
	}
	if p.Reason != "" {
		sentences = append(sentences, "It would be "+p.Reason+": "+strings.TrimSuffix(p.Message, "."))
	}
	return cmp.Or(strings.Join(sentences, ". "), installation.NoChange)
}
