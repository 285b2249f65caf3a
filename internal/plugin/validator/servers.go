package validator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/config/crd"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/crdgen"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/rules"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/suggest"
	"github.com/lota-operator/lota/internal/tfschema"
)

// server is a LotaProvider or a LotaModule, or a provider that only Versions names.
type server struct {
	// subject is nil for that last kind.
	*subject
	group   string
	allowed object.Audience
	rules   rules.Set

	provider *v1alpha1.LotaProvider
	pkg      *install.Package
	types    map[string]tfschema.TypeName

	module  *v1alpha1.LotaModule
	version *catalog.ModuleVersion

	// loaded is false after a mistake that has been reported. Its objects are then passed over.
	loaded bool
}

func embedded(manifest []byte) func() *apiextensionsv1.CustomResourceDefinition {
	return func() *apiextensionsv1.CustomResourceDefinition {
		definition := &apiextensionsv1.CustomResourceDefinition{}
		_ = yaml.Unmarshal(manifest, definition) // it is generated
		return definition
	}
}

func (v *validation) loadServers(ctx context.Context) {
	for _, s := range v.subjects {
		var err error
		switch loading := (&server{subject: s}); {
		case s.key.Group != v1alpha1.GroupVersion.Group:
		case s.key.IsModule():
			err = v.loadModule(ctx, loading)
		case s.key == object.ProviderKey(s.key.Namespace, s.key.Name):
			loading.provider = &v1alpha1.LotaProvider{}
			name, _ := document.Text(document.Get(s.Object, document.Path{}.Key("spec").Key("name")))
			if loading.group, v.servers = v1alpha1.GroupOf(name), append(v.servers, loading); v.admit(s, s.key.Kind, embedded(crd.LotaProvider)) {
				err = cmp.Or(runtime.DefaultUnstructuredConverter.FromUnstructured(s.Object, loading.provider), v.loadProvider(ctx, loading))
			}
		default:
			err = errors.New("kind: it must be LotaProvider or LotaModule in this group")
		}
		v.reportError(s, err)
	}
}

func (v *validation) loadProvider(ctx context.Context, s *server) (err error) {
	if s.pkg, err = v.Provider(ctx, &s.provider.Spec); err == nil {
		s.types, s.allowed, s.loaded = crdgen.TypesByKind(s.pkg.Types), object.AudienceOfProvider(s.provider), true
	}
	return err
}

func (v *validation) loadModule(ctx context.Context, s *server) (err error) {
	s.module, v.servers = &v1alpha1.LotaModule{}, append(v.servers, s)
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(s.Object, s.module)
	if s.group, s.allowed = v1alpha1.GroupOf(s.module.Spec.GroupName()), object.AudienceOfModule(s.module); !v.admit(s.subject, s.key.Kind, embedded(crd.LotaModule)) {
		return nil
	}
	var tree *install.Tree
	if s.module.Namespace = s.key.Namespace; err == nil {
		tree, err = v.Module(ctx, s.module)
	}
	if err == nil {
		s.version, err = catalog.NewModuleVersion(s.key.Namespace, &s.module.Spec, tree)
	}
	s.loaded = err == nil
	return err
}

// checkServer comes once all are loaded, since one can take a value from another's object.
func (v *validation) checkServer(ctx context.Context, s *server) {
	if !s.loaded || s.subject == nil {
		return
	}
	var errs [5]error
	if resolver := v.resolver(ctx); s.module != nil {
		s.rules, errs[0] = rules.Compile(s.module.Spec.Rules, append(s.version.Tree.ResourceTypes(), s.module.Spec.Kind))
		s.version.Fixed, errs[1] = resolver.Fixed(ctx, s.key.Namespace, &s.module.Spec, s.version.Tree.Module)
		errs[2] = new(catalog.Catalog).CheckProviders(s.key.Namespace, s.version, func(b state.Binding) (*catalog.Provider, error) { return v.providerOf(ctx, s, b) })
		if cycle := object.FindCycle(s.key, func(key object.Key) []object.Key { return v.needsOf(ctx, key) }); cycle != nil {
			errs[3] = fmt.Errorf("it waits for %s, which leads back to it", cycle[1])
		}
		s.loaded = errs[1] == nil
	} else {
		spec := &s.provider.Spec
		s.provider.Namespace = s.key.Namespace
		s.rules, errs[0] = rules.Compile(spec.Rules, tfschema.NamesOf(s.pkg.Types))
		if errs[1] = s.allowed.Check(); errs[1] != nil {
			errs[1] = fmt.Errorf("spec.namespaceSelector: %w", errs[1])
		} else if inputs.IsTemplated(spec) {
			errs[1] = inputs.CheckTemplated(spec, s.pkg.Settings)
		} else {
			_, errs[1] = resolver.Settings(ctx, s.provider, s.pkg.Settings)
		}
		_, errs[2] = crdgen.Select(s.pkg.Types, spec)
		_, errs[3] = inputs.Process(spec.Process)
		_, unfit := catalog.NewFingerprinter(spec.Fingerprint, s.pkg)
		errs[4] = cmp.Or(inputs.CheckExpectIDs(spec.ExpectIDs, s.pkg.Types), unfit)
	}
	for _, err := range errs {
		v.reportError(s.subject, err)
	}
}

