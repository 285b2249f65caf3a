// Package reconcile is the path of one object, whatever its kind. An Assessor works out what would happen, as a
// Proposal, and cannot write. An Executor carries a proposal out. A preview is the first without the second.
//
// Neither knows of Kubernetes clients. What differs between kinds is in package subject, and every safety rule is in package ledger.
package reconcile

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/approval"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/subject"
)

// Request is one object, with all that serves it.
type Request struct {
	subject.Definition
	Memory Memory
	// StandIn says that the object is gone, and that this one only stands in for it. It has no arguments, and nobody to approve a plan.
	StandIn bool
	// Idle, if set, says why this cluster may change nothing.
	Idle *problem.Problem

	// namespace is the object's, as it was before the plan.
	namespace object.Namespace
	// synced says that the record has just been compared with the store.
	synced bool
	// unusable is set if that has found a problem which no retry mends.
	unusable error
	// failedDestroy is set for the pass that follows a destroy which has failed.
	failedDestroy *problem.Problem
}

// Memory is what is remembered of an object between its runs. Losing it costs at most a retry, or a part of a message.
type Memory struct {
	// wasClean says that the last plan was empty.
	wasClean bool
	// failedLooks counts the looks before a create, in a row, that have failed.
	failedLooks int
	// published is when the object's Secret was last written.
	published time.Time
	// failedApply is the redacted cause of the last apply, if it failed. A hold that follows repeats it.
	failedApply string
	// turnedAway is set while a change waits for a provider's process.
	turnedAway *turnedAway
}

// SystemClock implements subject.Clock.
type SystemClock struct{}

// Now returns the time as a record can hold it.
func (SystemClock) Now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// NewID returns a random text.
func (SystemClock) NewID() string { return strings.ToLower(rand.Text()) }

// mostPasses is more than the longest run needs: the end of a move that was cut off, a move, a destroy that fails, an update and a destroy.
const mostPasses = 8

// Run takes an object as far as it can go now. Most runs are one pass of Assess and Execute.
func Run(ctx context.Context, a Assessor, e Executor, r Request) Result {
	if r.Idle != nil {
		return e.rehearse(ctx, a, r)
	}
	if err := e.RestoreMarks(ctx, r.Object, r.Clock.Now()); err != nil {
		return Result{Request: r, Err: err}
	}
	var earlier Result
	for range mostPasses {
		result := e.Execute(ctx, e.assess(ctx, a, r)).after(earlier)
		if !result.unfinished {
			result.answerTicket()
			return result
		}
		earlier, r = result, result.Request
	}
	earlier.Err = problem.ErrStale
	return earlier
}

func (r Request) key() object.Key { return r.Object.Key() }

// Policy returns the object's, with the defaults and the floor of its LotaProvider or LotaModule.
func (r Request) Policy() object.Policy {
	policy := r.Object.Policy(r.Terms.Defaults)
	policy.RequireApproval = approval.Stricter(policy.RequireApproval, r.Terms.Authority.Floor())
	return policy
}

// isEnforced reports whether the object cannot turn approvals off.
func (r Request) isEnforced() bool { return r.Terms.Authority.Floor() != v1alpha1.ApprovalNever }

// requests returns what the object's annotations ask for.
func (r Request) requests() ledger.Requests {
	annotations := r.Object.Annotations
	return ledger.Requests{
		Replace: annotations[v1alpha1.AnnotationReplace], Untaint: annotations[v1alpha1.AnnotationUntaint],
		Forget: strings.TrimSpace(annotations[v1alpha1.AnnotationForget]), AcceptRestore: strings.TrimSpace(annotations[v1alpha1.AnnotationAcceptRestore]),
	}
}

func (r Request) lineage() string { return object.Lineage(r.Object) }

func (r Request) owns(l ledger.Ledger) bool { return l.BelongsTo(r.Object.UID, r.lineage()) }
