package object

import (
	"context"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

func (r *run) objectResolver() *inputs.Resolver {
	resolver := r.NewResolver(r.watch, &r.redactor)
	resolver.TakeUnready, resolver.HasState = r.object.Terminating(), r.record.Occupied()
	return resolver
}

// resolve reads the inputs, and notes in the record which of them are secret
// before any of them can reach the state.
func (r *run) resolve(ctx context.Context) error {
	resolver := r.objectResolver()
	in, err := resolver.Resolve(ctx, r.object, r.resource)
	if err != nil {
		return err
	}
	r.inputs, r.notes, r.argumentsDigest = in, append(r.notes, resolver.Notes...), r.record.Digest(in.Stored(r.resource))
	r.record.SecretPaths = inputs.PathTexts(in.SecretPaths, r.record.SecretPaths...)
	if sensitive := inputs.PathTexts(in.SensitivePaths); !slices.Equal(sensitive, r.record.SensitivePaths) {
		r.record.SensitivePaths, r.record.PlainItems = sensitive, nil // what was plain may not be so any more
	}
	r.record.PlainItems = in.PlainItems(r.record.OriginMask(r.resource.Block), r.record.PlainItems)
	// Old references hold until the resource has stopped using them.
	for _, key := range r.object.References() {
		if !slices.Contains(r.record.References, key) {
			r.record.References = append(r.record.References, key)
		}
	}
	r.learnValue(in.Config)
	if r.isModule() {
		if err := r.resolveCall(); err != nil {
			return err
		}
	}
	r.learnSecrets(r.record.State())
	return nil
}

// attributeSchema returns the schema of the current instance, which for a module is its outputs.
func (r *run) attributeSchema() *tfschema.Resource {
	if r.isModule() {
		return r.record.OutputSchema()
	}
	return r.resource
}

func (r *run) learnValue(v cty.Value) {
	r.redactor.Add(r.record.OriginMask(r.resource.Block).Secrets(nil, r.resource.Encode(v))...)
}

// learnSecrets tells the redactor of the secrets in a state, and the record of where the state echoes any.
func (r *run) learnSecrets(instance *tfstate.Instance) {
	r.redactor.Add(r.record.SecretParts...)
	attributes := r.attributesOf(instance)
	mask := r.record.OriginMask(r.attributeSchema().Block)
	r.redactor.Add(mask.Secrets(nil, attributes)...)
	r.record.EchoPaths = inputs.PathTexts(r.redactor.EchoPaths(mask, attributes), r.record.EchoPaths...)
}

// attributesOf returns a state's attributes, secrets included. It keeps the last
// result, since one run looks at the same state several times.
func (r *run) attributesOf(instance *tfstate.Instance) document.Object {
	if instance == nil {
		return nil
	}
	if !instance.Equal(r.decoded.instance) {
		// A state is checked to be JSON when it is read, so this cannot fail.
		attributes, _ := r.attributeSchema().Attributes(instance.Attributes)
		r.decoded = decodedState{instance, attributes}
	}
	return r.decoded.attributes
}

type decodedState struct {
	instance   *tfstate.Instance
	attributes document.Object
}

func (r *run) view() status.View {
	return status.View{Mask: r.record.Mask(r.attributeSchema().Block), Redactor: &r.redactor}
}
