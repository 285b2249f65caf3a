package render

import (
	"fmt"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
)

// barWidth is that of a wave's bar.
const barWidth = 20

var standings = map[v1alpha1.RolloutState]string{
	v1alpha1.StateFailed: "failed", v1alpha1.StateAwaitingApproval: "waiting for approval", v1alpha1.StateHeld: "waiting for an approval of its own",
	v1alpha1.StateChanging: "changing", v1alpha1.StatePending: "next in line", v1alpha1.StatePassedOver: "passed over", v1alpha1.StatePlanning: "being planned",
}

// Rollout draws how far one has come, and the plans of the objects that have yet to arrive.
func Rollout(s v1alpha1.RolloutStatus, color Color) string {
	var b strings.Builder
	fmt.Fprintln(&b, color.paint(bold, Line(fmt.Sprintf("From revision %d to %d: %s", s.From, s.To, s.Phase))))
	for i, wave := range s.Waves {
		if wave.Objects > 0 {
			done := int(min(max(wave.Arrived, 0), wave.Objects) * barWidth / wave.Objects)
			fmt.Fprintf(&b, "  wave %d  [%s%s]  %d of %d\n", i+1, strings.Repeat("#", done), strings.Repeat(".", barWidth-done), wave.Arrived, wave.Objects)
		}
	}
	b.WriteString("\n" + Groups(s.Groups, color))
	if s.OmittedObjects > 0 {
		fmt.Fprintf(&b, "# and %d more objects, too many for the status\n\n", s.OmittedObjects)
	}
	return b.String() + Line(s.Message) + "\n"
}

// Groups draws some of a rollout's.
func Groups(groups []v1alpha1.RolloutGroup, color Color) string {
	var b strings.Builder
	for _, group := range groups {
		drawHeading(&b, fmt.Sprintf("Wave %d, %s:", group.Wave, standings[group.State]), nameSome(group.Objects, int(group.Count)), color)
		if group.Plan != nil {
			drawPlan(&b, *group.Plan, color)
		}
		if group.Message != "" {
			fmt.Fprintf(&b, "  %s %s\n", color.paint(red, "!"), Line(group.Message))
		}
		b.WriteString("\n")
	}
	return b.String()
}

// mostNamed is how many objects of a group are.
const mostNamed = 10

func nameSome(names []string, all int) string {
	names = names[:min(len(names), mostNamed)]
	if all > len(names) {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), all-len(names))
	}
	return strings.Join(names, ", ")
}

// CountGroups sums up the plans of all the objects in some groups.
func CountGroups(groups []v1alpha1.RolloutGroup) (t Tally) {
	for _, group := range groups {
		if group.Plan != nil {
			t.addResources(group.Plan, int(group.Count))
		}
	}
	return t
}
