package inputs

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/tfmodule"
)

// Fixed is a LotaModule's fixed variables and parts of variables, by their paths, with their sources read. Two that are deeply equal give the same values.
type Fixed struct {
	Values    document.Object
	Templates map[string]string
	// Secret names those that come from a secret.
	Secret []string
	// ReadsNamespace says that a template needs the labels or the annotations of the object's.
	ReadsNamespace bool
}

// Place is the object that some fixed values are for. Without a cluster, its Namespace has no Labels, and what needs them is unknown.
type Place struct {
	Name      string
	Namespace object.Namespace
}

// Fixed reads the fixed variables of a spec that VariablesOf has accepted, and checks them against their types.
func (r *Resolver) Fixed(ctx context.Context, namespace string, spec *v1alpha1.LotaModuleSpec, module *tfmodule.Module) (Fixed, error) {
	f := Fixed{Values: document.Object{}, Templates: map[string]string{}}
	for i, variable := range spec.Fixed {
		field, path := fmt.Sprintf("spec.fixed[%d]", i), fixedPath(variable.Name)
		if variable.Template != nil {
			t, err := checkTemplate(field+".template", path, *variable.Template, module)
			if err != nil {
				return f, err
			}
			f.Templates[path.String()], f.ReadsNamespace = *variable.Template, f.ReadsNamespace || t.readsNamespace
			continue
		}
		v, err := r.setting(ctx, namespace, field, variable)
		if err != nil {
			return f, err
		}
		if f.Values[path.String()] = v.content; v.secret {
			f.Secret = append(f.Secret, path.String())
		}
		if len(path) == 1 {
			if _, err := Typed(document.Object{path[0].Key: v.content}, module); err != nil {
				return f, problem.Invalid("spec.fixed: %v", err)
			}
		}
	}
	return f, nil
}

// fixedPath returns nil for a name that is no path.
func fixedPath(name string) document.Path {
	path, _ := document.ParsePath(name)
	return path
}

// checkTemplate tries a template on a made-up object. Whether it gives a number or a boolean can depend on the real one's name.
func checkTemplate(field string, path document.Path, text string, module *tfmodule.Module) (*template, error) {
	t, err := parseTemplate(field, text)
	if err == nil {
		err = t.checkNames(append([]string{".object.name", ".object.namespace"}, namespaceNames...)...)
	}
	if err != nil || t.readsNamespace {
		return t, err
	}
	rendered, err := Place{"name", object.Namespace{Name: "namespace"}}.render(field, text)
	if err != nil || len(path) > 1 || module.Variables[path[0].Key].Type.IsPrimitiveType() {
		return t, err
	}
	if _, err := Typed(document.Object{path[0].Key: rendered}, module); err != nil {
		return nil, problem.Invalid("%s: %v", field, err)
	}
	return t, nil
}

func (p Place) render(field, text string) (document.Value, error) {
	t, err := parseTemplate(field, text)
	if err != nil {
		return nil, err
	} else if t.readsNamespace && p.Namespace.Labels == nil {
		return document.Unknown{}, nil
	}
	return t.renderFor(p.Namespace, document.Object{"object": document.Object{"name": p.Name, "namespace": p.Namespace.Name}})
}

// AreAlike reports whether the templates give the same in two places.
func (f Fixed) AreAlike(a, b Place) bool {
	for name, text := range f.Templates {
		first, _ := a.render(name, text) // one that fails gives nil, and no text
		if second, _ := b.render(name, text); first != second {
			return false
		}
	}
	return true
}

// over returns the variables that an object gives, with the fixed ones. A fixed part of a variable that it leaves out goes into that one's default.
func (f Fixed) over(given document.Object, place Place, module *tfmodule.Module) (_ document.Object, err error) {
	values, touched := document.Object{}, document.Object{}
	maps.Copy(values, f.Values)
	for name, text := range f.Templates {
		if values[name], err = place.render("the LotaModule's template for "+name, text); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		path := fixedPath(name)
		variable := path[0].Key
		whole, has := touched[variable]
		if own, isGiven := given[variable]; !has && isGiven {
			whole = own
		} else if !has {
			whole = module.Variables[variable].DefaultValue()
		}
		if _, unknown := whole.(document.Unknown); unknown && len(path) > 1 {
			continue
		}
		if touched[variable], err = document.Set(document.Without(whole, path[1:]), path[1:], values[name]); err != nil {
			return nil, problem.Invalid("the LotaModule fixes %s, and the value of %s has no place for that", name, variable)
		}
	}
	if touched, err = Typed(touched, module); err != nil {
		return nil, problem.Invalid("the LotaModule's fixed variable %v", err)
	}
	all := maps.Clone(given)
	maps.Copy(all, touched)
	return all, nil
}

// Typed returns values for some variables, each as its type has it.
func Typed(values document.Object, module *tfmodule.Module) (_ document.Object, err error) {
	names, given := map[string]string{}, document.Object{}
	for name := range values {
		names[name] = name
	}
	schema := module.Schema("", names)
	for _, name := range document.Keys(values) {
		location, _ := schema.Locate(document.Path{}.Key(name)) // the schema has been made of these names
		if given[name], err = asTaken(location, values[name]); err != nil {
			return nil, err
		}
	}
	config, err := schema.DecodePartial(given)
	if err != nil {
		return nil, err
	}
	return document.WithNullsOf(schema.Encode(config), given).(document.Object), nil
}
