package inputs

import (
	"errors"
	"slices"
	"strings"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/tfschema"
)

// locateArgument checks the path in the named field.
func locateArgument(block *tfschema.Block, field, path string) (tfschema.Location, error) {
	if block.Fields["spec"] == nil {
		path = strings.TrimPrefix(strings.TrimPrefix(path, "."), "spec.")
	}
	location, err := block.ParseLocation(path)
	if err != nil {
		return location, problem.Invalid("%s: %v", field, err)
	}
	if !location.Argument {
		return location, problem.Invalid("%s: the provider computes %s, so it cannot be set", field, location.Path)
	}
	return location, nil
}

// place returns arguments with content at path.
func place(arguments document.Object, field string, path document.Path, content document.Value) (document.Object, error) {
	placed, err := document.Set(arguments, path, content)
	if errors.Is(err, document.ErrOccupied) {
		return nil, setTwice(field, path)
	}
	object, _ := placed.(document.Object)
	return object, err
}

func setTwice(field string, path document.Path) error {
	return problem.Invalid("%s: %s is set twice; keep one of the two", field, path)
}

// PathTexts returns paths in the form that a record keeps: sorted, each once.
func PathTexts(paths []document.Path, more ...string) []string {
	texts := slices.Clone(more)
	for _, path := range paths {
		texts = append(texts, path.WithoutIndexes().String())
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// WithIgnored returns the arguments with the present values, if there are any, where changes are ignored.
func (in *Inputs) WithIgnored(schema *tfschema.Resource, present document.Object) document.Object {
	arguments := schema.Encode(in.Config)
	for _, ignored := range in.IgnoreChanges {
		if present != nil {
			arguments = keep(arguments, ignored.Path, document.Get(present, ignored.Path))
		}
	}
	return arguments
}

// keep returns inputs with old at a path, whatever is there now.
func keep(inputs document.Object, path document.Path, old document.Value) document.Object {
	kept := document.Rewrite(inputs, nil, func(at document.Path, _ document.Value) (document.Value, bool) { return nil, slices.Equal(at, path) })
	if old != nil {
		if placed, err := document.Set(kept, path, old); err == nil {
			kept = placed
		}
	}
	return kept.(document.Object)
}
