package render

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
)

// RunHeading says in one line which apply a run is of, and how that has ended.
func RunHeading(run v1alpha1.LotaRun) string {
	return Line(fmt.Sprintf("%s, applied at %s: %s", object.KeyOfSubject(run.Spec.Object), run.Spec.Started.UTC().Format(time.RFC3339), run.Spec.Outcome))
}

// Lines returns those of a log, each with its line break, and unable to steer the terminal.
func Lines(log string) (lines []string) {
	for line := range strings.Lines(log) {
		lines = append(lines, printers.EscapeTerminal(line))
	}
	return lines
}

// Runs draws all that some runs tell.
func Runs(runs []v1alpha1.LotaRun, color Color) string {
	texts := make([]string, len(runs))
	for i, run := range runs {
		var b strings.Builder
		spec := run.Spec
		fmt.Fprintln(&b, color.paint(bold, RunHeading(run)))
		for _, fact := range [][2]string{
			{"Plan", spec.Plan.ID}, {"Cause", string(spec.Cause)}, {"Approved by", spec.ApprovedBy}, {"Served by", spec.Provider},
			{"Revision", strings.TrimPrefix(fmt.Sprint(spec.Revision), "0")}, {"Source", spec.Source},
		} {
			if fact[1] != "" {
				fmt.Fprintf(&b, "  %-12s %s\n", fact[0]+":", Line(fact[1]))
			}
		}
		b.WriteString("\n")
		drawHeading(&b, "The plan was that it", outcomeOf(spec.Plan), color)
		drawPlan(&b, spec.Plan, color)
		for _, resource := range spec.Resources {
			if resource.Outcome != v1alpha1.OutcomeSucceeded {
				fmt.Fprintf(&b, "%s %s\n", color.paint(red, "!"), Line(resource.Address+": "+string(resource.Outcome)))
			}
		}
		if spec.Log != "" {
			b.WriteString("\n" + strings.Join(Lines(spec.Log), ""))
		}
		texts[i] = b.String()
	}
	return strings.Join(texts, "\n")
}
