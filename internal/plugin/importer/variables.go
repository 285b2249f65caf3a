package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/tfmodule"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/words"
)

// findWritten finds each call in the configuration.
func (c *conversion) findWritten() {
	if c.Config == nil || len(c.calls) == 0 {
		return
	}
	instances := map[string]map[string]cty.Value{}
	for _, it := range c.all {
		if instances[it.address.resource] == nil {
			instances[it.address.resource] = map[string]cty.Value{}
		}
		if it.instance.Deposed == "" {
			instances[it.address.resource][it.address.key] = it.value()
		}
	}
	applied := c.Applied
	applied.Instances = func(address string) map[string]cty.Value { return instances[address] }
	root := c.Config.Evaluate(applied)
	for _, m := range c.calls {
		var err error
		m.written = root
		for _, step := range m.address.module {
			if m.written, err = m.written.Enter(step.name, step.key); err != nil {
				c.warn(m.address, "the configuration does not tell its variables: %v", err)
				break
			}
		}
	}
}

var builtInType = cty.Object(map[string]cty.Type{
	"id": cty.String, "input": cty.DynamicPseudoType, "output": cty.DynamicPseudoType, "triggers_replace": cty.DynamicPseudoType,
})

// value returns the instance as an expression sees it.
func (it *item) value() cty.Value {
	shape := it.schema.Type
	if it.source == builtIn {
		shape = builtInType
	}
	value, err := ctyjson.Unmarshal(it.instance.Attributes, shape)
	if err != nil {
		return cty.DynamicVal
	}
	attributes := value.AsValueMap()
	for name, attribute := range attributes {
		if at := (document.Path{}).Key(name); it.mask.Touches(at, it.attributes[name]) || it.source == builtIn && len(it.mask.Paths) > 0 {
			attributes[name] = attribute.Mark(tfmodule.Sensitive)
		}
	}
	return cty.ObjectVal(attributes)
}

// asDocument returns a value with its unknown parts as document.Unknown, and the paths of its sensitive ones.
func asDocument(v cty.Value) (value document.Value, sensitive []document.Path) {
	none := tfschema.NewBlock(nil)
	bare, marks := cty.ObjectVal(map[string]cty.Value{"v": v}).UnmarkDeepWithPaths()
	for _, mark := range marks {
		sensitive = append(sensitive, none.PathOf(mark.Path)[1:])
	}
	return none.Encode(bare)["v"], sensitive
}

// fillVariables gives the object of a call the variables that the call sets.
func (c *conversion) fillVariables(m *carriedCall, o *Object, links *links) {
	var declared *tfmodule.Module
	if m.written != nil {
		declared, _ = m.written.Declared() // Terraform has read it, and without it the warning below holds
	}
	if declared == nil {
		c.warn(m.address, "a state does not hold a call's variables: add to the spec of %s those that the call sets, or give --config", o.Key())
		return
	}
	arguments, rename := m.written.Arguments(), cmp.Or(m.Spec.Variables, &v1alpha1.Variables{}).Rename
	o.Arguments = document.Object{}
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		value, marked := asDocument(arguments[name])
		variable, field := declared.Variables[name], cmp.Or(rename[name], name)
		switch {
		case variable == nil || slices.ContainsFunc(m.Spec.Fixed, func(f v1alpha1.Setting) bool { return f.Name == name }):
		case document.HoldsUnknown(value) || c.secrecy.inKeys(document.Object{name: value}):
			c.warn(m.address, "the value of %s cannot be written out from the configuration, its .tfvars and the state: add it to the spec of %s", name, o.Key())
		case value == nil && variable.Nullable && !variable.DefaultsToNull:
			o.Spec.ValuesFrom = append(o.Spec.ValuesFrom, v1alpha1.ValueFrom{TargetPath: field, SetNull: true})
		case value != nil:
			if typed, err := inputs.Typed(document.Object{name: value}, declared); err == nil { // or the API server names what does not fit
				value = typed[name]
			}
			isSecret := func(at document.Path, text string) bool {
				return variable.Sensitive || variable.Ephemeral || document.AnyCovers(marked, at[1:]) || c.secrecy.all.Echoes(text) || looksSecret(at, text)
			}
			user := user{address: m.address, key: m.key, dependencies: m.dependencies(), isSecret: isSecret}
			if rest := c.extractSecrets(o, user, links, document.Path{}.Key(field), value); rest != nil {
				o.Arguments[field] = rest
			}
		}
	}
}

// looksSecret goes by the form of a text, and by each name on the way to it, which for a list or a map is often a plural.
func looksSecret(at document.Path, text string) bool {
	return len(redact.PasswordsIn(text)) > 0 || slices.ContainsFunc(at, func(step document.Step) bool {
		return words.HoldsASecret(step.Key) || words.HoldsASecret(strings.TrimSuffix(step.Key, "s"))
	})
}

// dependencies returns the blocks that any of the call's resources depends on.
func (m *carriedCall) dependencies() (blocks []string) {
	for _, instance := range m.resources {
		blocks = append(blocks, instance.Dependencies...)
	}
	return slices.Compact(slices.Sorted(slices.Values(blocks)))
}
