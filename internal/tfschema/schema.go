// Package tfschema is a provider's schema, and the lossless codec between the
// JSON of a spec, the cty values that providers take, and the JSON of a status.
// It is pure.
package tfschema

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
)

// Mode tells a resource from a data source and from a module. The first two values are those of Terraform's state.
type Mode string

// The modes.
const (
	Managed Mode = "managed"
	Data    Mode = "data"
	Module  Mode = "module"
)

// TypeName identifies a resource type or a data source within its provider.
type TypeName struct {
	Mode Mode
	Name string
}

var wordPattern = regexp.MustCompile(`[A-Za-z0-9]+`)

// Kind returns the type's name as a Kubernetes kind, however long that is.
func (t TypeName) Kind() string {
	var kind string
	if t.Mode == Data {
		kind = "Data"
	}
	for _, word := range wordPattern.FindAllString(t.Name, -1) {
		kind += strings.ToUpper(word[:1]) + word[1:]
	}
	if kind == "" || kind[0] <= '9' {
		return "X" + kind // a kind starts with a letter
	}
	return kind
}

// Outputs returns the schema of a module's outputs, which can have any type.
func Outputs(kind string, names []string) *Resource {
	attributes := map[string]*tfjson.SchemaAttribute{}
	for _, name := range names {
		attributes[name] = &tfjson.SchemaAttribute{AttributeType: cty.DynamicPseudoType, Computed: true}
	}
	return &Resource{TypeName: TypeName{Module, kind}, Block: NewBlock(&tfjson.SchemaBlock{Attributes: attributes})}
}

// Resource is the schema of one resource type or data source.
type Resource struct {
	TypeName
	*Block
	// Version is the version of the state that the provider writes for this type.
	Version uint64
	// Outputs is set for a module's kind, whose Block has its variables too.
	Outputs *Block
}

// Published returns the block of what status.attributes has.
func (r *Resource) Published() *Block { return cmp.Or(r.Outputs, r.Block) }

// Block is a set of named fields: a resource, a provider's settings, or
// something nested in one of them.
type Block struct {
	Fields      map[string]*Field
	Description string
	Deprecated  bool
	// Type is the type of the block's values on the wire and in state.
	Type cty.Type
}

// Field is an attribute, a nested attribute or a nested block.
type Field struct {
	// Type is the type of the whole field.
	Type cty.Type
	// Nested is set for a nested attribute and a nested block.
	Nested  *Block
	Nesting tfjson.SchemaNestingMode
	// IsBlock tells a nested block from an attribute.
	IsBlock            bool
	MinItems, MaxItems uint64

	Description                  string
	Required, Optional, Computed bool
	Sensitive, WriteOnly         bool
	Deprecated                   bool
	// Synthetic marks the id that the plugin SDK adds to every resource.
	Synthetic bool
	// Nullable says that a null is a value, also for an item or a required field. Collection says
	// that it takes only a list or a map, even if its Type is dynamic. Both are for a module's variables.
	Nullable, Collection bool
}

// IsArgument reports whether users may set the field.
func (f *Field) IsArgument() bool { return (f.Required || f.Optional) && !f.Synthetic }

// IsSecret reports whether the provider calls the field sensitive or write-only.
func (f *Field) IsSecret() bool { return f.Sensitive || f.WriteOnly }

// HoldsSecret reports whether the field, or one nested in it, is secret.
func (f *Field) HoldsSecret() bool { return f.IsSecret() || f.Nested.HoldsSecret() }

// HoldsSecret reports whether any field of the block, which may be nil, holds a secret.
func (b *Block) HoldsSecret() bool {
	return b != nil && slices.ContainsFunc(slices.Collect(maps.Values(b.Fields)), (*Field).HoldsSecret)
}

// IsSequence reports whether the field is a list or set of Nested on the wire.
func (f *Field) IsSequence() bool {
	return f.Nesting == tfjson.SchemaNestingModeList || f.Nesting == tfjson.SchemaNestingModeSet
}

// IsSingle reports whether users see the field as one object of Nested.
func (f *Field) IsSingle() bool {
	if f.IsSequence() {
		return f.IsBlock && f.MaxItems == 1
	}
	return f.Nested != nil && f.Nesting != tfjson.SchemaNestingModeMap
}

