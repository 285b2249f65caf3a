// Package hclconfig writes Terraform configuration from cty values. Every value
// becomes a literal, so nothing in a user's text is ever evaluated. It is pure.
package hclconfig

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/tfschema"
)

// Requirement pins a provider under a local name.
type Requirement struct{ LocalName, Source, Version string }

// Require appends the terraform block that pins the providers.
func Require(body *hclwrite.Body, providers ...Requirement) {
	required := body.AppendNewBlock("terraform", nil).Body().AppendNewBlock("required_providers", nil).Body()
	for _, p := range providers {
		requirement := map[string]cty.Value{"source": cty.StringVal(p.Source)}
		if p.Version != "" {
			requirement["version"] = cty.StringVal(p.Version)
		}
		required.SetAttributeValue(p.LocalName, cty.ObjectVal(requirement))
	}
}

// Resource appends an empty resource or data block of the provider (name, or
// name and alias) and returns its body.
func Resource(body *hclwrite.Body, t tfschema.TypeName, name string, provider ...string) *hclwrite.Body {
	keyword := "resource"
	if t.Mode == tfschema.Data {
		keyword = "data"
	}
	resource := body.AppendNewBlock(keyword, []string{t.Name, name}).Body()
	var path cty.Path
	for _, part := range provider {
		path = path.GetAttr(part)
	}
	resource.SetAttributeTraversal("provider", traversal(path))
	return resource
}

// Fill writes a configuration, as Block.Decode returns it, into body.
func Fill(body *hclwrite.Body, block *tfschema.Block, config cty.Value) {
	for _, name := range block.Names() {
		switch field, value := block.Fields[name], config.GetAttr(name); {
		case value.IsNull():
		case !field.IsBlock:
			body.SetAttributeRaw(name, literal(value))
		case field.Nesting == tfjson.SchemaNestingModeMap:
			for key, item := range value.Elements() {
				Fill(body.AppendNewBlock(name, []string{key.AsString()}).Body(), field.Nested, item)
			}
		case field.IsSequence():
			for _, item := range value.Elements() {
				Fill(body.AppendNewBlock(name, nil).Body(), field.Nested, item)
			}
		case !value.RawEquals(field.Empty()):
			Fill(body.AppendNewBlock(name, nil).Body(), field.Nested, value)
		}
	}
}

// IgnoreChanges appends the lifecycle block that leaves the paths alone, if there are any.
func IgnoreChanges(resource *hclwrite.Body, paths []cty.Path) {
	if len(paths) == 0 {
		return
	}
	items := make([]hclwrite.Tokens, len(paths))
	for i, path := range paths {
		items[i] = hclwrite.TokensForTraversal(traversal(path))
	}
	resource.AppendNewBlock("lifecycle", nil).Body().SetAttributeRaw("ignore_changes", hclwrite.TokensForTuple(items))
}

func traversal(path cty.Path) hcl.Traversal {
	var t hcl.Traversal
	for i, step := range path {
		switch step := step.(type) {
		case cty.IndexStep:
			t = append(t, hcl.TraverseIndex{Key: step.Key})
		case cty.GetAttrStep:
			switch {
			case i == 0:
				t = append(t, hcl.TraverseRoot{Name: step.Name})
			case hclsyntax.ValidIdentifier(step.Name):
				t = append(t, hcl.TraverseAttr{Name: step.Name})
			default:
				t = append(t, hcl.TraverseIndex{Key: cty.StringVal(step.Name)})
			}
		}
	}
	return t
}

// literal is hclwrite.TokensForValue with every key quoted: a bare first key
// "for" would start a for expression.
func literal(v cty.Value) hclwrite.Tokens {
	switch {
	case v.IsNull() || v.Type().IsPrimitiveType():
		return hclwrite.TokensForValue(v)
	case v.Type().IsObjectType() || v.Type().IsMapType():
		var entries []hclwrite.ObjectAttrTokens
		for key, item := range v.Elements() {
			entries = append(entries, hclwrite.ObjectAttrTokens{Name: literal(key), Value: literal(item)})
		}
		return hclwrite.TokensForObject(entries)
	default:
		var items []hclwrite.Tokens
		for _, item := range v.Elements() {
			items = append(items, literal(item))
		}
		return hclwrite.TokensForTuple(items)
	}
}
