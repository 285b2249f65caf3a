package importer

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/tfmodule"
	"github.com/lota-operator/lota/internal/words"
)

// startsOn is the first guess at whether a person set an argument.
func (c *conversion) startsOn(f *fitting, option *choice) bool {
	field := option.field
	sdk := f.usesSDK()
	switch {
	case option.written != tfmodule.MayBeSet:
		return option.written == tfmodule.Set
	case field.Deprecated && (field.Computed || sdk && field.IsBlock): // such a block often lists what other resources manage
		return false
	case field.Computed && !f.canPlan && !sdk && field.Type == cty.Bool: // the framework calls whatever has a default computed
		return true
	case field.Computed:
		return option.names || !option.empty && (field.Sensitive || c.variesInPlace(f.item, option.path) || c.namesADependency(f.item, option.path))
	case option.empty && !field.IsBlock: // without a plan, it may differ from a default; the SDK's collections have none
		return !f.canPlan && (!sdk || field.Type.IsPrimitiveType())
	default:
		return true
	}
}

// variesInPlace is true of a region, or the like, that not all of a provider's resources share. That cannot come from its settings.
func (c *conversion) variesInPlace(it *item, path document.Path) bool {
	return len(path) == 1 && words.NamesALocation(path[0].Key) && slices.ContainsFunc(c.items, func(other *item) bool {
		theirs, _ := other.attributes[path[0].Key].(string)
		return other.providerRef == it.providerRef && theirs != "" && theirs != it.attributes[path[0].Key]
	})
}

// namesADependency is true of an argument that holds the id or the name of what the resource depends on, and so was a reference.
func (c *conversion) namesADependency(it *item, path document.Path) bool {
	text, _ := it.attributes[path[0].Key].(string)
	return text != "" && slices.ContainsFunc(c.all, func(other *item) bool {
		return (other.attributes["id"] == text || other.attributes["name"] == text) && slices.Contains(it.instance.Dependencies, other.address.block)
	})
}
