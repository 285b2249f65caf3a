package exporter

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	tfjson "github.com/hashicorp/terraform-json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func thingSchema() *tfschema.Resource {
	const nested = `"block": {"attributes": {"token": {"type": "string", "optional": true, "sensitive": true}}}`
	var schema tfjson.Schema
	must(0, json.Unmarshal([]byte(`{"block": {"attributes": {
		"name": {"type": "string", "optional": true}, "password": {"type": "string", "optional": true, "sensitive": true}
	}, "block_types": {"listed": {"nesting_mode": "list", `+nested+`}, "pooled": {"nesting_mode": "set", `+nested+`}}}}`), &schema))
	return tfschema.NewResource(tfschema.TypeName{Mode: tfschema.Managed, Name: "test_thing"}, &schema)
}

func provider(name, version string, env map[string]string) *Provider {
	return &Provider{
		Key: object.ProviderKey("shop", name), Name: "test", Version: version, Schema: thingSchema().Block,
		Source:   install.Source{Host: "registry.opentofu.org", Namespace: "acme", Type: "test"},
		Settings: inputs.Settings{Arguments: []byte(`{"password": "of-` + name + `"}`), Env: env},
	}
}

func thing(p *Provider, name, arguments string) Resource {
	schema := thingSchema()
	return Resource{
		Provider: p, Schema: schema,
		Object: &object.Object{
			TypeMeta:   metav1.TypeMeta{APIVersion: "test.lota-operator.io/v1alpha1", Kind: "TestThing"},
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
		},
		Inputs: &inputs.Inputs{Config: must(schema.Decode(must(document.Parse([]byte(arguments))).(document.Object)))},
		Record: &state.Record{Ledger: ledger.Open(ledger.Facts{}, ledger.Instances{ledger.Current: {Attributes: []byte(arguments)}}, nil)},
	}
}

func TestAModuleKeepsReferencesAndHoldsItsSecretsApart(t *testing.T) {
	ref := func(name string) v1alpha1.ObjectRef { return v1alpha1.ObjectRef{Kind: "TestThing", Name: name} }
	p := provider("main", "1.2.3", nil)
	user := thing(p, "user", `{"name": "x-echo", "listed": [{}, {"token": "t1"}], "pooled": [{"token": "t2"}]}`)
	user.Object.Spec.ValuesFrom = []v1alpha1.ValueFrom{
		{TargetPath: "name", ValueSource: v1alpha1.ValueSource{ResourceRef: &v1alpha1.ResourceRef{ObjectRef: ref("1.source"), Path: "name"}}},
	}
	user.Object.Spec.DependsOn = []v1alpha1.ObjectRef{ref("plain"), ref("not-exported")}
	user.Inputs.IgnoreChanges = []tfschema.Location{must(user.Schema.ParseLocation("pooled"))}
	plain := thing(p, "plain", `{"name": "${file(\"x\")}"}`)
	plain.Record = nil
	var redactor redact.Redactor
	redactor.Add("echo")

	files := must(Module([]Resource{user, thing(p, "1.source", `{"name": "x-echo"}`), plain}, nil, &redactor, "lineage"))
	config, _, _ := strings.Cut(string(files[ConfigFile]), "\nvariable")
	if diff := cmp.Diff(`terraform {
  required_providers {
    test = {
      source  = "acme/test"
      version = "1.2.3"
    }
  }
}

provider "test" {
  password = var.test_password
}

resource "test_thing" "user" {
  provider = test
  listed {
  }
  listed {
    token = var.test_thing_user_token
  }
  name = test_thing._1_source.name
  pooled {
    token = var.test_thing_user_token_2
  }
  lifecycle {
    ignore_changes = [pooled]
  }
  depends_on = [test_thing.plain]
}

resource "test_thing" "_1_source" {
  provider = test
  name     = var.test_thing__1_source_name
}

resource "test_thing" "plain" {
  provider = test
  name     = "$${file(\"x\")}"
}
`, config); diff != "" {
		t.Error(diff)
	}
	const values = `test_password = "of-main" test_thing__1_source_name = "x-echo" test_thing_user_token = "t1" test_thing_user_token_2 = "t2"`
	if got := strings.Join(strings.Fields(string(files[SecretsFile])), " "); got != values {
		t.Errorf("the variables are %s", got)
	}
	resources := must(tfstate.Parse(files[StateFile])).Resources
	const marks = `[[{"type":"get_attr","value":"name"}],[{"type":"get_attr","value":"listed"},{"type":"index","value":{"type":"number","value":1}},` +
		`{"type":"get_attr","value":"token"}],[{"type":"get_attr","value":"pooled"}]]`
	if len(resources) != 2 || resources[0].Provider != `provider["registry.terraform.io/acme/test"]` || string(resources[0].Instances[0].SensitiveAttributes) != marks {
		t.Errorf("the state is %s", files[StateFile])
	}
}

func TestAReferenceToAnotherNamespaceIsNotTakenForOneToItsNamesake(t *testing.T) {
	p := provider("main", "1.2.3", nil)
	user := thing(p, "user", `{"name": "from-platform"}`)
	source := &v1alpha1.ResourceRef{ObjectRef: v1alpha1.ObjectRef{Kind: "TestThing", Name: "source"}, Namespace: "platform", Path: "name"}
	user.Object.Spec.ValuesFrom = []v1alpha1.ValueFrom{{TargetPath: "name", ValueSource: v1alpha1.ValueSource{ResourceRef: source}}}
	files := must(Module([]Resource{user, thing(p, "source", `{"name": "from-shop"}`)}, nil, &redact.Redactor{}, "lineage"))
	if config := string(files[ConfigFile]); !strings.Contains(config, `"from-platform"`) || strings.Contains(config, "test_thing.source.name") {
		t.Error(config)
	}
}

func moduleOf(providers ...*Provider) (map[string][]byte, error) {
	var resources []Resource
	for i, p := range providers {
		resources = append(resources, thing(p, fmt.Sprint("r", i), "{}"))
	}
	return Module(resources, nil, &redact.Redactor{}, "lineage")
}

func TestProvidersOfOneNameGetAliasesAndShareAnEnvironment(t *testing.T) {
	const value = "it's $(echo no)\n`echo no`"
	files := must(moduleOf(provider("eu-1", "1.0.0", map[string]string{"A": value}), provider("us", "1.0.0", map[string]string{"A": value})))
	for _, want := range []string{`alias    = "eu_1"`, "provider = test.eu_1", "provider = test.us", "var.test_us_password"} {
		if !strings.Contains(string(files[ConfigFile]), want) {
			t.Errorf("%s lacks %s", files[ConfigFile], want)
		}
	}
	if got := must(exec.CommandContext(t.Context(), "sh", "-c", string(files[EnvironmentFile])+`printf %s "$A"`).Output()); string(got) != value {
		t.Errorf("a shell reads the variable as %q", got)
	}
}

func TestProvidersThatOneConfigurationCannotHoldAreRefused(t *testing.T) {
	first := provider("a", "1.0.0", map[string]string{"A": "1"})
	for cause, second := range map[string]*Provider{
		"has one version of a provider": provider("b", "2.0.0", nil),
		"set A differently":             provider("b", "1.0.0", map[string]string{"A": "2"}),
	} {
		if _, err := moduleOf(first, second); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