// Names returns the names of the fields in order.
func (b *Block) Names() []string { return slices.Sorted(maps.Keys(b.Fields)) }

// NewResource converts the schema that Terraform prints for a type.
func NewResource(name TypeName, schema *tfjson.Schema) *Resource {
	block := NewBlock(schema.Block)
	// A data source's optional id is often a real way to look something up.
	if id := block.Fields["id"]; id != nil && name.Mode == Managed {
		id.Synthetic = id.Optional && id.Computed && id.Description == "" && id.Type == cty.String
	}
	return &Resource{TypeName: name, Block: block, Version: schema.Version}
}

// NewBlock converts a block as Terraform prints it. Nil is an empty block.
func NewBlock(source *tfjson.SchemaBlock) *Block {
	if source == nil {
		source = &tfjson.SchemaBlock{}
	}
	b := &Block{Fields: map[string]*Field{}, Description: source.Description, Deprecated: source.Deprecated}
	for name, attribute := range source.Attributes {
		b.Fields[name] = attributeField(attribute)
	}
	for name, block := range source.NestedBlocks {
		b.Fields[name] = blockField(block)
	}
	types := make(map[string]cty.Type, len(b.Fields))
	for name, field := range b.Fields {
		types[name] = field.Type
	}
	b.Type = cty.Object(types)
	return b
}

func attributeField(a *tfjson.SchemaAttribute) *Field {
	f := &Field{
		Type: a.AttributeType, Description: a.Description, Deprecated: a.Deprecated,
		Required: a.Required, Optional: a.Optional, Computed: a.Computed,
		Sensitive: a.Sensitive, WriteOnly: a.WriteOnly,
	}
	if nested := a.AttributeNestedType; nested != nil {
		f.Nested, f.Nesting = NewBlock(&tfjson.SchemaBlock{Attributes: nested.Attributes}), nested.NestingMode
		f.Type = nest(f.Nesting, f.Nested.Type)
	}
	return f
}

func blockField(b *tfjson.SchemaBlockType) *Field {
	nested := NewBlock(b.Block)
	f := &Field{
		Type: nest(b.NestingMode, nested.Type), Nested: nested, Nesting: b.NestingMode, IsBlock: true,
		MinItems: b.MinItems, MaxItems: b.MaxItems, Required: b.MinItems > 0, Optional: b.MinItems == 0,
		Description: nested.Description, Deprecated: nested.Deprecated,
	}
	// Elements that hold dynamic values differ in type, so Terraform sends a tuple or an object.
	if (f.Type.IsListType() || f.Type.IsMapType()) && f.Type.HasDynamicTypes() {
		f.Type = cty.DynamicPseudoType
	}
	return f
}

func nest(mode tfjson.SchemaNestingMode, element cty.Type) cty.Type {
	switch mode {
	case tfjson.SchemaNestingModeList:
		return cty.List(element)
	case tfjson.SchemaNestingModeSet:
		return cty.Set(element)
	case tfjson.SchemaNestingModeMap:
		return cty.Map(element)
	default:
		return element
	}
}

// Empty returns the configuration of a block in which nothing is set.
func (b *Block) Empty() cty.Value {
	values := make(map[string]cty.Value, len(b.Fields))
	for name, field := range b.Fields {
		values[name] = field.Empty()
	}
	return cty.ObjectVal(values)
}

// Empty returns the value of a field that is not set.
func (f *Field) Empty() cty.Value {
	switch {
	case !f.IsBlock || f.Nesting == tfjson.SchemaNestingModeSingle:
		return cty.NullVal(f.Type)
	case f.Nesting == tfjson.SchemaNestingModeGroup:
		return f.Nested.Empty()
	case f.Type.IsListType():
		return cty.ListValEmpty(f.Nested.Type)
	case f.Type.IsSetType():
		return cty.SetValEmpty(f.Nested.Type)
	case f.Type.IsMapType():
		return cty.MapValEmpty(f.Nested.Type)
	case f.IsSequence():
		return cty.EmptyTupleVal
	default:
		return cty.EmptyObjectVal
	}
}

// NamesOf returns the Terraform names of some types.
func NamesOf(types []TypeName) []string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.Name
	}
	return names
}
