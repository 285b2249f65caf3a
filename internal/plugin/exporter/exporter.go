// Package exporter writes objects and their state as a Terraform root module. It is pure.
package exporter

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/hclconfig"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/naming"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
	"github.com/lota-operator/lota/internal/words"
)

// The files of a module. All but ConfigFile hold secrets. The modules that it calls may be in folders beside them.
const (
	ConfigFile      = "main.tf"
	StateFile       = "terraform.tfstate"
	SecretsFile     = "secrets.auto.tfvars"
	EnvironmentFile = "providers.env"
	// OriginalStateFile is StateFile with each imported object at the address that it came from. It is written only if that differs.
	OriginalStateFile = "original.tfstate"
)

// Resource is an object with all that it resolves to.
type Resource struct {
	Object   *object.Object
	Provider *Provider
	Schema   *tfschema.Resource
	Inputs   *inputs.Inputs
	// Record is nil for an object that has none.
	Record *state.Record
}

// block is a Resource in the module.
type block struct {
	Resource
	written
	// original is its place in OriginalStateFile.
	original place
	// marked are the paths that Terraform will find sensitive in the configuration.
	marked []cty.Path
	begun  bool
}

func (b *block) traversal() hcl.Traversal {
	if b.Schema.Mode == tfschema.Data {
		return hcl.Traversal{hcl.TraverseRoot{Name: "data"}, hcl.TraverseAttr{Name: b.Schema.Name}, hcl.TraverseAttr{Name: b.place.label}}
	}
	return b.place.traversal()
}

type module struct {
	config    *hclwrite.File
	variables *variables
	blocks    map[object.Key]*block
	calls     map[object.Key]*call
}

// Module returns the files of a module, by name. The redactor must know every secret that went into the resources.
func Module(resources []Resource, calls []Call, redactor *redact.Redactor, lineage string) (map[string][]byte, error) {
	m := &module{config: hclwrite.NewEmptyFile(), variables: newVariables(redactor), blocks: map[object.Key]*block{}, calls: map[object.Key]*call{}}
	var providers []*Provider
	for _, r := range resources {
		if !slices.Contains(providers, r.Provider) {
			providers = append(providers, r.Provider)
		}
	}
	for _, c := range calls {
		for _, p := range c.Providers {
			if !slices.Contains(providers, p) {
				providers = append(providers, p)
			}
		}
	}
	references, err := m.writeProviders(providers)
	if err != nil {
		return nil, err
	}
	blocks := m.addResources(resources, references)
	called, files := m.writeCalls(calls, references)
	var all []*written
	for _, b := range blocks {
		m.write(b)
		all = append(all, &b.written)
	}
	for _, c := range called {
		all = append(all, &c.written)
	}
	appendBlocks(m.config.Body(), all)
	files[ConfigFile], files[SecretsFile] = append(m.config.Bytes(), m.variables.declarations.Bytes()...), m.variables.values.Bytes()
	if files[EnvironmentFile], err = environment(providers); err != nil {
		return nil, err
	}
	if files[StateFile], err = stateOf(blocks, called, lineage, false).Marshal(); err != nil {
		return nil, err
	}
	if files[OriginalStateFile], err = stateOf(blocks, called, lineage, true).Marshal(); bytes.Equal(files[OriginalStateFile], files[StateFile]) {
		delete(files, OriginalStateFile)
	}
	maps.DeleteFunc(files, func(name string, content []byte) bool { return len(content) == 0 && path.Dir(name) == "." })
	return files, err
}

// addResources gives each resource its place, and an empty block.
func (m *module) addResources(resources []Resource, references map[*Provider][]string) (blocks []*block) {
	var members []member
	for _, r := range resources {
		o := *r.Object
		if r.Schema.Mode == tfschema.Data { // none is imported
			o.Annotations = nil
		}
		members = append(members, member{&o, r.Schema.Name, fmt.Sprint(references[r.Provider], r.Object.Spec.Lifecycle.IgnoreChanges)})
	}
	places, originals := placesOf(members)
	for i, r := range resources {
		apart := hclwrite.NewEmptyFile().Body()
		hclconfig.Resource(apart, r.Schema.TypeName, places[i].label, references[r.Provider]...)
		b := &block{Resource: r, written: written{place: places[i], Block: apart.Blocks()[0]}, original: originals[i]}
		apart.RemoveBlock(b.Block)
		m.blocks[r.Object.Key()], blocks = b, append(blocks, b)
	}
	return blocks
}

