package workspace

import (
	"context"
	"os"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/hclconfig"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/pool"
	"github.com/lota-operator/lota/internal/runner/relay"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// workspace is the directory of one operation on one resource, with its way to the provider.
type workspace struct {
	runner.Request
	directory
	session *pool.Session
}

func (e *Engine) open(ctx context.Context, request runner.Request) (_ *workspace, err error) {
	p, w := request.Provider.Package, &workspace{Request: request}
	if w.directory, err = e.newDirectory(ctx, p.CLI, ""); err != nil {
		return nil, err
	}
	if w.session, err = e.options.Pool.Open(ctx, pool.UseFor(request, w.spec.Dir)); err == nil {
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
	w.remove()
}

func (w *workspace) run(ctx context.Context, args ...string) *run {
	return w.runCommand(ctx, relay.Command{Args: args})
}

func (w *workspace) runCommand(ctx context.Context, command relay.Command) *run {
	return w.runCLI(ctx, command, relay.Provider{
		Source: w.Provider.Package.Source.String(), Types: []*tfschema.Resource{w.Resource},
		Sessions: map[string]*pool.Session{install.LocalName: w.session},
	})
}

func (w *workspace) address() string { return w.Resource.Name + "." + tfstate.ResourceName }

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
