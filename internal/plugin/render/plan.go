// Package render draws what the plugin shows to people: plans, dependency trees
// and starter manifests. It is pure.
package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
)

// Waiting is a plan that has not been applied, and why.
type Waiting struct {
	Object  object.Key    `json:"object"`
	Reason  string        `json:"reason"`
	Message string        `json:"message"`
	Plan    v1alpha1.Plan `json:"plan"`
}

// Color says whether text is coloured.
type Color bool

// ANSI codes.
const (
	bold   = "1"
	red    = "31"
	green  = "32"
	yellow = "33"
)

func (c Color) paint(code, text string) string {
	if !c {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

var outcomes = map[string]string{
	"Create": "will be created", "Update": "will be updated in place",
	"Replace": "must be replaced: destroyed, then created again", "Delete": "will be destroyed",
	"Forget": "will be left as it is, and no longer managed",
}

// Plan draws a plan as Terraform would.
func Plan(w Waiting, color Color) string {
	var b strings.Builder
	outcome := outcomeOf(w.Plan)
	if w.Reason == v1alpha1.ReasonDrifted {
		outcome = "has drifted, and is only observed"
	}
	drawHeading(&b, w.Object.String(), outcome, color)
	drawPlan(&b, w.Plan, color)
	fmt.Fprintf(&b, "\nPlan %s. %s\n", Line(w.Plan.ID), Line(w.Reason+": "+w.Message))
	return b.String()
}

func outcomeOf(plan v1alpha1.Plan) string {
	if n := len(plan.Resources) + int(plan.OmittedResources); n > 0 {
		return fmt.Sprintf("will change %d of its resources", n)
	}
	return outcomes[plan.Action]
}

func drawHeading(b *strings.Builder, subject, outcome string, color Color) {
	fmt.Fprintf(b, "%s\n", color.paint(bold, Line("# "+subject+" "+outcome)))
}

func drawPlan(b *strings.Builder, plan v1alpha1.Plan, color Color) {
	drawChanges(b, plan.Changes, color)
	for _, resource := range plan.Resources {
		b.WriteString("\n")
		drawHeading(b, resource.Address, outcomes[resource.Action], color)
		if len(resource.Holds) > 0 {
			fmt.Fprintf(b, "  %s %s\n", color.paint(red, "!"), Line("waits: "+strings.Join(resource.Holds, ", ")))
		}
		drawChanges(b, resource.Changes, color)
	}
	if plan.OmittedChanges > 0 {
		fmt.Fprintf(b, "    # and %d more changes, too many for the object's status\n", plan.OmittedChanges)
	}
	if plan.OmittedResources > 0 {
		fmt.Fprintf(b, "\n# and %d more resources, too many for the object's status\n", plan.OmittedResources)
	}
}

// Changes counts the attributes that a plan changes.
func (w Waiting) Changes() int {
	n := len(w.Plan.Changes) + int(w.Plan.OmittedChanges)
	for _, resource := range w.Plan.Resources {
		n += len(resource.Changes)
	}
	return n
}

func drawChanges(b *strings.Builder, changes []v1alpha1.Change, color Color) {
	width := 0
	for _, change := range changes {
		width = max(width, len([]rune(change.Path)))
	}
	for _, change := range changes {
		before, after := value(change.Before), value(change.After)
		sign, text := color.paint(yellow, "~"), before+" -> "+after
		switch {
		case before == "null":
			sign, text = color.paint(green, "+"), after
		case after == "null":
			sign = color.paint(red, "-")
		}
		if change.ForcesReplacement {
			text += color.paint(red, " # forces replacement")
		}
		fmt.Fprintf(b, "  %s %-*s = %s\n", sign, width, Line(change.Path), text)
	}
}

// longestInline is the length up to which a list or an object stays on one line.
const longestInline = 60

func value(v *apiextensionsv1.JSON) string {
	if v == nil || len(v.Raw) == 0 {
		return "null"
	}
	var text string
	if json.Unmarshal(v.Raw, &text) == nil && (text == v1alpha1.ValueSensitive || text == v1alpha1.ValueUnknown || text == v1alpha1.ValueDiffers) {
		return text
	}
	var indented bytes.Buffer
	if len(v.Raw) > longestInline && json.Indent(&indented, v.Raw, "    ", "  ") == nil {
		return indented.String()
	}
	return string(v.Raw)
}

// Line returns a provider's or a user's text on one line, unable to steer the
// terminal: it could otherwise paint over the plan that is about to be approved.
func Line(text string) string {
	return printers.EscapeTerminal(strings.Join(strings.Fields(text), " "))
}
