package render

import (
	"math/rand/v2"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
)

func TestAPreviewIsCountedAsTerraformWould(t *testing.T) {
	for results, want := range map[string]string{
		`[{action: None}, {action: None, reason: Suspended}]`:                                                                            "No changes.",
		`[{action: Create}, {action: Replace, reason: AwaitingApproval}]`:                                                                "Plan: 2 to add, 0 to change, 1 to destroy. 1 would wait.",
		`[{action: Update, imports: true}, {action: Fail, reason: Denied}]`:                                                              "Plan: 1 to import, 0 to add, 1 to change, 0 to destroy. 1 would fail.",
		`[{action: None, movedFrom: a/b}, {action: Move}, {action: Retain}]`:                                                             "Plan: 0 to add, 0 to change, 0 to destroy, 1 to move, 1 to let go of.",
		`[{action: Replace, plan: {resources: [{action: Delete}, {action: Create}], omittedResources: 3, omittedActions: {Create: 3}}}]`: "Plan: 4 to add, 0 to change, 1 to destroy.",
	} {
		if got := Preview(fromYAML[[]Previewed](t, results), false); !strings.HasSuffix(got, want+"\n") {
			t.Errorf("%s ends otherwise than in %q:\n%s", results, want, got)
		}
	}
}

func TestNoTextLeavesTheFenceOfAComment(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"`", "```", "~~~", "\n", "\r", "\x1b[2J", "</details>", "@team", "![x](y)", " ", strings.Repeat("long ", 500)}
	text := func() (text string) {
		for range random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 200 {
		var results []Previewed
		for range 1 + random.IntN(12) {
			change := v1alpha1.Change{Path: text(), After: &apiextensionsv1.JSON{Raw: document.Marshal(document.List{text(), text()})}}
			results = append(results, Previewed{
				Namespace: text(), Served: random.IntN(2) == 0,
				Name: text(), Action: "Update", Message: text(), MovedFrom: text(), Plan: &v1alpha1.Plan{Changes: []v1alpha1.Change{change}},
			})
		}
		comment := PreviewMarkdown(results)
		before, rest, _ := strings.Cut(comment, "diff\n")
		fence := before[strings.LastIndex(before, "\n")+1:]
		_, after, closed := strings.Cut(rest, fence)
		if before != "**"+Count(results).String()+"**\n\n"+fence || !closed || after != "\n" && !strings.HasPrefix(after, "\n\nThe rest is left out") {
			t.Fatalf("text has left the fence:\n%s", comment)
		}
		if len(comment) > 65_536 || strings.ContainsAny(comment, "\x1b\r") {
			t.Fatalf("the comment has %d bytes, or a control character", len(comment))
		}
	}
}
