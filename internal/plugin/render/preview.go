package render

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/status"
)

// Previewed is what would happen to one object.
type Previewed v1alpha1.PreviewResult

// Changes reports whether applying the manifests would do anything to the object's resource or its record, or try to.
func (p Previewed) Changes() bool {
	return p.Action != v1alpha1.PreviewNone || p.Imports || p.MovedFrom != "" || p.waits() || p.Reason == v1alpha1.PreviewUnplanned
}

func (p Previewed) waits() bool {
	return p.Action != v1alpha1.PreviewFail && !slices.Contains([]string{"", v1alpha1.ReasonSuspended, v1alpha1.ReasonMoved, v1alpha1.ReasonDrifted, v1alpha1.PreviewUnplanned}, p.Reason)
}

var previewOutcomes = map[string]string{
	v1alpha1.PreviewNone:   "will not be changed",
	v1alpha1.PreviewRetain: "will be deleted, and its resource retained",
	v1alpha1.PreviewOrphan: "will be deleted, and its resource left as it is, no longer managed",
	v1alpha1.PreviewMove:   "will be deleted, and its resource moved",
	v1alpha1.PreviewFail:   "will fail",
}

// Tally counts resources, and its last three fields objects.
type Tally struct{ Import, Add, Change, Destroy, Keep, Move, Waiting, Failed, Unplanned int }

// Count sums up a preview. A replacement counts as one to add and one to destroy, as in Terraform.
func Count(results []Previewed) (t Tally) {
	for _, r := range results {
		if r.Plan == nil {
			t.add(r.Action, 1)
		} else {
			t.addResources(r.Plan, 1)
		}
		for counter, counts := range map[*int]bool{&t.Import: r.Imports, &t.Move: r.MovedFrom != "", &t.Waiting: r.waits(), &t.Unplanned: r.Reason == v1alpha1.PreviewUnplanned} {
			if counts {
				*counter++
			}
		}
	}
	return t
}

func (t *Tally) addResources(plan *v1alpha1.Plan, times int) {
	if len(plan.Resources)+int(plan.OmittedResources) == 0 { // that of one resource, or of a module's outputs
		t.add(plan.Action, times)
	}
	for action, n := range status.Actions(plan) {
		t.add(action, int(n)*times)
	}
}

func (t *Tally) add(action string, n int) {
	switch action {
	case "Create":
		t.Add += n
	case "Update":
		t.Change += n
	case "Replace":
		t.Add, t.Destroy = t.Add+n, t.Destroy+n
	case "Delete":
		t.Destroy += n
	case v1alpha1.PreviewRetain, v1alpha1.PreviewOrphan, "Forget":
		t.Keep += n
	case v1alpha1.PreviewFail:
		t.Failed += n
	}
}

func (t Tally) String() string {
	if t == (Tally{}) {
		return "No changes."
	}
	some := func(n int, format string) string {
		if n == 0 {
			return ""
		}
		return fmt.Sprintf(format, n)
	}
	return "Plan: " + some(t.Import, "%d to import, ") + fmt.Sprintf("%d to add, %d to change, %d to destroy", t.Add, t.Change, t.Destroy) +
		some(t.Move, ", %d to move") + some(t.Keep, ", %d to let go of") + "." + some(t.Waiting, " %d would wait.") + some(t.Failed, " %d would fail.") +
		some(t.Unplanned, " %d could not be previewed.")
}

// Preview draws what would change, and ends in a count.
func Preview(results []Previewed, color Color) string {
	return drawPreview(results, color) + color.paint(bold, Count(results).String()) + "\n"
}

// group is one result that stands for those of several objects.
type group struct {
	Previewed
	names []string
}

// alike leaves out the results with nothing to tell. It puts together those of objects whose LotaProvider or LotaModule
// would change, if their plans are alike. Any other plan is shown whole.
func alike(results []Previewed) (groups []group) {
	index := map[string]int{}
	for _, r := range results {
		name, likeness := r.Namespace+"/"+r.Name, fmt.Sprint(r.Kind, r.Action, r.Reason, r.Message, r.Follows, r.Imports, r.MovedFrom, status.Shape(r.Plan))
		switch i, known := index[likeness]; {
		case !r.Changes() && r.Reason == "":
		case known && r.Served:
			groups[i].Plan, groups[i].names = status.Merge(groups[i].Plan, r.Plan), append(groups[i].names, name)
		default:
			if r.Served {
				index[likeness] = len(groups)
			}
			groups = append(groups, group{r, []string{name}})
		}
	}
	return groups
}

func drawPreview(results []Previewed, color Color) string {
	var b strings.Builder
	for _, group := range alike(results) {
		r := group.Previewed
		outcome := cmp.Or(previewOutcomes[r.Action], outcomes[r.Action])
		if r.Plan != nil {
			outcome = outcomeOf(*r.Plan)
		} else if r.Reason == v1alpha1.PreviewUnplanned {
			outcome = "may change"
		}
		if len(group.names) == 1 {
			drawHeading(&b, r.Kind+" "+group.names[0], outcome, color)
		} else {
			drawHeading(&b, fmt.Sprintf("Each of %d %s objects", len(group.names), r.Kind), outcome, color)
			fmt.Fprintf(&b, "  # %s\n", Line(nameSome(group.names, len(group.names))))
		}
		for _, note := range []struct {
			applies bool
			text    string
		}{
			{r.Follows, "it is not among the manifests, and follows one of its sources"},
			{r.Imports, "its resource is imported first"},
			{r.MovedFrom != "", "it takes over the resource of " + r.MovedFrom},
		} {
			if note.applies {
				fmt.Fprintf(&b, "  # %s\n", Line(note.text))
			}
		}
		if r.Plan != nil {
			drawPlan(&b, *r.Plan, color)
		}
		if why := strings.TrimPrefix(r.Reason+": "+r.Message, ": "); why != "" {
			fmt.Fprintf(&b, "  %s %s\n", color.paint(red, "!"), Line(why))
		}
		b.WriteString("\n")
	}
	return b.String()
}

// longestComment keeps within the 65,536 characters that a comment on a pull request may have.
const longestComment = 60_000

var (
	backticks = regexp.MustCompile("`+")
	signs     = regexp.MustCompile(`(?m)^  ([-+!]) `)
)

// PreviewMarkdown is Preview for a pull request. All text from users and providers is inside one fence, which none of it can close.
func PreviewMarkdown(results []Previewed) string {
	text := "**" + Count(results).String() + "**\n"
	details := signs.ReplaceAllString(drawPreview(results, false), "$1   ") // a diff is coloured by its first column
	if details == "" {
		return text
	}
	// A run of backticks takes room twice more, in the fences.
	fence := "```"
	for _, run := range backticks.FindAllString(details, -1) {
		fence = max(fence, run+"`")
	}
	cut := ""
	if room := max(longestComment-2*len(fence), 0); len(details) > room {
		details, cut = details[:strings.LastIndex(details[:room], "\n")+1], "\nThe rest is left out, to fit in a comment. The count covers all of it.\n"
	}
	return fmt.Sprintf("%s\n%sdiff\n%s\n%s\n%s", text, fence, strings.TrimRight(details, "\n"), fence, cut)
}
