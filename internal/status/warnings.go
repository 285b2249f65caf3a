package status

import (
	"slices"
	"strings"

	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
)

// MostWarnings bounds the warnings in a status.
const MostWarnings = 10

// applyPrefix marks a warning that only an apply gives. No check would give it again, so it stays until the next change.
const applyPrefix = "In the last apply: "

// Warnings returns a provider's warnings, fit to be shown.
func Warnings(all runner.Diagnostics, redactor *redact.Redactor) []string {
	var shown []string
	for _, text := range all.Texts() {
		shown = append(shown, quote(text, redactor, mostValueBytes))
	}
	return Bounded(shown)
}

// Bounded returns the first of the warnings, each once.
func Bounded(warnings ...[]string) (kept []string) {
	for _, warning := range slices.Concat(warnings...) {
		if len(kept) < MostWarnings && !slices.Contains(kept, warning) {
			kept = append(kept, warning)
		}
	}
	return kept
}

// AfterApply returns the warnings of an object whose plan and apply gave these.
func AfterApply(planning, applying []string) []string {
	var own []string
	for _, warning := range applying {
		if !slices.Contains(planning, warning) {
			own = append(own, applyPrefix+warning)
		}
	}
	return Bounded(own, planning)
}

// AfterCheck returns the warnings of an object that showed old, and whose check gave these.
func AfterCheck(old, checking []string) []string {
	return Bounded(slices.DeleteFunc(slices.Clone(old), func(warning string) bool { return !strings.HasPrefix(warning, applyPrefix) }), checking)
}

// NewlyFailingCheck returns the warning of a check block that is not among those which a status showed, or "".
// Its place is left out of the comparison, since that moves with the files.
func NewlyFailingCheck(shown []string, all runner.Diagnostics, redactor *redact.Redactor) string {
	for _, d := range all {
		words := quote(runner.Diagnostic{Summary: d.Summary, Detail: d.Detail}.String(), redactor, mostValueBytes)
		words = words[:min(len(words), mostValueBytes/2)] // the status may have cut its end off
		if d.OfCheck && !strings.Contains(d.Summary, "known after apply") && !slices.ContainsFunc(shown, func(old string) bool { return strings.Contains(old, words) }) {
			return quote(d.String(), redactor, mostValueBytes)
		}
	}
	return ""
}
