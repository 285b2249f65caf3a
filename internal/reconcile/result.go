package reconcile

import (
	"slices"
	"strings"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/publish"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
)

// Result is what a run has done, and how it has ended. Its Request has the Memory for the next one.
type Result struct {
	Request
	// Err is nil if the object is Ready. Otherwise it is a problem, a plain error, or one of the outcomes that need no status.
	Err    error
	Events []Event
	// Again, if set, is the wait before the next run.
	Again time.Duration
	// Drifted says that the resources were found to have drifted.
	Drifted bool

	record state.Record
	// loaded says that the record could be read, asked that a provider was asked something,
	// planned that all resources were read, and applied that a provider was asked for a change.
	loaded, asked, planned, applied bool
	// notes are for the Ready condition, and notesOnFailure only for that of a failure.
	notes, notesOnFailure []string
	// planning and applying are the providers' warnings, up to the last apply and during any.
	planning, applying runner.Diagnostics
	// held says that a plan waits for a person.
	held bool
	// unfinished says that the object is to be assessed anew, at once.
	unfinished bool
}

func resultOf(p Proposal) Result {
	r := Result{Request: p.Request, Again: p.again, Drifted: p.drifted, record: p.record, loaded: p.loaded, asked: p.asked, planned: p.planned, notes: p.notes}
	if r.Memory, r.held = p.memory, len(p.Holds()) > 0; p.job != nil {
		for _, provider := range p.job.call.Providers {
			if provider.Binding.Provider == p.Object.Provider() { // those of a module's providers are not for its objects to see
				r.notesOnFailure = provider.Resolved.Notes
			}
		}
	}
	return r
}

// after returns the result with what an earlier pass of the same run has done.
func (r Result) after(earlier Result) Result {
	r.Events, r.planning, r.applying = slices.Concat(earlier.Events, r.Events), slices.Concat(earlier.planning, r.planning), slices.Concat(earlier.applying, r.applying)
	r.Drifted, r.asked, r.planned, r.applied = r.Drifted || earlier.Drifted, r.asked || earlier.asked, r.planned || earlier.planned, r.applied || earlier.applied
	if r.Err == nil && !r.unfinished {
		r.Memory.failedApply = ""
	}
	return r
}

// withWarnings returns the result with those of one plan and of its apply. Judged says that the apply has run
// the check blocks. Their warnings then take the place of the plan's, and last only until the next check.
func (r Result) withWarnings(planning, applying runner.Diagnostics, judged bool) Result {
	if judged {
		planning = append(slices.DeleteFunc(planning, ofCheck), slices.DeleteFunc(slices.Clone(applying), func(d runner.Diagnostic) bool { return !d.OfCheck })...)
	}
	r.planning, r.applying = slices.Concat(r.planning, planning), slices.Concat(r.applying, slices.DeleteFunc(slices.Clone(applying), ofCheck))
	return r
}

func ofCheck(d runner.Diagnostic) bool { return d.OfCheck }

// Report is a result as users see it.
type Report struct {
	Status v1alpha1.ObjectStatus
	// Problem is nil if the object is Ready. Message is that of the Ready condition.
	Problem *problem.Problem
	Message string
	// Retry says that the next run is to come soon, and ever later if the problem stays.
	Retry bool
	// Applied says that the warnings are those of an apply, which no later run would hear again.
	Applied bool
}

// Report returns the status that follows from the result. All of it is redacted last, when the run knows all its secrets.
// Edited says that the status was about another generation when the run began.
func (r Result) Report(edited bool) Report {
	var record *state.Record
	if r.loaded {
		record = &r.record
	}
	out := Report{Status: publish.Status(r.Definition, record, r.planned), Problem: problem.From(r.Err, v1alpha1.ReasonPlanFailed), Applied: r.applied}
	if out.Status.Warnings = r.warnings(edited); r.Idle != nil { // only an object that has claimed its record can lose it
		out.Status.StateSecret = r.Object.Status.StateSecret
	}
	p, generation := out.Problem, r.Object.Generation
	if p == nil {
		out.Message = strings.Join(append([]string{r.Words.Ready}, r.notes...), " ")
		out.Status.Conditions = status.Ready(out.Status.Conditions, generation, out.Message)
		return out
	}
	if p.Kind() == problem.Transient {
		p.Advice = strings.Join(slices.Concat(r.notesOnFailure, r.notes, []string{p.Advice}), " ")
	}
	// A record that is damaged may be in the middle of a restore, and its chunks are not watched.
	out.Message, out.Retry = status.Message(p, r.Redactor), p.Kind() == problem.Transient || p.Reason == v1alpha1.ReasonStateLost && !r.loaded
	out.Status.Conditions, out.Status.Plan = status.NotReady(out.Status.Conditions, generation, p, out.Message), p.Plan
	return out
}

func (r Result) warnings(edited bool) []string {
	old := r.Object.Status.Warnings
	if edited {
		old = nil
	}
	heard := slices.Concat(r.planning, r.Warnings.Take())
	planning := status.Warnings(heard, r.Redactor)
	switch {
	case r.applied:
		return status.AfterApply(planning, status.Warnings(r.applying, r.Redactor))
	case r.Ticket != nil && !r.isOnRevision(r.record): // the checks of its own revision are what tells whether one newly fails
		return status.Bounded(r.Object.Status.Warnings, status.Warnings(slices.DeleteFunc(heard, ofCheck), r.Redactor))
	case r.asked:
		return status.AfterCheck(old, planning)
	default:
		return old
	}
}

// LetGo returns the result of an object that LOTA is done with, and that is still there for another cause.
func (r Result) LetGo(why *problem.Problem) Result {
	r.Err, r.loaded = why, false
	return r
}

// NeedsNoStatus reports whether the run has ended in a way that says nothing about the object.
func (r Result) NeedsNoStatus() bool { return isSilent(r.Err) }
