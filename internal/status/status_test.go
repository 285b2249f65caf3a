package status

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfschema"
)

func view(secrets ...string) View {
	v := View{Redactor: &redact.Redactor{}, Mask: redact.Mask{Block: tfschema.NewBlock(&tfjson.SchemaBlock{
		Attributes: map[string]*tfjson.SchemaAttribute{"data": {AttributeType: cty.Map(cty.String), Optional: true, Sensitive: true}},
	})}}
	v.Redactor.Add(secrets...)
	return v
}

func TestConditionsFollowKstatus(t *testing.T) {
	var conditions []metav1.Condition
	for _, step := range []struct{ reason, want string }{
		{v1alpha1.ReasonProgressing, "Ready=False Reconciling=True"},
		{v1alpha1.ReasonAwaitingApproval, "Ready=False Reconciling=True"},
		{v1alpha1.ReasonApplyFailed, "Ready=False Reconciling=True"},
		{v1alpha1.ReasonSuspended, "Ready=False"},
		{v1alpha1.ReasonInvalidSpec, "Ready=False Stalled=True"},
		{v1alpha1.ReasonReady, "Ready=True"},
	} {
		if step.reason == v1alpha1.ReasonReady {
			conditions = Ready(conditions, 7, "")
		} else {
			conditions = NotReady(conditions, 7, &problem.Problem{Reason: step.reason}, "")
		}
		var got []string
		for _, c := range conditions {
			if got = append(got, c.Type+"="+string(c.Status)); c.ObservedGeneration != 7 || c.Reason != step.reason {
				t.Errorf("%s: %+v", step.reason, c)
			}
		}
		if strings.Join(got, " ") != step.want {
			t.Errorf("%s: %v, want %s", step.reason, got, step.want)
		}
	}
}

func TestAMessageIsRedactedBeforeItIsCutAndKeepsItsCommandWhole(t *testing.T) {
	cause := "\x1b[31m" + strings.Repeat("x", mostCauseBytes-4) + "shop-secret and more"
	message := Message(problem.New("", "%s", cause).Advise("kubectl get shop-secret"), view("shop-secret").Redactor)
	if want := "xx(sen…. kubectl get shop-secret"; !strings.HasSuffix(message, want) || message[0] != 'x' {
		t.Errorf("the message is %q…%q", message[:8], message[len(message)-40:])
	}
}

func TestAttributesAreExactPublicAndBounded(t *testing.T) {
	shown, omitted := view("hunter22").Attributes(document.Object{
		"data": document.Object{"k": "v"}, "url": "db://hunter22@host", "large": strings.Repeat("x", MostAttributeBytes),
		"numbers": document.List{json.Number("9007199254740993"), json.Number("0.1"), json.Number("18446744073709551616"), json.Number("0.12345678901234567891")},
	})
	want := `{"numbers":[9007199254740993,0.1,"18446744073709551616","0.12345678901234567891"],"url":"db://(sensitive)@host"}`
	if string(shown.Raw) != want || fmt.Sprint(omitted) != "[large]" {
		t.Errorf("shown %s, omitted %v", shown.Raw, omitted)
	}
}

func TestAPlanHidesSecretsAndKeepsWhatForcesItWithinItsBound(t *testing.T) {
	var changes []runner.Change
	for i := range MostChanges {
		changes = append(changes, runner.Change{Difference: document.Difference{Path: document.Path{}.Key(fmt.Sprint("computed", i)), After: document.Unknown{}}})
	}
	secret := document.Difference{Path: document.Path{}.Key("data").Key("a-secret-key"), Before: "one", After: "two"}
	plan := view().Plan("id", runner.Replace, append(changes, runner.Change{Difference: secret, ForcesReplacement: true}))
	first, second := plan.Changes[0], plan.Changes[1]
	got := fmt.Sprintf("%d+%d %s %s %s %t; %s", len(plan.Changes), plan.OmittedChanges, first.Path, first.Before.Raw, first.After.Raw, first.ForcesReplacement, second.After.Raw)
	if want := `100+1 data "(sensitive)" "(sensitive)" true; "(known after apply)"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWarningsAreBoundedRedactedAndKeptWhileTheyHold(t *testing.T) {
	var redactor redact.Redactor
	redactor.Add("hunter2")
	all := runner.Diagnostics{{Summary: "A", Detail: "about\nhunter2"}, {Summary: "A", Detail: "about hunter2"}}
	for i := range 20 {
		all = append(all, runner.Diagnostic{Summary: fmt.Sprint("B", i), Detail: strings.Repeat("x", 5000)})
	}
	shown := Warnings(all, &redactor)
	if len(shown) != MostWarnings || shown[0] != "A: about (sensitive)" || shown[1][0] != 'B' || len(shown[1]) > 1100 {
		t.Errorf("the warnings are %.100q", shown)
	}
	applied := AfterApply([]string{"both", "plan"}, []string{"apply", "both"})
	if got, want := fmt.Sprintf("%q %q", applied, AfterCheck(applied, []string{"read"})),
		`["In the last apply: apply" "both" "plan"] ["In the last apply: apply" "read"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
