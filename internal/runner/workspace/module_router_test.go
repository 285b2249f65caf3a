package workspace

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/relay"
	"github.com/lota-operator/lota/internal/runner/tfplugin"
	"github.com/lota-operator/lota/internal/tfstate"
)

func TestOnlyACallThatNamesAFileOrAProgramNeedsTheModulesDirectory(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(filepath.Join(dir, "module"), 0o700), os.WriteFile(filepath.Join(dir, "built.zip"), nil, 0o600), os.WriteFile(filepath.Join(dir, planFile), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		attribute, text string
		want            bool
	}{
		{"filename", "pkg.txt", true}, {"output_path", "out/a.zip", true}, {"program", "/usr/bin/tool", true},
		{"source", "built.zip", true}, {"anything", "./module/new", true}, {"anything", dir + "/new", true},
		{"repository", "file://module/charts", true}, {"args", "--values=module/v.yaml", true},
		{"filename", "/etc/hosts", false}, {"config_path", "", false}, {"name", "pkg.txt", false}, {"name", planFile, false},
		{"path", "secret/app", false}, {"url", "https://example.com/module/a", false}, {"name", "my-module/a", false},
	} {
		value := cty.ObjectVal(map[string]cty.Value{"id": cty.UnknownVal(cty.String), c.attribute: cty.ListVal([]cty.Value{cty.StringVal(c.text)})})
		config, err := tfplugin.Encode(value, value.Type())
		if got := needsDirectory(&tfplugin.PlanResourceChange_Request{Config: config}, dir); got != c.want || err != nil {
			t.Errorf("%s = %q: %v, %v", c.attribute, c.text, got, err)
		}
	}
}

func TestAPlanNeedsOnlyTheProvidersOfItsSteps(t *testing.T) {
	r := &router{}
	r.noteNeed(relay.Query{Session: "local", Request: &tfplugin.PlanResourceChange_Request{TypeName: "local_file"}}, runner.ToChangeBesideFiles)
	r.noteNeed(relay.Query{Session: "local", Request: &tfplugin.PlanResourceChange_Request{TypeName: "local_file"}}, runner.ToChange)
	r.noteNeed(relay.Query{Session: "random", Request: &tfplugin.ReadResource_Request{TypeName: "random_id"}}, runner.ToChange)
	r.noteNeed(relay.Query{Session: "unchanged", Request: &tfplugin.PlanResourceChange_Request{TypeName: "time_static"}}, runner.ToChange)
	r.noteNeed(relay.Query{Session: "only read", Request: &tfplugin.ReadDataSource_Request{TypeName: "local_file"}}, runner.ToChange)

	var steps []runner.Step
	for _, address := range []string{"local_file.a", "module.inner.random_id.b[0]", "terraform_data.c"} {
		steps = append(steps, runner.Step{Address: tfstate.Address{Resource: address}})
	}
	if got, want := r.needsOf(steps), (runner.Needs{"local": runner.ToChangeBesideFiles, "random": runner.ToChange}); !maps.Equal(got, want) {
		t.Errorf("it needs %v, want %v", got, want)
	}
}