// providerOf returns the provider that a module is given. It is nil if that has a mistake, or if only the cluster has it.
func (v *validation) providerOf(ctx context.Context, module *server, b state.Binding) (p *catalog.Provider, err error) {
	at := slices.IndexFunc(v.servers, func(s *server) bool {
		return s.provider != nil && s.subject != nil && (s.key == b.Provider || s.GetNamespace() == "" && s.key.Name == b.Provider.Name)
	})
	var found *server
	if at >= 0 {
		found = v.servers[at]
	} else if found, err = v.byVersion(ctx, v1alpha1.GroupOf(path.Base(b.Source))); found == nil {
		v.warn(module.subject, "spec.providers: %s is in none of the files, so its version is not checked", b.Provider)
	}
	if found == nil || !found.loaded {
		return nil, err
	}
	given := found.provider.DeepCopy()
	if given.Name, given.Namespace = b.Provider.Name, b.Provider.Namespace; found.subject == nil { // Versions says nothing of who may use it
		given.Spec.AllowedNamespaces = []string{"*"}
	}
	return &catalog.Provider{LotaProvider: given, Package: found.pkg}, nil
}

// needsOf returns what a manifest waits for.
func (v *validation) needsOf(ctx context.Context, key object.Key) []object.Key {
	for _, s := range v.servers {
		if s.subject != nil && s.key == key && s.module != nil {
			return append(object.ModuleReferences(s.module), object.ModuleProviders(s.module)...)
		} else if s.subject != nil && s.key == key {
			s.provider.Namespace = key.Namespace
			return object.ProviderReferences(s.provider)
		}
	}
	needs := v.referencesOf(key)
	if s := v.byKey[key]; s != nil {
		if served, _ := v.serverOf(ctx, s); served != nil && served.subject != nil { // the object's own check reports that it has none
			needs = append(needs, served.key)
		}
	}
	return needs
}

// serversOf returns those that have a kind's API group, and for a module the kind itself.
func (v *validation) serversOf(key object.Key) []*server {
	return slices.DeleteFunc(slices.Clone(v.servers), func(s *server) bool {
		return s.group != key.Group || s.module != nil && s.module.Spec.Kind != key.Kind
	})
}

// byVersion returns the provider of an API group that Versions names, or nil.
func (v *validation) byVersion(ctx context.Context, group string) (*server, error) {
	if i := slices.IndexFunc(v.servers, func(s *server) bool { return s.subject == nil && s.group == group }); i >= 0 {
		return v.servers[i], nil
	}
	for _, source := range slices.Sorted(maps.Keys(v.Versions)) {
		if name := path.Base(source); v1alpha1.GroupOf(name) == group {
			all := &v1alpha1.Selection{Include: []string{"*"}}
			s := &server{group: group, provider: &v1alpha1.LotaProvider{Spec: v1alpha1.LotaProviderSpec{Name: name, Version: v.Versions[source], DataSources: all}}}
			if name != source {
				s.provider.Spec.Source = source
			}
			v.servers = append(v.servers, s)
			return s, v.loadProvider(ctx, s)
		}
	}
	return nil, nil
}

// attributesOf returns the schema that a reference to an object goes by. That is nil if its server has a mistake.
func (v *validation) attributesOf(ctx context.Context, key object.Key) (*tfschema.Resource, error) {
	if _, err := v.byVersion(ctx, key.Group); err != nil {
		return nil, err
	}
	var kinds, outputs []string
	isModule := false
	for _, s := range v.serversOf(key) {
		t, has := s.types[key.Kind]
		switch {
		case !s.loaded:
			return nil, nil
		case s.module != nil: // each version of a module may have others
			isModule, outputs = true, append(outputs, s.version.Tree.OutputNames()...)
		case has:
			return s.pkg.Resource(t)
		}
		kinds = slices.AppendSeq(kinds, maps.Keys(s.types))
	}
	switch slices.Sort(kinds); {
	case isModule:
		return tfschema.Outputs(key.Kind, outputs), nil
	case kinds != nil:
		return nil, fmt.Errorf("%s has no kind %s%s", key.Group, key.Kind, suggest.Hint(key.Kind, kinds))
	default:
		return nil, fmt.Errorf("the files have no LotaProvider or LotaModule for %s in %s: correct it, add that with -f, or give --provider-version", key.Kind, key.Group)
	}
}

func (s *server) defaults() v1alpha1.Policy {
	if s.module != nil {
		return s.module.Spec.Defaults
	}
	return s.provider.Spec.Defaults
}
