package validator

import (
	"context"
	"fmt"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/tfschema"
)

// offline is the inputs.Foresight for no cluster: all is unknown but the ConfigMaps among the manifests.
type offline struct {
	*validation
	attributes func(object.Key) (*tfschema.Resource, error)
}

func (v *validation) resolver(ctx context.Context) *inputs.Resolver {
	attributes := func(key object.Key) (*tfschema.Resource, error) { return v.attributesOf(ctx, key) }
	return &inputs.Resolver{Redactor: &v.redactor, Foresight: offline{v, attributes}}
}

// Key takes no value from a Secret, which in Git is often encrypted, or filled in by others.
func (o offline) Key(source object.Key, key string) (document.Value, bool) {
	if s := o.byKey[source]; s != nil && source.Kind == "ConfigMap" && s.keyIn("binaryData", key) == nil {
		return s.keyIn("data", key), true
	}
	return document.Unknown{}, true
}

func (s *subject) keyIn(field, key string) document.Value {
	return document.Get(s.Object, document.Path{}.Key(field).Key(key))
}

func (o offline) Object(key object.Key) (*inputs.Foreseen, error) {
	schema, err := o.attributes(key)
	source := &inputs.Foreseen{Schema: schema, Changes: true}
	if schema != nil {
		source.Mask.Block = schema.Block
	}
	return source, err
}

// checkSources reports whether the kinds and keys of an object's sources are right, naming the field of each that is not.
func (v *validation) checkSources(ctx context.Context, s *subject, o *object.Object) (right bool) {
	right = true
	refer := func(field string, key object.Key) {
		if _, err := v.attributesOf(ctx, key); err != nil {
			v.report(s, "%s.kind: %v", field, err)
			right = false
		} else if v.byKey[key] == nil {
			v.warn(s, "%s.name: %s is in none of the files", field, key)
		}
	}
	take := func(field string, ref *v1alpha1.KeyRef, keyOf func(namespace, name string) object.Key) {
		if ref == nil {
			return
		}
		source := v.byKey[keyOf(o.Namespace, ref.Name)]
		switch {
		case source == nil || source.keyIn("data", ref.Key) != nil || source.keyIn("stringData", ref.Key) != nil || source.keyIn("binaryData", ref.Key) != nil:
		case source.key.Kind == "Secret":
			v.warn(s, "%s.key: %s has no key %s in its manifest", field, source.key, ref.Key)
		default:
			v.report(s, "%s.key: %s has no key %s", field, source.key, ref.Key)
			right = false
		}
	}
	for i, from := range o.Spec.ValuesFrom {
		field := fmt.Sprintf("spec.valuesFrom[%d]", i)
		take(field+".secretKeyRef", from.SecretKeyRef, object.SecretKey)
		if take(field+".configMapKeyRef", from.ConfigMapKeyRef, object.ConfigMapKey); from.ResourceRef != nil {
			refer(field+".resourceRef", object.SourceKey(o.Namespace, *from.ResourceRef))
		}
	}
	for i, ref := range o.Spec.DependsOn {
		refer(fmt.Sprintf("spec.dependsOn[%d]", i), object.RefKey(o.Namespace, ref))
	}
	if cycle := object.FindCycle(s.key, v.referencesOf); cycle != nil {
		v.report(s, "it waits for %s, which leads back to it", cycle[1])
	}
	return right
}

func (v *validation) referencesOf(key object.Key) []object.Key {
	if s := v.byKey[key]; s != nil {
		if o, err := s.decode(); err == nil {
			return o.References()
		}
	}
	return nil
}

func (offline) Live(*object.Object) *object.Object { return nil }
