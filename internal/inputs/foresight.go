package inputs

import (
	"maps"
	"slices"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/suggest"
	"github.com/lota-operator/lota/internal/tfschema"
)

// Foresight stands in for sources as they will be once some manifests are applied. For a source that it has nothing to say of, the cluster is read.
type Foresight interface {
	// Key returns a key of a Secret or a ConfigMap: its text, document.Unknown, or nil if it will be absent.
	Key(source object.Key, key string) (content document.Value, foreseen bool)
	// Object returns nil for an object that is not foreseen.
	Object(key object.Key) (*Foreseen, error)
	// Live returns the object that has a manifest's resource now, or nil.
	Live(manifest *object.Object) *object.Object
}

// Foreseen is an object's resource as it will be.
type Foreseen struct {
	// Schema is nil if nothing at all is known.
	Schema     *tfschema.Resource
	Attributes document.Object
	Mask       redact.Mask
	// Before is set for a module's object, if its outputs may not stay as they are now.
	Before document.Object
	// Changes says that an apply comes first, which may fill in what is absent.
	Changes bool
}

func (r *Resolver) foreseen(key object.Key) (*Foreseen, error) {
	if r.Foresight == nil {
		return nil, nil
	}
	source, err := r.Foresight.Object(key)
	r.followsChange = r.followsChange || source != nil && source.Changes
	return source, err
}

// CheckTemplates finds the names in templates that no value could make right. An unknown value keeps a template from being run.
func (in *Inputs) CheckTemplates(attributes *tfschema.Block) error {
	templates := slices.Clone(in.templates)
	for _, key := range slices.Sorted(maps.Keys(in.output)) {
		templates = append(templates, in.output[key])
	}
	for _, t := range templates {
		for _, name := range slices.Sorted(maps.Keys(t.reads)) {
			if _, has := in.named[name]; !has {
				return problem.Invalid("%s: no item of valuesFrom has the name %s%s", t.field, name, suggest.Hint(name, slices.Sorted(maps.Keys(in.named))))
			}
		}
		for _, path := range t.attributes {
			if _, err := attributes.Locate(path); err != nil {
				return problem.Invalid("%s: .attributes.%v", t.field, err)
			}
		}
	}
	return nil
}
