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
