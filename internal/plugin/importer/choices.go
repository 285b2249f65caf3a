package importer

import (
	"encoding/json"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/tfmodule"
	"github.com/lota-operator/lota/internal/tfschema"
)

// choice is whether to write one argument, in every block that has it. Its empty values are a choice of their
// own, since the plugin SDK stores those for what was never set.
type choice struct {
	// path has only the names of fields.
	path  document.Path
	field *tfschema.Field
	empty bool

	// written is what the configuration says, if there is one.
	written tfmodule.Certainty
	// names says that it is what a person named the resource by, though the provider could have computed it.
	names bool
	on    bool
}

// choices are all those that one resource's attributes offer. Each comes after those inside it.
type choices struct {
	all    []*choice
	byName map[choiceName]*choice
}

type choiceName struct {
	path  string
	empty bool
}

func choicesOf(it *item) choices {
	c := choices{byName: map[choiceName]*choice{}}
	filter(it.schema.Block, it.attributes, nil, func(at document.Path, block *tfschema.Block, siblings document.Object, v document.Value) bool {
		name := at[len(at)-1].Key
		f := block.Fields[name]
		for _, empty := range []bool{true, false} {
			// What is nested becomes empty as the choices inside it go.
			if key := (choiceName{at.String(), empty}); c.byName[key] == nil && !f.Required && (empty == isEmpty(f, v) || f.Nested != nil) {
				c.byName[key] = &choice{path: at, field: f, empty: empty, names: !empty && namesTheResource(block, siblings, name)}
				c.all = append(c.all, c.byName[key])
			}
		}
		return true
	})
	return c
}

// arguments returns the attributes that are required, or whose choice is on.
func (c choices) arguments(it *item) document.Object {
	return filter(it.schema.Block, it.attributes, nil, func(at document.Path, block *tfschema.Block, _ document.Object, v document.Value) bool {
		f := block.Fields[at[len(at)-1].Key]
		return f.Required || c.byName[choiceName{at.String(), isEmpty(f, v)}].on
	})
}

// turn turns a choice over. One that comes on takes along those that it is inside of.
func (c choices) turn(option *choice) (undo func()) {
	turned := []*choice{option}
	for n := 1; !option.on && n < len(option.path); n++ {
		if outer := c.byName[choiceName{option.path[:n].String(), false}]; outer != nil && !outer.on && outer.written != tfmodule.NotSet {
			turned = append(turned, outer)
		}
	}
	over := func() {
		for _, each := range turned {
			each.on = !each.on
		}
	}
	over()
	return over
}

// namesTheResource is true of a name, of a network's addresses, or of the prefix from which the provider has made one.
func namesTheResource(block *tfschema.Block, siblings document.Object, name string) bool {
	isSet := func(name string) bool { return siblings[name] != nil && siblings[name] != "" }
	if base, isPrefix := strings.CutSuffix(name, "_prefix"); isPrefix {
		return block.Fields[base] != nil
	}
	return (name == "name" && !isSet("generate_name") || name == "cidr_block" || block.Fields[name+"_prefix"] != nil) && !isSet(name+"_prefix")
}

// isEmpty is true of a zero value, and of nested objects that hold nothing.
func isEmpty(f *tfschema.Field, v document.Value) bool {
	switch v := v.(type) {
	case document.List:
		return len(v) == 0 || f.Nested != nil && !slices.ContainsFunc(v, func(item document.Value) bool { return !isEmpty(f, item) })
	case document.Object:
		return len(v) == 0
	default:
		return v == "" || v == false || v == json.Number("0")
	}
}

// keeper is asked of each argument of a block, after those inside it.
type keeper func(at document.Path, block *tfschema.Block, siblings document.Object, v document.Value) bool

// filter returns the arguments in a block's value that keep picks, at any depth.
func filter(block *tfschema.Block, v document.Value, at document.Path, keep keeper) document.Object {
	object, _ := v.(document.Object)
	kept := document.Object{}
	for _, name := range document.Keys(object) {
		if f := block.Fields[name]; f != nil && f.IsArgument() {
			if inside := filterInside(f, object[name], at.Key(name), keep); keep(at.Key(name), block, object, inside) {
				kept[name] = inside
			}
		}
	}
	return kept
}

func filterInside(f *tfschema.Field, v document.Value, at document.Path, keep keeper) document.Value {
	switch v := v.(type) {
	case document.List:
		if f.Nested != nil {
			items := make(document.List, len(v))
			for i, item := range v {
				items[i] = filter(f.Nested, item, at, keep)
			}
			return items
		}
	case document.Object:
		if f.Nesting == tfjson.SchemaNestingModeMap {
			items := document.Object{}
			for _, key := range document.Keys(v) {
				items[key] = filter(f.Nested, v[key], at, keep)
			}
			return items
		}
		if f.Nested != nil {
			return filter(f.Nested, v, at, keep)
		}
	}
	return v
}
