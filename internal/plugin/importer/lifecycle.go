package importer

import (
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/tfmodule"
	"github.com/lota-operator/lota/internal/tfschema"
)

// findBlock gives an item its block in the configuration, if there is one.
func (c *conversion) findBlock(it *item) {
	if c.Config == nil {
		return
	}
	var calls []string
	for _, call := range it.address.module {
		calls = append(calls, call.name)
	}
	var err error
	if it.written, err = c.Config.Resource(calls, it.schema.Name, it.address.name); err != nil {
		c.warn(it.address, "it is converted from the state alone, because %v", err)
	}
}

// carryLifecycle gives an object what its block says beside the arguments that are in the state.
func (c *conversion) carryLifecycle(it *item, lifecycle *v1alpha1.Lifecycle) {
	w := it.written
	if lifecycle.CreateBeforeDestroy = w.CreateBeforeDestroy; w.PreventDestroy {
		lifecycle.OnDelete, lifecycle.RequireApproval = v1alpha1.OnDeleteBlock, v1alpha1.ApprovalOnReplace
	}
	ignored := w.IgnoreChanges
	for _, name := range it.schema.Names() {
		if field := it.schema.Fields[name]; w.IgnoreAll && field.IsArgument() && !field.WriteOnly {
			ignored = append(ignored, document.Path{}.Key(name))
		}
	}
	c.warnOfWriteOnly(it, it.schema.Block, nil)
	for _, path := range ignored {
		location, err := it.schema.Locate(path)
		for err == nil && location.InSet { // its items have no position, so the whole set is ignored
			location, err = it.schema.Locate(location.Path[:len(location.Path)-1])
		}
		if err != nil || !location.Argument {
			c.warn(it.address, "ignore_changes has %s, which is no argument, and is left out", path)
			continue
		}
		lifecycle.IgnoreChanges = append(lifecycle.IgnoreChanges, location.Path.String())
		it.restoreLiteral(location.Path)
	}
	it.mask.Paths = append(it.mask.Paths, c.secrecy.all.EchoPaths(it.mask, it.arguments)...) // a literal can hold a secret that the state has elsewhere
	if len(w.Unsupported) > 0 {
		c.warn(it.address, "these of its block are left out, since an object has no such thing: %s", strings.Join(w.Unsupported, ", "))
	}
}

func (c *conversion) warnOfWriteOnly(it *item, block *tfschema.Block, at document.Path) {
	for _, name := range block.Names() {
		switch field, path := block.Fields[name], at.Key(name); {
		case it.written.Sets(path) == tfmodule.NotSet:
		case field.WriteOnly:
			c.warn(it.address, "%s is write-only, and so in no state: add it with valuesFrom", path)
		case field.Nested != nil:
			c.warnOfWriteOnly(it, field.Nested, path)
		}
	}
}

// restoreLiteral gives an argument whose changes are ignored the value that a new resource would get. The state has what it has drifted to.
func (it *item) restoreLiteral(path document.Path) {
	name := path[0].Key
	if literal, is := it.written.Literal(name); is && len(path) == 1 {
		if value := it.schema.Encode(cty.ObjectVal(map[string]cty.Value{name: literal})); value[name] != nil {
			if config, err := it.schema.DecodePartial(value); err == nil {
				it.arguments[name] = it.schema.Encode(config)[name]
			}
		}
	}
}
