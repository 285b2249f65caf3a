package workspace

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/hclconfig"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/launch"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/pool"
	"github.com/lota-operator/lota/internal/runner/relay"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

const (
	providerFile = "provider.tf"
	resourceFile = "resource.tf"
	stateFile    = "terraform.tfstate"
	planFile     = "plan"
	// lineage only has to be the same between a plan and its apply.
	lineage = "00000000-0000-0000-0000-000000000000"
)

// workspace is one operation's directory, with its way to the provider. It holds none of the provider's settings.
type workspace struct {
	runner.Request
	spec    launch.Spec
	session *pool.Session
}

func (e *Engine) open(ctx context.Context, request runner.Request) (*workspace, error) {
	if err := os.MkdirAll(e.options.Dir, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(e.options.Dir, "workspace-")
	if err != nil {
		return nil, err
	}
	p := request.Provider.Package
	w := &workspace{Request: request, spec: launch.Spec{
		Program: p.CLI.Path, Dir: dir, Sandbox: e.options.Sandbox, Offline: true,
		Env: map[string]string{
			"TF_CLI_CONFIG_FILE": os.DevNull, "TF_IN_AUTOMATION": "1", "TF_INPUT": "0", "TMPDIR": dir,
			// A run is short, and has one resource. One thread and a lazy collector save a fifth of its CPU.
			"GOMAXPROCS": "1", "GOGC": "400",
		},
	}}
	if w.session, err = e.options.Pool.Open(ctx, pool.UseFor(request, dir)); err == nil {
		config := hclwrite.NewEmptyFile()
		hclconfig.Require(config.Body(), p.Requirement())
		config.Body().AppendNewBlock("provider", []string{install.LocalName}).Body().SetAttributeValue(relay.SessionSetting, cty.StringVal(install.LocalName))
		err = w.write(providerFile, config.Bytes())
	}
	if err != nil {
		w.Discard()
		return nil, err
	}
	return w, nil
}

// Discard removes the directory.
func (w *workspace) Discard() {
	if w.session != nil {
		w.session.Close()
	}
	_ = os.RemoveAll(w.spec.Dir) // what stays is swept at the next start
}

// run runs the CLI.
func (w *workspace) run(ctx context.Context, args ...string) *run {
	var stdout, stderr bytes.Buffer
	report, err := relay.Run(ctx, relay.Command{Spec: w.spec, Args: args, Stdout: &stdout, Stderr: &stderr}, relay.Provider{
		Source: w.Provider.Package.Source.String(), Types: []*tfschema.Resource{w.Resource},
		Sessions: map[string]*pool.Session{install.LocalName: w.session},
	})
	return &run{Report: report, stdout: stdout.Bytes(), stderr: stderr.String(), err: err}
}

func (w *workspace) address() string { return w.Resource.Name + "." + tfstate.ResourceName }

func (w *workspace) path(name string) string { return filepath.Join(w.spec.Dir, name) }

func (w *workspace) write(name string, content []byte) error {
	if err := os.WriteFile(w.path(name), content, 0o600); err != nil {
		return fmt.Errorf("preparing a workspace: %w", withoutPath(err))
	}
	return nil
}

// withoutPath keeps the name of a workspace, which is new each time, from making each failure another status.
func withoutPath(err error) error {
	if failed, ok := err.(*os.PathError); ok { //nolint:errorlint // package os does not wrap it
		return failed.Err
	}
	return err
}

func (w *workspace) writeEmptyResource() error {
	config := hclwrite.NewEmptyFile()
	hclconfig.Resource(config.Body(), w.Resource.TypeName, tfstate.ResourceName, install.LocalName)
	return w.write(resourceFile, config.Bytes())
}

func (w *workspace) writeResource() error {
	config := hclwrite.NewEmptyFile()
	body := hclconfig.Resource(config.Body(), w.Resource.TypeName, tfstate.ResourceName, install.LocalName)
	hclconfig.Fill(body, w.Resource.Block, w.Config)
	hclconfig.IgnoreChanges(body, w.IgnoreChanges)
	return w.write(resourceFile, config.Bytes())
}

func (w *workspace) writeState() error {
	data, err := tfstate.New(lineage, 1).Add(w.Provider.Package.Source.String(), w.Resource.TypeName, tfstate.ResourceName, w.State).Marshal()
	if err != nil {
		return err
	}
	return w.write(stateFile, data)
}

func (w *workspace) readState() (*tfstate.Instance, error) {
	data, err := os.ReadFile(w.path(stateFile))
	if err != nil {
		return nil, err
	}
	return tfstate.ParseInstance(data)
}
