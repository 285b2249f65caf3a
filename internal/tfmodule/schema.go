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

// Schema returns the schema of a kind: as its arguments the variables that are offered, which are given by the names
// of their fields, and the outputs as what is computed. A field hides an output of its name.
func (m *Module) Schema(kind string, offered map[string]string) *tfschema.Resource {
	attributes := map[string]*tfjson.SchemaAttribute{}
	for _, name := range m.OutputNames() {
		o := m.Outputs[name]
		attributes[name] = &tfjson.SchemaAttribute{AttributeType: cty.DynamicPseudoType, Computed: true, Sensitive: o.Sensitive, Description: o.Description}
	}
	for field, name := range offered {
		v := m.Variables[name]
		a := attributeOf(v.Type, v.Default == "")
		a.Description, a.Sensitive, a.WriteOnly = strings.TrimSpace(v.Description), v.Sensitive, v.Ephemeral
		if v.Default != "" && !v.Sensitive {
			a.Description = strings.TrimSpace(fmt.Sprintf("%s Default: %.*s", a.Description, longestDefault, v.Default))
		}
		attributes[field] = a
	}
	block := tfschema.NewBlock(&tfjson.SchemaBlock{Attributes: attributes})
	for field, name := range offered {
		markVariable(block.Fields[field], m.Variables[name].Type)
	}
	return &tfschema.Resource{TypeName: tfschema.TypeName{Mode: tfschema.Module, Name: kind}, Block: block, Outputs: tfschema.Outputs(kind, m.OutputNames()).Block}
}

// markVariable tells the field of a variable, and those in it, what a provider's schema has no way to say.
func markVariable(f *tfschema.Field, t cty.Type) {
	f.Nullable, f.Collection = true, t.IsCollectionType()
	if f.Nested == nil {
		return
	}
	if t.IsCollectionType() {
		t = t.ElementType()
	}
	for name, inner := range f.Nested.Fields {
		markVariable(inner, t.AttributeType(name))
	}
}

// inOrder returns a type with a list for each set. Terraform makes the sets, and until then a null or a secret keeps its position.
func inOrder(t cty.Type) cty.Type {
	switch {
	case t.IsListType(), t.IsSetType():
		return cty.List(inOrder(t.ElementType()))
	case t.IsMapType():
		return cty.Map(inOrder(t.ElementType()))
	case t.IsTupleType():
		var items []cty.Type
		for _, item := range t.TupleElementTypes() {
			items = append(items, inOrder(item))
		}
		return cty.Tuple(items)
	case t.IsObjectType():
		attributes := map[string]cty.Type{}
		for name, attribute := range t.AttributeTypes() {
			attributes[name] = inOrder(attribute)
		}
		return cty.Object(attributes)
	default:
		return t
	}
}

// OutputNames returns, in order, the outputs that a state can hold.
func (m *Module) OutputNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.Outputs)), func(name string) bool { return m.Outputs[name].Ephemeral })
}

// attributeOf gives objects nested attributes, since only those can tell an optional attribute from a required one.
func attributeOf(t cty.Type, required bool) *tfjson.SchemaAttribute {
	a := &tfjson.SchemaAttribute{AttributeType: inOrder(t), Required: required, Optional: !required}
	nesting, object := tfjson.SchemaNestingModeSingle, t
	switch {
	case t.IsCollectionType() && t.HasDynamicTypes():
		// Terraform fills in defaults before it looks for one type that fits all items, so that is left to it.
		a.AttributeType = cty.DynamicPseudoType
		return a
	case t.IsListType(), t.IsSetType():
		nesting, object = tfjson.SchemaNestingModeList, t.ElementType()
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
