// Package tfmodule reads a Terraform module's files: its variables and outputs, what it and its
// nested modules need, and where a secret can flow in them. For an import, it also works out what a call was given. It is pure.
package tfmodule

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/tfschema"
)

// ManifestFile is where the CLI lists the folder of each module call.
const ManifestFile = ".terraform/modules/modules.json"

// Manifest is the content of ManifestFile.
type Manifest struct{ Modules []Call }

// Call is one module call. Its Key is "" for the root, and the names of the calls that lead to it otherwise.
type Call struct {
	Key, Source string
	Version     string `json:",omitempty"`
	Dir         string
}

// Module is a module with all that it calls.
type Module struct {
	// Dir is its folder in the tree.
	Dir       string
	Variables map[string]*Variable
	Outputs   map[string]*Output
	// Providers has one entry for each provider that is needed anywhere in the tree, by name.
	Providers []*Provider

	Findings

	// key is that of its own call, and called has the folder of that call and of each below it.
	key    string
	called map[string]*folder
}

// Findings are what any of a module's files has, or any file of a module that it calls.
type Findings struct {
	// These list, as file:line, the provider blocks that have settings, and all blocks of three other sorts.
	ProviderBlocks, Provisioners, Imports, Actions []string
	// Protected has the resource blocks that set prevent_destroy, each as type.name.
	Protected []string
	// Impure says that a function is called which gives another value each time, such as timestamp.
	Impure bool
	// ReadsOutside says that the CLI itself may read what is not in the module's directory.
	ReadsOutside bool
	// ReadsData says that a plan reads a data source, or opens an ephemeral resource.
	ReadsData bool
}

func (f *Findings) add(more Findings) {
	f.ProviderBlocks, f.Provisioners = append(f.ProviderBlocks, more.ProviderBlocks...), append(f.Provisioners, more.Provisioners...)
	f.Imports, f.Actions, f.Protected = append(f.Imports, more.Imports...), append(f.Actions, more.Actions...), append(f.Protected, more.Protected...)
	f.Impure, f.ReadsOutside, f.ReadsData = f.Impure || more.Impure, f.ReadsOutside || more.ReadsOutside, f.ReadsData || more.ReadsData
}

// Variable is an input of the module.
type Variable struct {
	Type        cty.Type
	Description string
	// Default is as it is written, or "" for a variable that is required.
	Default              string
	Sensitive, Ephemeral bool
	// Nullable says that a null is taken as the value, and not for the default.
	Nullable, DefaultsToNull bool
}

// Output is a result of the module.
type Output struct {
	Description          string
	Sensitive, Ephemeral bool
}

// Provider is one provider that is needed.
type Provider struct {
	// Name is what the outermost module that needs it calls it.
	Name string
	// Source is as it is written, or "" if only the name implies it.
	Source string
	// Addresses has each spelling of its address, anywhere in the tree.
	Addresses []string
	// Constraints are on its version.
	Constraints []string
	// Aliases are the further configurations that the module itself must be given, and "" if it uses the default one.
	Aliases []string
	// Own says that the module itself names it, and not only one that it calls.
	Own   bool
	Types []tfschema.TypeName
}

// BuiltIn is the name of the provider that is a part of the CLI.
const BuiltIn = "terraform"

// Read reads the module that is called as key in a tree that has a manifest. OpenTofu also takes files that end in .tofu.
func Read(tree fs.FS, key string, openTofu bool) (*Module, error) {
	data, err := fs.ReadFile(tree, ManifestFile)
	var manifest Manifest
	if err = cmp.Or(err, json.Unmarshal(data, &manifest)); err != nil {
		return nil, fmt.Errorf("reading the list of modules: %w", err)
	}
	slices.SortStableFunc(manifest.Modules, func(a, b Call) int { return cmp.Or(len(a.Key)-len(b.Key), cmp.Compare(a.Key, b.Key)) })
	return readCalls(tree, key, manifest.Modules, openTofu)
}

// ReadAlone reads the module in a folder, without those that it calls.
func ReadAlone(tree fs.FS, dir string, openTofu bool) (*Module, error) {
	return readCalls(tree, dir, []Call{{Key: dir, Dir: dir}}, openTofu)
}

func readCalls(tree fs.FS, key string, calls []Call, openTofu bool) (_ *Module, err error) {
	m, folders := &Module{key: key, called: map[string]*folder{}}, map[string]*folder{}
	for _, call := range calls {
		if call.Key != key && !strings.HasPrefix(call.Key, key+".") {
			continue
		}
		f := folders[call.Dir]
		if f == nil {
			if f, err = readFolder(tree, call.Dir, openTofu); err != nil {
				return nil, err
			}
			folders[call.Dir] = f
			m.add(f.Findings)
		}
		if m.called[call.Key] = f; call.Key == key {
			m.Dir, m.Variables, m.Outputs = call.Dir, f.variables, f.outputs
		}
	}
	if m.Variables == nil {
		return nil, fmt.Errorf("the list of modules has none called %s", key)
	}
	m.findProviders(key, calls, folders)
	return m, nil
}

// ModuleOf returns the address of the nested module that a file belongs to, with a final dot. It is "" unless just one call leads there.
func (m *Module) ModuleOf(file string) string {
	var calls []string
	for call, f := range m.called {
		if f.dir == path.Dir(file) {
			calls = append(calls, strings.TrimPrefix(call, m.key))
		}
	}
	if len(calls) != 1 || calls[0] == "" {
		return ""
	}
	return strings.ReplaceAll(calls[0], ".", ".module.")[1:] + "."
}
