package workspace

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/hclconfig"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/relay"
	"github.com/lota-operator/lota/internal/tfstate"
)

const (
	rootFile = "main.tf"
	// secrecyOutput says of each output whether any part of it is sensitive. Only a root module has to declare that.
	secrecyOutput = "lota_secrecy"
)

// writeRoot writes the root module: the providers, one call, and its outputs.
func (m *moduleRun) writeRoot() error {
	config := hclwrite.NewEmptyFile()
	var requirements []hclconfig.Requirement
	for _, p := range m.Providers {
		name, alias, _ := strings.Cut(p.Name, ".")
		requirements = append(requirements, hclconfig.Requirement{LocalName: name, Source: p.Source})
		body := config.Body().AppendNewBlock("provider", []string{name}).Body()
		if body.SetAttributeValue(relay.SessionSetting, cty.StringVal(p.Name)); alias != "" {
			body.SetAttributeValue("alias", cty.StringVal(alias))
		}
	}
	hclconfig.Require(config.Body(), requirements...)
	if m.Tree == nil {
		return m.write(rootFile, config.Bytes())
	}
	m.writeCall(config.Body().AppendNewBlock("module", []string{tfstate.ResourceName}).Body())
	for _, address := range slices.Sorted(maps.Keys(m.Imports)) {
		_, to, err := tfstate.ParseAddress(address)
		if err != nil {
			return err
		}
		body := config.Body().AppendNewBlock("import", nil).Body()
		call := hcl.Traversal{hcl.TraverseRoot{Name: "module"}, hcl.TraverseAttr{Name: tfstate.ResourceName}, hcl.TraverseAttr{Name: to.RootName()}}
		body.SetAttributeTraversal("to", append(call, to[1:]...))
		body.SetAttributeValue("id", cty.StringVal(m.Imports[address]))
	}
	return m.write(rootFile, append(config.Bytes(), m.outputBlocks()...))
}

func (m *moduleRun) writeCall(call *hclwrite.Body) {
	call.SetAttributeValue("source", cty.StringVal("./"+m.Tree.Dir))
	var handed [][2]string
	for _, p := range m.Tree.Providers {
		for _, name := range p.Configurations() {
			if p.Own { // nested modules inherit the others
				handed = append(handed, [2]string{name, name})
			}
		}
	}
	hclconfig.HandProviders(call, handed)
	hclconfig.SetVariables(call, m.Inputs, hclconfig.Secrets{Paths: m.SecretInputs, Replace: hclconfig.MarkSensitive})
}

// outputBlocks passes each output on. Their names come from the module's files, where the CLI has checked them.
func (m *moduleRun) outputBlocks() []byte {
	if m.Goal == runner.Destroy {
		return nil
	}
	var blocks, secrecy []byte
	for _, name := range m.Tree.OutputNames() {
		value := tfstate.ModuleCall + "." + name
		blocks = fmt.Appendf(blocks, "output %q {\n  value = %s\n  sensitive = true\n}\n", name, value)
		// The condition is never true. It makes the answer unknown for as long as any part of the value is.
		secrecy = fmt.Appendf(secrecy, "    %q = md5(jsonencode(%s)) == \"\" ? true : issensitive(jsonencode(%[2]s))\n", name, value)
	}
	return fmt.Appendf(blocks, "output %q {\n  value = {\n%s  }\n  sensitive = true\n}\n", secrecyOutput, secrecy)
}
