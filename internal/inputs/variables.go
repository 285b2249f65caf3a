package inputs

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/suggest"
	"github.com/lota-operator/lota/internal/tfmodule"
	"github.com/lota-operator/lota/internal/tfschema"
)

// Variables says how a LotaModule's objects set its module's variables.
type Variables struct {
	// Schema is that of the kind: the variables that are left to objects, and the outputs.
	Schema *tfschema.Resource
	// ByField has the variable of each of the schema's arguments.
	ByField map[string]string

	module *tfmodule.Module
}

// VariablesOf checks a LotaModule's fixed and variables against its module.
func VariablesOf(spec *v1alpha1.LotaModuleSpec, module *tfmodule.Module) (v Variables, err error) {
	names, choice := slices.Sorted(maps.Keys(module.Variables)), *cmp.Or(spec.Variables, &v1alpha1.Variables{})
	fixed, err := fixedNames(spec.Fixed, module, names)
	if err != nil {
		return v, err
	}
	offered, err := selected(choice.Selection, names)
	if err != nil {
		return v, err
	}
	offered = slices.DeleteFunc(offered, func(name string) bool { return slices.Contains(fixed, name) })
	for _, name := range names {
		if !slices.Contains(offered, name) && !slices.Contains(fixed, name) && module.Variables[name].Default == "" {
			return v, problem.Invalid("the module's variable %s is required, and nothing can set it: add it to spec.fixed or spec.variables", name)
		}
	}
	if place, name := module.SourceFrom(slices.Concat(fixed, offered)); place != "" {
		return v, problem.New(v1alpha1.ReasonInvalidSpec, "The variable %s picks the source of a nested module, at %s, and those are fetched once for all objects", name, place).
			Advise("Leave it at its default: list it in spec.variables.exclude, and not in spec.fixed. For another source, wrap the module in one that sets it.")
	}
	if v.ByField, err = fieldsOf(offered, choice.Rename); err != nil {
		return v, err
	}
	v.Schema, v.module = module.Schema(spec.Kind, v.ByField), module
	for field, name := range v.ByField {
		for _, setting := range spec.Fixed {
			if path := fixedPath(setting.Name); path[0].Key == name {
				makeOptional(v.Schema.Fields[field], path[1:])
			}
		}
	}
	return v, nil
}

// makeOptional lets objects leave out the attribute at a path in a field. One in a list or a map stays required, since other items need it.
func makeOptional(f *tfschema.Field, path document.Path) {
	if len(path) == 0 {
		f.Required, f.Optional = false, true
	} else if f.IsSingle() && !path[0].IsIndex {
		makeOptional(f.Nested.Fields[path[0].Key], path[1:])
	}
}

// fixedNames returns the variables that are fixed as a whole.
func fixedNames(fixed []v1alpha1.Setting, module *tfmodule.Module, variables []string) (names []string, err error) {
	var paths []document.Path
	for i, variable := range fixed {
		field, path := fmt.Sprintf("spec.fixed[%d]", i), fixedPath(variable.Name)
		switch {
		case len(path) == 0 || !slices.Contains(variables, path[0].Key):
			return nil, problem.Invalid("%s: the module has no variable %q%s", field, variable.Name, suggest.Hint(variable.Name, variables))
		case slices.ContainsFunc(paths, path.Overlaps):
			return nil, problem.Invalid("%s: %s is set twice", field, variable.Name)
		case len(path) == 1:
			names = append(names, path[0].Key)
		default:
			if _, err := module.Schema("", map[string]string{path[0].Key: path[0].Key}).Locate(path); err != nil {
				return nil, problem.Invalid("%s: %v", field, err)
			}
		}
		if err := checkOneOf(field, variable); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return names, nil
}

func selected(selection v1alpha1.Selection, names []string) ([]string, error) {
	among := func(globs []string, name string) bool {
		return slices.ContainsFunc(globs, func(glob string) bool {
			matched, _ := path.Match(strings.TrimSpace(glob), name) // a malformed one matches nothing, which is reported
			return matched
		})
	}
	for i, glob := range slices.Concat(selection.Include, selection.Exclude) {
		// Where there are no names, * is no mistake, and neither is leaving some out.
		needless := strings.TrimSpace(glob) == "*" || len(names) == 0 && i >= len(selection.Include)
		if !needless && !slices.ContainsFunc(names, func(name string) bool { return among([]string{glob}, name) }) {
			return nil, problem.Invalid("spec.variables: %q matches no variable of the module%s", glob, suggest.Hint(strings.Trim(glob, "*"), names))
		}
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return among(selection.Exclude, name) || len(selection.Include) > 0 && !among(selection.Include, name)
	}), nil
}

var fieldName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)

// fieldsOf returns the variables that are offered, by the names of their fields.
func fieldsOf(offered []string, rename map[string]string) (map[string]string, error) {
	for _, name := range slices.Sorted(maps.Keys(rename)) {
		if !slices.Contains(offered, name) {
			return nil, problem.Invalid("spec.variables.rename: %q is no variable that objects may set%s", name, suggest.Hint(name, offered))
		}
		if field := strings.TrimSpace(rename[name]); !fieldName.MatchString(field) || object.IsSharedField(field) {
			return nil, problem.Invalid("spec.variables.rename: %s cannot be called %q: a field has a name as a variable does, and not one of LOTA's", name, field)
		}
	}
	byField := map[string]string{}
	for _, name := range offered {
		switch field := cmp.Or(strings.TrimSpace(rename[name]), name); {
		case object.IsSharedField(field):
			return nil, problem.Invalid("the module's variable %s has the name of a field of LOTA's: give it another in spec.variables.rename, "+
				"set it in spec.fixed, or list it in spec.variables.exclude", name)
		case byField[field] != "":
			return nil, problem.Invalid("spec.variables.rename: %s and %s would both be the field %s", byField[field], name, field)
		default:
			byField[field] = name
		}
	}
	return byField, nil
}

// pathOf returns a path in an object's spec as one among the variables.
func (v Variables) pathOf(inSpec document.Path) document.Path {
	return slices.Concat(document.Path{}.Key(cmp.Or(v.ByField[inSpec[0].Key], inSpec[0].Key)), inSpec[1:])
}