// stateOf returns the state, with each object at its place or at its original one.
func stateOf(blocks []*block, calls []*call, lineage string, original bool) *tfstate.File {
	file, indexes := tfstate.New(lineage, 1), map[place]int{}
	for _, c := range calls {
		at := c.place
		if original {
			at = c.original
		}
		file.AddInside(at.String(), c.resources(at.block()))
	}
	for _, b := range blocks {
		if b.Record == nil || b.Record.State() == nil || b.Schema.Mode != tfschema.Managed {
			continue
		}
		at, instance := b.place, *b.Record.State()
		if original {
			at = b.original
		}
		instance.IndexKey, instance.SensitiveAttributes = at.indexKey(), tfstate.Marks(b.marked)
		at.key = nil
		if i, has := indexes[at]; has {
			file.Resources[i].Instances = append(file.Resources[i].Instances, &instance)
			continue
		}
		indexes[at] = len(file.Resources)
		file.Add(b.Provider.address(), b.Schema.TypeName, at.label, &instance).Resources[indexes[at]].Module = at.module
	}
	return file
}

// identifiers gives Terraform names to Kubernetes objects. They hold the namespace only if there are several.
func identifiers[T any](all []T, describe func(T) (scope string, key object.Key)) []string {
	wishes := make([]naming.Wish, len(all))
	namespaces := map[string]bool{}
	for i, one := range all {
		scope, key := describe(one)
		wishes[i] = naming.Wish{Scope: scope, Words: []string{key.Namespace, key.Name}, Identity: key.Kubectl()}
		namespaces[key.Namespace] = true
	}
	if len(namespaces) == 1 {
		for i := range wishes {
			wishes[i].Words = wishes[i].Words[1:]
		}
	}
	names := naming.Grant(wishes, "_")
	for i, name := range names {
		if name[0] <= '9' {
			names[i] = "_" + name
		}
	}
	return names
}

// write fills a block, after those that it refers to: a reference takes on their sensitivity.
func (m *module) write(b *block) {
	if b.begun {
		return
	}
	b.begun = true
	hclconfig.Fill(b.Body(), b.Schema.Block, b.Inputs.Config)
	linked, sources := m.link(b)
	mask := redact.Mask{Block: b.Schema.Block, Paths: secretLooking(b.Schema.Encode(b.Inputs.Config), words.HoldsASecret)}
	for _, path := range slices.Concat(b.Inputs.SecretPaths, b.Inputs.SensitivePaths) {
		mask.Paths = append(mask.Paths, path.WithoutIndexes())
	}
	if b.Record != nil {
		mask.Paths = append(mask.Paths, b.Record.Mask(b.Schema.Block).Paths...)
	}
	b.marked = append(b.marked, m.variables.extract(b.Body(), mask, b.Inputs.Config, b.Schema.Name+"_"+b.place.label, linked)...)

	for _, key := range b.Object.References() {
		if other := m.blocks[key]; other != nil && !slices.Contains(sources, other) {
			b.dependencies = append(b.dependencies, textOf(other.traversal()))
		} else if call := m.calls[key]; call != nil {
			b.dependencies = append(b.dependencies, call.place.String())
		}
	}
	var ignored []cty.Path
	for _, location := range b.Inputs.IgnoreChanges {
		ignored = append(ignored, location.Wire)
	}
	if b.Schema.Mode == tfschema.Managed {
		hclconfig.IgnoreChanges(b.Body(), ignored)
	}
}

// link turns each resourceRef between top-level scalars into a reference. All
// other values stay as they resolve now. It returns the arguments and their sources.
func (m *module) link(b *block) (arguments []string, sources []*block) {
	for _, from := range b.Object.Spec.ValuesFrom {
		if from.ResourceRef == nil {
			continue
		}
		source := m.blocks[object.SourceKey(b.Object.Namespace, *from.ResourceRef)]
		if source == nil {
			continue
		}
		argument, attribute := scalarAt(b.Schema, from.TargetPath), scalarAt(source.Schema, from.ResourceRef.Path)
		if argument == "" || attribute == "" {
			continue
		}
		m.write(source)
		b.Body().SetAttributeTraversal(argument, append(source.traversal(), hcl.TraverseAttr{Name: attribute}))
		if source.Schema.Fields[attribute].Sensitive || slices.ContainsFunc(source.marked, cty.GetAttrPath(attribute).Equals) {
			b.marked = append(b.marked, cty.GetAttrPath(argument))
		}
		arguments, sources = append(arguments, argument), append(sources, source)
	}
	return arguments, sources
}

// scalarAt returns the name of the top-level scalar that a path names, or "".
func scalarAt(resource *tfschema.Resource, text string) string {
	location, err := resource.ParseLocation(text)
	if err != nil || len(location.Path) != 1 || !resource.Fields[location.Path[0].Key].Type.IsPrimitiveType() {
		return ""
	}
	return location.Path[0].Key
}
