package catalog

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfmodule"
)

// ModuleVersion is what a module's objects are planned with.
type ModuleVersion struct {
	// Revision is an id that follows from the content, and Number is that of the revision, once it has one.
	Revision string
	Number   int32
	// Source is without the files themselves.
	Source v1alpha1.ModuleSource
	Tree   *install.Tree
	inputs.Variables
	Fixed    inputs.Fixed
	Bindings []state.Binding
}

// Same reports whether objects would be planned alike with both.
func (v *ModuleVersion) Same(other *ModuleVersion) bool {
	return v == other || v != nil && other != nil && v.Revision == other.Revision && v.Number == other.Number && reflect.DeepEqual(v.Fixed, other.Fixed)
}

// NewModuleVersion checks the spec of a LotaModule in a namespace against its files. It reads nothing else, so Fixed is left to set.
// With CheckProviders and inputs.Resolver.Fixed, it is every check of a module, for the operator and for validate.
func NewModuleVersion(namespace string, spec *v1alpha1.LotaModuleSpec, tree *install.Tree) (v *ModuleVersion, err error) {
	sum := sha256.Sum256(document.Marshal(document.List{tree.Digest, spec.Providers, spec.Fixed, spec.Variables}))
	v = &ModuleVersion{
		Revision: fmt.Sprintf("%x", sum[:6]), Tree: tree,
		Source: v1alpha1.ModuleSource{Address: spec.Source.Address, Version: spec.Source.Version, SecretRef: spec.Source.SecretRef},
	}
	if err := checkFiles(spec, tree); err != nil {
		return nil, err
	} else if err := (object.Audience{Selector: spec.NamespaceSelector}).Check(); err != nil {
		return nil, problem.Invalid("spec.namespaceSelector: %v", err)
	}
	if v.Variables, err = inputs.VariablesOf(spec, tree.Module); err != nil {
		return nil, err
	}
	if v.Bindings, err = bind(namespace, spec, tree); err != nil {
		return nil, err
	}
	return v, nil
}

func checkFiles(spec *v1alpha1.LotaModuleSpec, tree *install.Tree) error {
	has := func(what string, places []string) *problem.Problem {
		return problem.New(v1alpha1.ReasonInvalidSpec, "The module has %s, at %s", what, problem.NameSome(places))
	}
	switch {
	case len(tree.ProviderBlocks) > 0:
		return has("a provider block with settings", tree.ProviderBlocks).
			Advise("Remove it from the module. A provider's settings come from the LotaProvider in spec.providers.")
	case len(tree.Provisioners) > 0 && !spec.AllowProvisioners:
		return has("a provisioner", tree.Provisioners).
			Advise("It would run commands in the operator's pod. If you trust it with what objects may set, set spec.allowProvisioners.")
	case len(tree.Imports) > 0:
		return has("an import block", tree.Imports).
			Advise("It would take over a resource past the rules on imports. Remove it, and name the resource in an object's spec.lifecycle.imports.")
	case len(tree.Actions) > 0:
		return has("an action block", tree.Actions).Advise("LOTA runs no actions, since no plan shows what they change. Use a version of the module that has none.")
	case slices.Contains(tree.OutputNames(), "lota_secrecy"):
		return problem.Invalid("the module's output lota_secrecy has a name that LOTA needs")
	default:
		return nil
	}
}

// bind names the LotaProvider for each provider configuration that the module needs.
func bind(namespace string, spec *v1alpha1.LotaModuleSpec, tree *install.Tree) (bindings []state.Binding, err error) {
	given := map[string]object.Key{}
	for i, p := range spec.Providers {
		name := strings.TrimSpace(p.Name)
		if _, twice := given[name]; twice {
			return nil, problem.Invalid("spec.providers[%d]: %s is there twice", i, name)
		}
		given[name] = object.ProviderNamed(namespace, strings.TrimSpace(p.Provider))
	}
	var missing []string
	for _, need := range tree.Providers {
		source, err := sourceOf(need, tree.CLI)
		if err != nil {
			return nil, err
		}
		for _, name := range need.Configurations() {
			if _, has := given[name]; !has {
				missing = append(missing, name+" ("+need.Address()+")")
			}
			bindings = append(bindings, state.Binding{Name: name, Source: source, Provider: given[name]})
		}
	}
	if len(missing) > 0 {
		return nil, problem.Invalid("spec.providers: the module needs %s", strings.Join(missing, ", "))
	}
	slices.SortFunc(bindings, func(a, b state.Binding) int { return strings.Compare(a.Name, b.Name) })
	return bindings, nil
}

// sourceOf returns a provider's full address, as the CLI reads every spelling of it.
func sourceOf(need *tfmodule.Provider, cli install.CLI) (full string, err error) {
	for _, address := range need.Addresses {
		source, err := install.ParseSource(address)
		if err != nil {
			return "", problem.Invalid("the module's provider %s: %v", need.Name, err)
		}
		if source.Host = cmp.Or(source.Host, cli.Registry); full != "" && full != source.String() {
			return "", problem.New(v1alpha1.ReasonInvalidSpec, "The module's files ask for both %s and %s, which are two providers to the CLI and one to LOTA", full, source).
				Advise("Spell its source in the same way in each required_providers, best with no host.")
		}
		full = source.String()
	}
	return full, nil
}

// CheckProviders returns a problem unless each provider fits the version of a LotaModule in a namespace. Find may give nil for one that it cannot tell of.
func (c *Catalog) CheckProviders(namespace string, v *ModuleVersion, find func(state.Binding) (*Provider, error)) error {
	bySource := map[string]*Provider{}
	for _, b := range v.Bindings {
		p, err := find(b)
		if err != nil {
			return err
		} else if p == nil {
			continue
		}
		need := NeedOf(v.Tree, b)
		if unfit := c.Fits(p, b, namespace, need); unfit != nil {
			return unfit
		}
		for _, t := range need.Types {
			if _, err := p.Package.Resource(t); errors.Is(err, install.ErrNoSuchType) {
				return problem.New(v1alpha1.ReasonInvalidSpec, "The module uses %s, which %s lacks at version %s", t.Name, b.Provider, p.Package.Version).
					Advise("Correct the module, or change that LotaProvider's version.")
			}
		}
		if other := bySource[b.Source]; other != nil && !other.Package.Version.Equal(p.Package.Version) {
			return problem.Invalid("spec.providers: %s has version %s and %s has %s, but a module has one version of a provider",
				other.Name, other.Package.Version, p.Name, p.Package.Version)
		}
		bySource[b.Source] = p
	}
	return nil
}
