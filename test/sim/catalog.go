package sim

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/go-version"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/rules"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
)

// The LotaProviders and LotaModules of a world.

// typesOfKinds has every kind. App is the module's.
var typesOfKinds = map[string]tfschema.TypeName{
	"SimRole": {Mode: tfschema.Managed, Name: Role}, "SimSchema": {Mode: tfschema.Managed, Name: Schema}, "SimPet": {Mode: tfschema.Managed, Name: Pet},
	"DataSimRole": {Mode: tfschema.Data, Name: Role}, "App": {Mode: tfschema.Module, Name: "App"},
}

func (w *World) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: Home, Name: name, UID: types.UID(name), Generation: int64(w.serial + len(w.next()))}
}

func compile(written []v1alpha1.Rule) rules.Set {
	set, _ := rules.Compile(written, []string{Role, Schema, Pet, "App"}) // one that is broken denies
	return set
}

func allUnless(selector *metav1.LabelSelector) []string {
	if selector != nil {
		return nil
	}
	return []string{"*"}
}

// Provider applies a LotaProvider in Home, with more of its spec as YAML, where approve stands for that annotation. Without a selector it serves every namespace.
func (w *World) Provider(name, format string, args ...any) {
	w.T.Helper()
	key, p := object.ProviderKey(Home, name), &v1alpha1.LotaProvider{ObjectMeta: w.meta(name)}
	var written struct {
		v1alpha1.LotaProviderSpec `json:",inline"`
		Approve                   string `json:"approve"`
	}
	w.Must(yaml.UnmarshalStrict(fmt.Appendf(nil, "{name: sim, "+format+"}", args...), &written))
	written.AllowedNamespaces = allUnless(written.NamespaceSelector)
	p.Spec, p.Annotations = written.LotaProviderSpec, map[string]string{v1alpha1.AnnotationApprove: written.Approve}
	served := &catalog.Provider{LotaProvider: p, Engine: engine{}, Package: pkg, Rules: compile(p.Spec.Rules)}
	if inputs.IsTemplated(&p.Spec) {
		served.Accounts = &catalog.Accounts{Provider: p, Package: pkg, Engine: engine{}}
	} else {
		settings, err := (&inputs.Resolver{Redactor: &redact.Redactor{}}).Settings(context.Background(), p, pkg.Settings)
		w.Must(err)
		served.Connection, err = w.catalog.Connect(p, pkg, settings, "")
		w.Must(err)
		w.Must(served.Connection.Keep(context.Background(), w.store(object.Key{}), true)) // now, so that clones, which share it, all find it done
	}
	w.catalog.Put(key, served)
	if !slices.Contains(w.providers, key) {
		w.providers = append(w.providers, key)
	}
}

// Module applies a LotaModule of the kind App in Home, with more of its spec as YAML. It serves every namespace.
func (w *World) Module(name, format string, args ...any) {
	w.T.Helper()
	m := &v1alpha1.LotaModule{ObjectMeta: w.meta(name)}
	w.Must(yaml.UnmarshalStrict(fmt.Appendf(nil, "{kind: App, "+format+"}", args...), &m.Spec))
	m.Spec.AllowedNamespaces = allUnless(m.Spec.NamespaceSelector)
	variables, err := inputs.VariablesOf(&m.Spec, tree.Module)
	w.Must(err)
	fixed, err := (&inputs.Resolver{Redactor: &redact.Redactor{}}).Fixed(context.Background(), Home, &m.Spec, tree.Module)
	w.Must(err)
	provider := "sim"
	if len(m.Spec.Providers) > 0 {
		provider = m.Spec.Providers[0].Provider
	}
	w.catalog.PutModule(object.ModuleKey(Home, name), &catalog.Module{LotaModule: m, Engine: engine{}, Rules: compile(m.Spec.Rules), Version: &catalog.ModuleVersion{
		Revision: name, Tree: tree, Variables: variables, Fixed: fixed,
		Bindings: []state.Binding{{Name: "sim", Source: pkg.Source.String(), Provider: object.ProviderKey(Home, provider)}},
	}})
}

// installer implements inputs.Installer.
type installer struct{}

func (installer) Provider(context.Context, install.Source, *version.Version) (*install.Package, error) {
	return pkg, nil
}
