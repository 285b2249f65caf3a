package catalog

import (
	"fmt"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/rules"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfmodule"
)

// Module is a LotaModule as its objects use it. It is immutable.
type Module struct {
	// LotaModule is the present one, whose rights and defaults hold even while an earlier version is served.
	*v1alpha1.LotaModule
	Engine runner.ModuleEngine
	Rules  rules.Set
	// BrokenRules names those that do not compile.
	BrokenRules error
	// Version is the one that new objects get. It is nil if that cannot be served, and Trouble is the reason why.
	Version *ModuleVersion
	Trouble string
	// Revisions says which the others get. It is nil in a preview, where all get Version.
	Revisions *Revisions
	// Excuses is that of its rollout.Progress. It is nil in a preview.
	Excuses func(ref string) bool
}

// Module returns a module, or nil.
func (c *Catalog) Module(key object.Key) *Module {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.modules[key] == nil && c.under != nil {
		return c.under.Module(key)
	}
	return c.modules[key]
}

// PutModule wakes the module's objects if anything that they depend on has changed.
func (c *Catalog) PutModule(key object.Key, m *Module) {
	c.mu.Lock()
	old := c.modules[key]
	c.modules[key] = m
	c.mu.Unlock()
	if old == nil || old.UID != m.UID || old.Generation != m.Generation || !old.Version.Same(m.Version) || old.Trouble != m.Trouble ||
		!old.Revisions.serveAlike(m.Revisions) {
		c.watches.Notify(key, false)
	}
}

// Serves reports whether a LotaProvider or a LotaModule is in the catalog.
func (c *Catalog) Serves(key object.Key) bool { return c.Get(key) != nil || c.Module(key) != nil }

// Fits returns a problem unless a module in this namespace may use the provider, for what it needs. Need is nil if only a state uses it.
func (c *Catalog) Fits(p *Provider, b state.Binding, namespace string, need *tfmodule.Provider) *problem.Problem {
	if !object.AudienceOfProvider(p.LotaProvider).Has(namespace, c.Labels) {
		return problem.New(v1alpha1.ReasonProviderNotAllowed, "%s, for the module's provider %s, does not serve the namespace %s", b.Provider, b.Name, namespace).
			Advise("Ask its owner to add the LotaModule's namespace to spec.allowedNamespaces.")
	}
	if withheld := c.Withholds(b.Provider, namespace); withheld != nil {
		return withheld
	}
	if p.Package == nil {
		return NotReady(b, fmt.Sprintf("is not installed (%s)", p.Trouble))
	}
	if need == nil {
		return nil
	}
	// A module that names no source gets the provider of its name, wherever that is from.
	if wanted, _ := install.ParseSource(need.Address()); wanted.Identity() != p.Package.Source.Identity() && (need.Source != "" || wanted.Type != p.Package.Source.Type) {
		return problem.Invalid("spec.providers: the module's %s is %s, and %s is %s", b.Name, need.Address(), b.Provider, p.Package.Source.Identity())
	}
	// The CLI does not check these for a provider that it has not installed.
	for _, text := range need.Constraints {
		if !tfmodule.Accepts(text, p.Package.Version) {
			return problem.New(v1alpha1.ReasonInvalidSpec, "The module needs the provider %s at version %s, and %s has %s", b.Name, text, b.Provider, p.Package.Version).
				Advise("Change that LotaProvider's version, or name another in the LotaModule's spec.providers.")
		}
	}
	return nil
}

// RulesProblem returns the problem of a LotaProvider or a LotaModule whose rules are broken, or nil.
func RulesProblem(broken error) error {
	if broken == nil {
		return nil
	}
	return problem.New(v1alpha1.ReasonInvalidSpec, "%v", broken).Advise("Correct the rule. Until then it denies every object that it may be for.")
}

// NeedOf returns what a module needs of one of its provider configurations, or nil.
func NeedOf(tree *install.Tree, b state.Binding) *tfmodule.Provider {
	name, _, _ := strings.Cut(b.Name, ".")
	for _, need := range tree.Providers {
		if need.Name == name {
			return need
		}
	}
	return nil
}
