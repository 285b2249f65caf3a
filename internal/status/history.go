package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/redact"
)

const (
	mostEntries   = 10
	mostPaths     = 10
	mostPathBytes = 200
)

// Origins are digests of what a resource is made from. Their JSON is a released format.
type Origins struct {
	// Spec is of the object's own arguments and valuesFrom, and Arguments of what those resolve to.
	Spec      string `json:"spec"`
	Arguments string `json:"arguments"`
	// Source is of the provider or the module, with its version.
	Source string `json:"source"`
}

// CauseOf returns what a change comes from, given the origins that the resource last matched and the present ones.
func CauseOf(last, present Origins, requested bool) v1alpha1.Cause {
	switch {
	case requested:
		return v1alpha1.CauseRequest
	case last.Spec != present.Spec:
		return v1alpha1.CauseSpec
	case last.Source != present.Source:
		return v1alpha1.CauseSource
	case last.Arguments != present.Arguments:
		return v1alpha1.CauseInput
	default:
		return v1alpha1.CauseDrift
	}
}

// Remember returns a history with one more entry, whose paths it bounds and redacts.
func Remember(history []v1alpha1.HistoryEntry, entry v1alpha1.HistoryEntry, redactor *redact.Redactor) []v1alpha1.HistoryEntry {
	paths := entry.Paths
	entry.Paths = nil
	for _, path := range paths {
		if len(entry.Paths) == mostPaths {
			break
		}
		if path = shorten(redactor.Text(path), mostPathBytes); !slices.Contains(entry.Paths, path) {
			entry.Paths = append(entry.Paths, path)
		}
	}
	return append([]v1alpha1.HistoryEntry{entry}, history[:min(len(history), mostEntries-1)]...)
}

var causeWords = map[v1alpha1.Cause]string{
	v1alpha1.CauseSpec:    "the spec asked for it",
	v1alpha1.CauseInput:   "an input changed",
	v1alpha1.CauseDrift:   "it had drifted",
	v1alpha1.CauseRequest: "the replace annotation asked for it",
	v1alpha1.CauseSource:  "its provider or module changed",
}

// Explain returns what an Event says of an entry, after saying what was done.
func Explain(entry v1alpha1.HistoryEntry) string {
	text := fmt.Sprintf("Cause: %s (%s).", entry.Cause, causeWords[entry.Cause])
	if len(entry.Paths) > 0 {
		text += " Paths: " + strings.Join(entry.Paths, ", ") + "."
	}
	if entry.PlanID != "" {
		text += " Approved plan: " + entry.PlanID + "."
	}
	if entry.ApprovedBy != "" {
		text += " Approved by: " + entry.ApprovedBy + "."
	}
	return text
}
