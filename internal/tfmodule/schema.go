package tfmodule

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/tfschema"
)

// longestDefault bounds a default in a description.
const longestDefault = 300

// Schema returns the schema of a kind: the variables that are offered as its arguments,
// and the outputs as what is computed. A variable hides an output of its name.
func (m *Module) Schema(kind string, offered func(variable string) bool) *tfschema.Resource {
	attributes := map[string]*tfjson.SchemaAttribute{}
	for _, name := range m.OutputNames() {
		o := m.Outputs[name]
		attributes[name] = &tfjson.SchemaAttribute{AttributeType: cty.DynamicPseudoType, Computed: true, Sensitive: o.Sensitive, Description: o.Description}
	}
	for name, v := range m.Variables {
		if !offered(name) {
			continue
		}
		a := attributeOf(v.Type, v.Default == "")
		a.Description, a.Sensitive, a.WriteOnly = strings.TrimSpace(v.Description), v.Sensitive, v.Ephemeral
		if v.Default != "" && !v.Sensitive {
			a.Description = strings.TrimSpace(fmt.Sprintf("%s Default: %.*s", a.Description, longestDefault, v.Default))
		}
		attributes[name] = a
	}
	return &tfschema.Resource{TypeName: tfschema.TypeName{Mode: tfschema.Module, Name: kind}, Block: tfschema.NewBlock(&tfjson.SchemaBlock{Attributes: attributes})}
}

// OutputNames returns, in order, the outputs that a state can hold.
func (m *Module) OutputNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.Outputs)), func(name string) bool { return m.Outputs[name].Ephemeral })
}

// attributeOf gives objects nested attributes, since only those can tell an optional attribute from a required one.
func attributeOf(t cty.Type, required bool) *tfjson.SchemaAttribute {
	a := &tfjson.SchemaAttribute{AttributeType: t.WithoutOptionalAttributesDeep(), Required: required, Optional: !required}
	nesting, object := tfjson.SchemaNestingModeSingle, t
	switch {
	case t.IsCollectionType() && t.HasDynamicTypes():
		// Terraform fills in defaults before it looks for one type that fits all items, so that is left to it.
		a.AttributeType = cty.DynamicPseudoType
		return a
	case t.IsListType():
		nesting, object = tfjson.SchemaNestingModeList, t.ElementType()
	case t.IsSetType():
		nesting, object = tfjson.SchemaNestingModeSet, t.ElementType()
	case t.IsMapType():
		nesting, object = tfjson.SchemaNestingModeMap, t.ElementType()
	}
	if object.IsObjectType() {
		a.AttributeNestedType = &tfjson.SchemaNestedAttributeType{NestingMode: nesting, Attributes: map[string]*tfjson.SchemaAttribute{}}
		for name, inner := range object.AttributeTypes() {
			a.AttributeNestedType.Attributes[name] = attributeOf(inner, !object.AttributeOptional(name))
		}
	}
	return a
}
