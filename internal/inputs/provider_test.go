package inputs

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
)

func settingsOf(t *testing.T, fields string) (Settings, error) {
	t.Helper()
	var p v1alpha1.LotaProvider
	if err := yaml.UnmarshalStrict([]byte("{metadata: {namespace: "+namespace+"}, spec: {"+fields+"}}"), &p); err != nil {
		t.Fatal(err)
	}
	return newResolver().Settings(t.Context(), &p, thing(t).Block)
}

func TestSettingsAreTheSameHoweverTheyAreSpelt(t *testing.T) {
	for _, port := range []string{"value: 5432", `value: "5432"`, "valueFrom: {configMapKeyRef: {name: db, key: port}}"} {
		s, err := settingsOf(t, "schema: [{name: port, "+port+"}, {name: name, value: a}]")
		if err != nil || string(s.Arguments) != `{"name":"a","port":5432}` {
			t.Fatalf("%s gives %s, %v", port, s.Arguments, err)
		}
		if config, err := s.Config(thing(t).Block); err != nil || config.GetAttr("port").AsBigFloat().String() != "5432" {
			t.Errorf("%s decodes to %#v, %v", port, config, err)
		}
	}
}

func TestAnEndpointIsTheSettingsLessTheirCredentials(t *testing.T) {
	s, err := settingsOf(t, `schema: [{name: url, valueFrom: {`+fromSecret+`}}, {name: name, valueFrom: {`+fromSecret+`}}, {name: tags, value: {access_key: b}}],
		env: [{name: API_TOKEN, value: d}, {name: KEYCLOAK_URL, value: e}, {name: KEYCLOAK_REALM, value: master}, {name: HTTP_TIMEOUT, value: 5}]`)
	if err != nil {
		t.Fatal(err)
	}
	server := `"$KEYCLOAK_REALM":"master","$KEYCLOAK_URL":"e","url":"` + canary + `"}`
	got := s.ForLedger(thing(t).Block)
	if text := string(document.Marshal(got.Endpoint)); text != `{"$HTTP_TIMEOUT":"5",`+server {
		t.Errorf("the endpoint is %s", text)
	}
	if text := string(document.Marshal(got.Server)); text != "{"+server {
		t.Errorf("the server is %s", text)
	}
	if slices.Contains(s.Secrets, "master") || slices.Contains(s.Secrets, "e") {
		t.Errorf("the secrets are %q", s.Secrets)
	}
}

func TestSettingsAreSecretByOriginBySchemaOrByName(t *testing.T) {
	s, err := settingsOf(t, `schema: [{name: url, valueFrom: {`+fromSecret+`}}, {name: password, value: literal}],
		env: [{name: API_TOKEN, value: token}, {name: PGPORT, value: 5432}]`)
	if err != nil {
		t.Fatal(err) // name is required, but a variable may stand in for it
	}
	if diff := cmp.Diff([]string{canary, "literal", "token"}, s.Secrets); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[string]string{"API_TOKEN": "token", "PGPORT": "5432"}, s.Env); diff != "" {
		t.Error(diff)
	}
}

func TestMistakesInSettingsAreNamed(t *testing.T) {
	for fields, cause := range map[string]string{
		"":                                     "spec.schema: name: this argument is required",
		"schema: [{name: prot, value: 1}]":     "did you mean port?",
		"schema: [{name: port}]":               "spec.schema[0] (port): set exactly one",
		"schema: [{name: url, valueFrom: {}}]": "spec.schema[0].valueFrom: set exactly one",
		"schema: [{name: url, value: a}, {name: url, value: b}]": "url is set twice",
		"env: [{name: A=B, value: a}]":                           "not the name of an environment variable",
		"env: [{name: TF_CLI_ARGS, value: a}]":                   "steers Terraform itself",
		"env: [{name: A, value: a}, {name: A, value: b}]":        "A is set twice",
		"env: [{name: A, value: [a]}]":                           "must be text",
	} {
		t.Run(fields, func(t *testing.T) {
			_, err := settingsOf(t, fields)
			wantProblem(t, err, v1alpha1.ReasonInvalidSpec, cause)
		})
	}
}

func TestAMistakeThatNoNamespaceCouldMendIsFoundAtOnce(t *testing.T) {
	for fields, want := range map[string]string{
		`env: [{name: A, template: "{{ .namespace.label.team }}"}]`:                         "there is no .namespace.label.team",
		`env: [{name: A, valueFrom: {secretKeyRef: {name: "{{ .object.name }}", key: k}}}]`: "there is no .object.name",
		`env: [{name: A, template: "{{ .namespace.labels.cost-center }}"}]`:                 "write index",
		`env: [{name: A, template: "{{ .namespace.name }}"}, {name: A, value: b}]`:          "A is set twice",
		`env: [{name: A, template: "{{ with .namespace }}{{ .labels.a }}{{ end }}"}]`:       "",
	} {
		var spec v1alpha1.LotaProviderSpec
		if err := yaml.UnmarshalStrict([]byte(fields), &spec); err != nil {
			t.Fatal(err)
		}
		if err := CheckTemplated(&spec, thing(t).Block); want != "" {
			wantProblem(t, err, v1alpha1.ReasonInvalidSpec, want)
		} else if err != nil {
			t.Errorf("%s: %v", fields, err)
		}
	}
}

func TestSettingsWithNoTemplateBlameNoNamespace(t *testing.T) {
	var p v1alpha1.LotaProvider
	if err := yaml.UnmarshalStrict([]byte("{metadata: {namespace: "+namespace+"}, spec: {env: [{name: A, valueFrom: {secretKeyRef: {name: db, key: pasword}}}]}}"), &p); err != nil {
		t.Fatal(err)
	}
	_, err := newResolver().SettingsFor(t.Context(), &p, object.Namespace{Name: "team"}, thing(t).Block)
	wantProblem(t, err, v1alpha1.ReasonWaitingForInput, "did you mean password?")
}
