package inputs

import (
	"maps"
	"slices"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/tfmodule"
)

// Call is all the variables that one object's module is called with.
type Call struct {
	Inputs document.Object
	// Secret are the paths among them that are secret, as for document.AnyCovers.
	Secret []document.Path
}

// Call joins an object's variables with the fixed ones. Last is the one that was last applied, if any, for ignoreChanges.
func (in *Inputs) Call(place Place, variables Variables, fixed Fixed, last Call) (call Call, err error) {
	if err := in.checkNulls(variables); err != nil {
		return Call{}, err
	}
	call.Inputs = document.Object{}
	for field, value := range document.WithNullsOf(variables.Schema.Encode(in.Config), in.placed).(document.Object) {
		if name, isOffered := variables.ByField[field]; isOffered {
			call.Inputs[name] = value
		}
	}
	for _, ignored := range in.IgnoreChanges {
		call = call.keeping(variables.pathOf(ignored.Path), last)
	}
	if call.Inputs, err = fixed.over(call.Inputs, place, variables.module); err != nil {
		return Call{}, err
	}
	for _, name := range fixed.Secret {
		call.Secret = append(call.Secret, fixedPath(name))
	}
	for _, path := range in.SecretPaths {
		call.Secret = append(call.Secret, variables.pathOf(path))
	}
	for _, path := range in.SensitivePaths {
		call.Secret = append(call.Secret, variables.pathOf(path).WithoutIndexes())
	}
	for _, name := range document.Keys(call.Inputs) {
		if variables.module.Variables[name].Sensitive {
			call.Secret = append(call.Secret, document.Path{}.Key(name))
		}
	}
	return call, nil
}

// checkNulls refuses a null in the spec that would silently stand for a default.
func (in *Inputs) checkNulls(variables Variables) error {
	for _, field := range in.nullInSpec {
		v := variables.module.Variables[variables.ByField[field]]
		if _, set := in.placed[field]; !set && v != nil && v.Nullable && v.Default != "" && !v.DefaultsToNull {
			return problem.New(v1alpha1.ReasonInvalidSpec, "spec.%s: a null means that it is not set, and the variable has a default that is not null", field).
				Advise("Remove the field to take the default. To pass null, put this in its place: valuesFrom: [{targetPath: %s, setNull: true}]", field)
		}
	}
	return nil
}

// keeping returns the call with what the last one had at a path, if there was a last one.
func (c Call) keeping(ignored document.Path, last Call) Call {
	if last.Inputs == nil {
		return c
	}
	c.Inputs = keep(c.Inputs, ignored, last.Inputs)
	for _, path := range last.Secret {
		if path.WithoutIndexes().Overlaps(ignored.WithoutIndexes()) {
			c.Secret = append(c.Secret, path)
		}
	}
	return c
}

// Stored returns the inputs less the ephemeral ones, of which a record may hold no trace.
func (c Call) Stored(module *tfmodule.Module) document.Object {
	stored := maps.Clone(c.Inputs)
	maps.DeleteFunc(stored, func(name string, _ document.Value) bool { return module.Variables[name].Ephemeral })
	return stored
}

// SecretTexts returns Secret in the form that a record keeps: sorted, each once.
func (c Call) SecretTexts() (texts []string) {
	for _, path := range c.Secret {
		texts = append(texts, path.String())
	}
	return slices.Compact(slices.Sorted(slices.Values(texts)))
}

// Secrets returns the secret texts among the inputs.
func (c Call) Secrets(module *tfmodule.Module) (secrets []string) {
	document.Leaves(c.Inputs, nil, func(at document.Path, leaf document.Value) {
		text, _ := document.Text(leaf)
		variable := module.Variables[at[0].Key]
		if _, isBool := leaf.(bool); !isBool && (variable.Ephemeral || document.AnyCovers(c.Secret, at)) {
			secrets = append(secrets, text)
		}
	})
	return secrets
}
