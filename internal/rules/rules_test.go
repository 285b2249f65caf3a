package rules

import (
	"strings"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
)

var known = []string{"postgresql_role", "postgresql_database"}

func request() Request {
	parsed, _ := document.Parse([]byte(`{"name": "shop_app", "limit": 5, "share": 0.5, "password": "hunter2-hunter2", "roles": ["shop_a", "blog_b"], "size": "2Gi"}`))
	arguments := parsed.(document.Object)
	arguments["later"] = document.Unknown{}
	return Request{
		Types: known[:1], Arguments: arguments, Name: "app",
		Namespace: object.Namespace{Name: "shop", Labels: map[string]string{"env": "prod"}}, Lifecycle: v1alpha1.Lifecycle{Policy: v1alpha1.Policy{OnDelete: v1alpha1.OnDeleteRetain}},
	}
}

func TestWhatARuleSaysOfARequest(t *testing.T) {
	for expression, denial := range map[string]string{
		`arguments.name.startsWith(object.namespace + "_")`:                                            "",
		"\ufeffarguments.limit == 5 &&\r\n arguments.share < 1":                                        "",
		`!arguments.?superuser.orValue(false) && !has(object.labels.tier)`:                             "",
		`quantity(arguments.size).isLessThan(quantity("3Gi"))`:                                         "",
		`importID == "" && sets.contains(arguments.roles, ["shop_a"])`:                                 "",
		`arguments.later == "not known yet"`:                                                           "",
		`arguments.later == "not known yet" && arguments.limit > 5`:                                    "no (rule 0)",
		`arguments.roles.all(r, r.startsWith("shop_"))`:                                                "no (rule 0)",
		"'é' != 'namespace' &&\n namespace.labels.env == 'prod' && namespace.name == object.namespace": "",
		`lifecycle.onDelete == "Destroy" || namespace.labels.env != "prod"`:                            "no (rule 0)",
		`plan.resources.size() == 0`:                                                                   "",
		`arguments.name`:                                                                               "no (rule 0)",
		`!arguments.superuser`:                                                                         "no (rule 0, which fails because superuser is not set)",
		`arguments[arguments.password.substring(0, 5)] == 1`:                                           "no (rule 0, which fails)",
		`timestamp(arguments.password) > timestamp(0)`:                                                 "no (rule 0, which fails)",
		`lists.range(999).all(a, lists.range(999).all(b, a + b >= 0))`:                                 "no (rule 0, which fails because it costs too much)",
	} {
		set, err := Compile([]v1alpha1.Rule{{Expression: expression, Message: "no."}}, known)
		if got := set.Check(request()); got != denial || err != nil {
			t.Errorf("%s gives %q (%v), want %q", expression, got, err, denial)
		}
	}
}

func TestABrokenRuleIsNamedAndDenies(t *testing.T) {
	for fault, c := range map[string]struct {
		rule   v1alpha1.Rule
		denies bool
	}{
		"expression: line 1, column 1: undeclared reference": {v1alpha1.Rule{Expression: "argument.name == 1"}, true},
		"expression: it gives string":                        {v1alpha1.Rule{Expression: "importID", Types: []string{"*_role"}}, true},
		"expression: line 1":                                 {v1alpha1.Rule{Expression: "((", Types: []string{"*_database"}}, false},
		"did you mean postgresql_database":                   {v1alpha1.Rule{Expression: "true", Types: []string{"postgres_database"}}, true},
		`types: "[" matches no type`:                         {v1alpha1.Rule{Expression: "true", Types: []string{"["}}, true},
	} {
		set, err := Compile([]v1alpha1.Rule{{Expression: "true"}, c.rule}, known)
		if err == nil || !strings.Contains(err.Error(), fault) || !strings.HasPrefix(err.Error(), "spec.rules[1]") {
			t.Errorf("%v gives %v, want %q", c.rule, err, fault)
		}
		if got := set.Check(request()); strings.Contains(got, "rule 1 is broken") != c.denies {
			t.Errorf("%v says %q", c.rule, got)
		}
	}
}
