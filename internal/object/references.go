package object

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
)

type references struct {
	namespace string
	keys      []Key
}

// SourceKey identifies what a resourceRef in namespace points at.
func SourceKey(namespace string, ref v1alpha1.ResourceRef) Key {
	return RefKey(cmp.Or(strings.TrimSpace(ref.Namespace), namespace), ref.ObjectRef)
}

func (r *references) add(key Key) {
	if !slices.Contains(r.keys, key) {
		r.keys = append(r.keys, key)
	}
}

func (r *references) addSource(source *v1alpha1.ValueSource) {
	if source != nil && source.ResourceRef != nil {
		r.add(SourceKey(r.namespace, *source.ResourceRef))
	}
}

// References returns the objects that this one takes values from or depends on.
func (o *Object) References() []Key {
	r := references{namespace: o.Namespace}
	for _, from := range o.Spec.ValuesFrom {
		r.addSource(&from.ValueSource)
	}
	r.addSource(o.Spec.Lifecycle.ImportIDFrom)
	for _, ref := range o.Spec.DependsOn {
		r.add(RefKey(o.Namespace, ref))
	}
	return r.keys
}

// KeySources returns the Secrets and ConfigMaps that the object takes values from.
func (o *Object) KeySources() []Key {
	keys := keySources(o.Namespace, o.Spec.Lifecycle.ImportIDFrom)
	for _, from := range o.Spec.ValuesFrom {
		keys = append(keys, keySources(o.Namespace, &from.ValueSource)...)
	}
	return keys
}

func sourceOf(setting v1alpha1.Setting) *v1alpha1.ValueSource {
	if setting.ValueFrom == nil {
		return nil
	}
	return &setting.ValueFrom.ValueSource
}

func keySources(namespace string, source *v1alpha1.ValueSource) (keys []Key) {
	if source != nil && source.SecretKeyRef != nil {
		keys = append(keys, SecretKey(namespace, source.SecretKeyRef.Name))
	}
	if source != nil && source.ConfigMapKeyRef != nil {
		keys = append(keys, ConfigMapKey(namespace, source.ConfigMapKeyRef.Name))
	}
	return keys
}

// ProviderSources is ProviderReferences with the Secrets and ConfigMaps.
func ProviderSources(p *v1alpha1.LotaProvider) []Key {
	keys := ProviderReferences(p)
	for _, setting := range slices.Concat(p.Spec.Schema, p.Spec.Env) {
		keys = append(keys, keySources(p.Namespace, sourceOf(setting))...)
	}
	return keys
}

// MayName reports whether a LotaProvider's source, whose name may be a template, can be another key for some namespace.
func (k Key) MayName(other Key) bool {
	start, rest, isTemplate := strings.Cut(k.Name, "{{")
	if i := strings.LastIndex(rest, "}}"); isTemplate && i >= 0 && strings.HasPrefix(other.Name, start) && strings.HasSuffix(other.Name, rest[i+len("}}"):]) {
		k.Name = other.Name
	}
	return k == other
}

// ModuleSources is ModuleReferences with the Secrets and ConfigMaps.
func ModuleSources(m *v1alpha1.LotaModule) []Key {
	keys := ModuleReferences(m)
	for _, variable := range m.Spec.Fixed {
		keys = append(keys, keySources(m.Namespace, sourceOf(variable))...)
	}
	if ref := m.Spec.Source.ConfigMapRef; ref != nil {
		keys = append(keys, ConfigMapKey(m.Namespace, ref.Name))
	}
	return keys
}

// Output identifies the object's writeSecret, or is the zero Key.
func (o *Object) Output() Key {
	if o.Spec.WriteSecret == nil {
		return Key{}
	}
	return SecretKey(o.Namespace, o.Spec.WriteSecret.Name)
}

// ProviderReferences returns the objects that a LotaProvider takes values from.
func ProviderReferences(p *v1alpha1.LotaProvider) []Key {
	r := references{namespace: p.Namespace}
	for _, setting := range slices.Concat(p.Spec.Schema, p.Spec.Env) {
		r.addSource(sourceOf(setting))
	}
	return r.keys
}

// ModuleReferences returns the objects that a LotaModule takes values from.
func ModuleReferences(m *v1alpha1.LotaModule) []Key {
	r := references{namespace: m.Namespace}
	for _, variable := range m.Spec.Fixed {
		r.addSource(sourceOf(variable))
	}
	return r.keys
}

// ModuleProviders returns the LotaProviders that a LotaModule names.
func ModuleProviders(m *v1alpha1.LotaModule) (keys []Key) {
	for _, p := range m.Spec.Providers {
		if key := ProviderNamed(m.Namespace, p.Provider); !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// FindCycle returns a way from start back to itself, with start at both ends, or nil.
func FindCycle(start Key, next func(Key) []Key) []Key {
	visited := map[Key]bool{}
	var walk func(Key) []Key
	walk = func(from Key) []Key {
		for _, to := range next(from) {
			if to == start {
				return []Key{from, start}
			}
			if !visited[to] {
				visited[to] = true
				if rest := walk(to); rest != nil {
					return append([]Key{from}, rest...)
				}
			}
		}
		return nil
	}
	return walk(start)
}
