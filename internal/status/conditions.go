// Package status builds what users see of an object: its conditions, its
// attributes and its plan, redacted and bounded in size. It is pure.
package status

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/redact"
)

const mostCauseBytes = 3000

var colourCode = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`)

// Message returns a problem in words that are safe to show. Every condition,
// Event and log line about a problem gets its text here.
func Message(p *problem.Problem, redactor *redact.Redactor) string {
	return strings.TrimSpace(strings.TrimRight(quote(p.Cause, redactor, mostCauseBytes), ".") + ". " + p.Advice)
}

// Gist returns the start of another object's message, without the commands that are for that object.
func Gist(message string) string {
	if before, _, hasCommand := strings.Cut(message, "kubectl "); hasCommand {
		message = before[:max(strings.LastIndex(before, ". "), 0)]
	}
	return shorten(message, mostCauseBytes/6)
}

// quote returns a provider's words on one line. Cutting comes after redacting, or half of a secret could be left.
func quote(text string, redactor *redact.Redactor, most int) string {
	return shorten(strings.Join(strings.Fields(redactor.Message(colourCode.ReplaceAllString(text, ""))), " "), most)
}

func shorten(text string, most int) string {
	if len(text) > most {
		text = text[:most] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

// Ready returns the conditions of a generation that is applied.
func Ready(old []metav1.Condition, generation int64, message string) []metav1.Condition {
	return replace(old, metav1.Condition{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonReady,
		Message: message, ObservedGeneration: generation,
	})
}

// NotReady returns the conditions of a generation that has a problem, whose Message is given.
func NotReady(old []metav1.Condition, generation int64, p *problem.Problem, message string) []metav1.Condition {
	ready := metav1.Condition{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: p.Reason,
		Message: message, ObservedGeneration: generation,
	}
	why := ready
	why.Type, why.Status = v1alpha1.ConditionReconciling, metav1.ConditionTrue
	if p.Kind() == problem.Terminal && p.Reason != v1alpha1.ReasonAwaitingApproval { // tools roll back what is Stalled
		why.Type = v1alpha1.ConditionStalled
	}
	if p.Reason == v1alpha1.ReasonSuspended { // nothing is under way, and nothing is wrong
		return replace(old, ready)
	}
	return replace(old, ready, why)
}

// replace keeps the time of each condition whose status stays.
func replace(old []metav1.Condition, wanted ...metav1.Condition) []metav1.Condition {
	conditions := slices.DeleteFunc(slices.Clone(old), func(c metav1.Condition) bool {
		return meta.FindStatusCondition(wanted, c.Type) == nil
	})
	for _, condition := range wanted {
		meta.SetStatusCondition(&conditions, condition)
	}
	return conditions
}
