package reconcile

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/subject"
)

// Event is something that has been done, in words that are safe to show.
type Event struct {
	Warning         bool
	Reason, Message string
}

// chronicle turns what one apply has done into entries of the history, and into Events.
type chronicle struct {
	job
	plan    plan
	details map[ledger.Address]subject.Detail
	cause   v1alpha1.Cause
	// revision is the number of the LotaModule's, or 0.
	revision int32
	// earlier is the history from before the apply.
	earlier []v1alpha1.HistoryEntry
}

// deeds has the reason of each action's Event, and its verb, in the order in which they are told.
var deeds = []struct {
	action       runner.Action
	reason, verb string
}{
	{runner.Create, "Created", "created"}, {runner.Update, "Updated", "updated"}, {runner.Replace, "Replaced", "replaced"},
	{runner.Forget, "Forgotten", "let go"}, {runner.Delete, "Destroyed", "destroyed"},
}

func entryAt(now time.Time, action runner.Action, cause v1alpha1.Cause) v1alpha1.HistoryEntry {
	return v1alpha1.HistoryEntry{Time: metav1.NewTime(now.Truncate(time.Second)), Action: string(action), Cause: cause}
}

func (r Request) remember(history []v1alpha1.HistoryEntry, entry v1alpha1.HistoryEntry) []v1alpha1.HistoryEntry {
	return status.Remember(history, entry, r.Redactor)
}

// causeOf returns what a plan comes from, given the record from before it.
func (j job) causeOf(p plan, record state.Record) v1alpha1.Cause {
	if j.Object.Terminating() {
		return v1alpha1.CauseSpec
	}
	last, present := record.MadeFrom, j.origins(record)
	if record.Matches(j.call.Digest) {
		last.Spec = present.Spec // another spelling of the same arguments causes nothing
	}
	return status.CauseOf(last, present, p.Has(func(c ledger.Change) bool { return c.Requested }))
}

// entryOf returns the entry for all that has been done of one action, and how many resources that is.
// The end of an old copy is left out, since it is a part of the replacement that has its own entry.
func (c chronicle) entryOf(action runner.Action, done map[ledger.Address]runner.Action) (entry v1alpha1.HistoryEntry, count int) {
	entry = entryAt(c.Clock.Now(), action, c.cause)
	for _, change := range c.plan.Changes {
		did := done[change.Address]
		if change.Releases() && did == runner.Create {
			did = runner.Replace
		} else if change.Releases() {
			did = runner.Forget
		}
		if did == action && change.Address.OldCopy == "" {
			change.Action = action
			entry.Paths, count = append(entry.Paths, pathsOf(change, c.details[change.Address])...), count+1
		}
	}
	entry.PlanID, entry.ApprovedBy, entry.Revision = c.plan.approvedAs, c.plan.approvedBy, c.revision
	return entry, count
}

func (c chronicle) history(done map[ledger.Address]runner.Action) []v1alpha1.HistoryEntry {
	history := c.earlier
	for _, deed := range deeds {
		if entry, count := c.entryOf(deed.action, done); count > 0 {
			history = c.remember(history, entry)
		}
	}
	return history
}

func (c chronicle) events(done map[ledger.Address]runner.Action) (events []Event) {
	if c.plan.Has(func(change ledger.Change) bool { return change.Address.OldCopy != "" && done[change.Address] != "" }) {
		events = append(events, Event{Reason: "OldCopyDestroyed", Message: "The resource that was replaced is destroyed."})
	}
	for _, deed := range deeds {
		entry, count := c.entryOf(deed.action, done)
		if count == 0 || deed.action == runner.Forget && c.plan.Has(ledger.Change.Releases) { // a release has an Event of its own
			continue
		}
		what := "The resource was"
		if count > 1 {
			what = fmt.Sprint(count, " resources were")
		}
		events = append(events, Event{Reason: deed.reason, Message: fmt.Sprintf("%s %s. %s", what, deed.verb, status.Explain(c.remember(nil, entry)[0]))})
	}
	return events
}

func (p Proposal) eventsOfTakeovers() (events []Event) {
	var imported []ledger.Address
	for _, t := range p.taken {
		if t.importID != "" && !slices.Contains(imported, t.at) {
			imported = append(imported, t.at)
		} else if t.importID == "" {
			events = append(events, Event{Reason: "Recovered", Message: "The resource that a cut-off create had made was found, and is this object's."})
		}
	}
	if len(imported) > 0 {
		events = append(events, Event{Reason: "Imported", Message: "The resource was imported" + p.named(imported...) + "."})
	}
	return events
}
