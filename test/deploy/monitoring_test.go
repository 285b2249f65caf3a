package deploy

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

type query struct{ Alert, Expr, LegendFormat string }

// queries returns the PromQL of the alerts and the dashboard, as the chart installs them.
func queries(t *testing.T) (all []query) {
	t.Helper()
	rendered := template(t, "--set=monitoring.alerts=true,monitoring.dashboard=true")
	type rules struct {
		Spec struct{ Groups []struct{ Rules []query } }
	}
	for _, group := range ofKind[rules](t, "PrometheusRule", rendered)[0].Spec.Groups {
		all = append(all, group.Rules...)
	}
	dashboard := ofKind[struct{ Data map[string]string }](t, "ConfigMap", rendered)[0].Data["lota.json"]
	for _, panel := range parse[struct{ Panels []struct{ Targets []query } }](t, dashboard).Panels {
		all = append(all, panel.Targets...)
	}
	if all[0].Alert == "" || all[len(all)-1].Alert != "" {
		t.Fatalf("want both alerts and panels, have %v", all)
	}
	return all
}

var (
	// notAName is what looks like a name in PromQL and is not one: texts, ranges, functions and keywords.
	notAName = regexp.MustCompile(`"[^"]*"|\[[^]]*]|\b(sum|max) by\b|\w+\(|\bor\b|\b[0-9.]+`)
	name     = regexp.MustCompile(`\w+`)
	reasons  = regexp.MustCompile(`reason[=!~]+"([^"]*)"`)
)

func TestAlertsAndTheDashboardUseOnlyWhatTheOperatorExports(t *testing.T) {
	t.Parallel()
	s := lab.New(t).Start(t, "--leader-elect", "--default-engine=Direct", "--state-store=file://"+t.TempDir(), "--state-key-file="+lab.NewKey(t))
	// Some series exist only once there is drift, or a plan that waits.
	s.PostgresProvider("resources: {include: [postgresql_role]}")
	s.Module("app", "%s", lab.Files("# empty")).AwaitReady()
	role := s.Put("PostgresqlRole", "app", "provider: postgresql, name: app")
	role.AwaitReady()
	s.SQL("postgres", "drop role app")
	role.Recheck()
	role.Patch("spec: {login: true, lifecycle: {requireApproval: Always}}")
	role.Await(v1alpha1.ReasonAwaitingApproval)
	var scrape string
	s.Eventually(func() (err error) {
		if scrape, err = s.Operator.Metrics(s.Context()); err == nil && !strings.Contains(scrape, "\nlota_plans_waiting{") {
			return errors.New("no plan waits")
		}
		return err
	})

	labelsOf := map[string][]string{"up": nil} // Prometheus's own
	for line := range strings.Lines(scrape) {
		if strings.HasPrefix(line, "# TYPE lota_") {
			checkInManual(t, strings.Fields(line)[2])
		} else if !strings.HasPrefix(line, "#") {
			names := name.FindAllString(notAName.ReplaceAllString(line, " "), -1)
			labelsOf[names[0]] = names[1:]
		}
	}
	for _, q := range queries(t) {
		names := name.FindAllString(notAName.ReplaceAllString(q.Expr, " ")+" "+q.LegendFormat, -1)
		known := []string{"job", "instance"}
		for _, metric := range names {
			if labels, exported := labelsOf[metric]; exported {
				known = append(append(known, metric), labels...)
			}
		}
		for _, n := range names {
			if !slices.Contains(known, n) {
				t.Errorf("%s is no metric, nor a label of one, in %s", n, q.Expr)
			}
		}
	}
	if health, message := argoHealth(t, s.Kubectl("get", "postgresqlrole/app", "--output=json")); health != "Suspended" {
		t.Errorf("to Argo CD, an object whose plan waits is %s: %s", health, message)
	}
	if health, message := argoHealth(t, s.Kubectl("get", "lotaprovider/postgresql", "--output=json")); health != "Healthy" {
		t.Errorf("to Argo CD, a Ready provider is %s: %s", health, message)
	}
}

func TestQueriesNameOnlyReasonsThatExist(t *testing.T) {
	declared := shipped(t, "api/v1alpha1/reasons.go")
	for _, q := range queries(t) {
		for _, match := range reasons.FindAllStringSubmatch(q.Expr, -1) {
			for reason := range strings.SplitSeq(match[1], "|") {
				if !strings.Contains(declared, "Reason"+reason+" ") {
					t.Errorf("there is no reason %s, in %s", reason, q.Expr)
				}
			}
		}
	}
}

func TestTheManualListsEveryAlert(t *testing.T) {
	for _, q := range queries(t) {
		if q.Alert != "" {
			checkInManual(t, q.Alert)
		}
	}
}

func checkInManual(t *testing.T, name string) {
	t.Helper()
	if !strings.Contains(shipped(t, "docs/monitoring.md"), "| `"+name+"` |") {
		t.Errorf("docs/monitoring.md has no row for %s", name)
	}
}
