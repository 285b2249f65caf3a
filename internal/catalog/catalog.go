// Package catalog is where the controllers of LotaProviders and LotaModules hand them, ready for use, to the objects.
// It also says which objects each of them may serve.
package catalog

import (
	"reflect"
	"sync"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/rules"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/schedule"
)

// DefaultConcurrency is lower where each operation runs a CLI.
var DefaultConcurrency = map[v1alpha1.Engine]int{v1alpha1.EngineWorkspace: 8, v1alpha1.EngineDirect: 16}

// Provider is a LotaProvider as its objects use it. It is immutable.
type Provider struct {
	*v1alpha1.LotaProvider
	Concurrency int
	Engine      runner.Engine
	// Package is nil until the provider is installed, and Connection until its settings are valid.
	Package    *install.Package
	Connection *Connection
	// Accounts takes the place of Connection if the settings have templates.
	Accounts *Accounts
	// Trouble is the reason why either is nil, or why both are the last good ones and not the spec's. Those only check and delete.
	Trouble string
	// Rules are the present spec's, and BrokenRules names those that do not compile.
	Rules       rules.Set
	BrokenRules error
}

// retire frees the process of settings that are no longer served. On a large provider, that holds hundreds of MiB.
func (s *Provider) retire() {
	if s != nil && s.Connection != nil {
		s.Engine.Retire(s.Connection.Provider)
	} else if s != nil && s.Accounts != nil {
		s.Accounts.retire()
	}
}

// Catalog holds the LotaProviders and the LotaModules that this operator serves.
type Catalog struct {
	// LacksSandbox keeps each of them to its own namespace.
	LacksSandbox bool
	Labels       object.Labels
	Tokens       Tokens

	watches *schedule.Watches
	// under is set in an Overlay.
	under *Catalog

	mu        sync.RWMutex
	providers map[object.Key]*Provider
	modules   map[object.Key]*Module
	reason    map[object.Key]string
}

// New returns an empty catalog.
func New(watches *schedule.Watches) *Catalog {
	return &Catalog{watches: watches, providers: map[object.Key]*Provider{}, modules: map[object.Key]*Module{}, reason: map[object.Key]string{}}
}

// Overlay returns a catalog for a preview. What is put into it hides what this one has, and wakes nothing.
func (c *Catalog) Overlay() *Catalog {
	overlay := New(schedule.NewWatches(func(object.Key, bool) {}))
	overlay.LacksSandbox, overlay.Labels, overlay.Tokens, overlay.under = c.LacksSandbox, c.Labels, c.Tokens, c
	return overlay
}

// Discard frees the processes that only an Overlay has used.
func (c *Catalog) Discard() {
	for key, p := range c.providers {
		live := c.under.Get(key)
		if live == nil || live.Package != p.Package || !reflect.DeepEqual(live.Spec.Schema, p.Spec.Schema) || !reflect.DeepEqual(live.Spec.Env, p.Spec.Env) {
			p.retire()
		}
	}
}

// Overlays reports whether this is an Overlay into which a provider or a module has been put.
func (c *Catalog) Overlays(key object.Key) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.under != nil && (c.providers[key] != nil || c.modules[key] != nil)
}

// Get returns a provider, or nil.
func (c *Catalog) Get(key object.Key) *Provider {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.providers[key] == nil && c.under != nil {
		return c.under.Get(key)
	}
	return c.providers[key]
}

// Put wakes the provider's objects if anything that they depend on has changed.
func (c *Catalog) Put(key object.Key, p *Provider) {
	c.mu.Lock()
	old := c.providers[key]
	c.providers[key] = p
	c.mu.Unlock()
	if old != nil && (old.Connection != p.Connection || old.Accounts != p.Accounts) {
		old.retire()
	}
	if old == nil || old.UID != p.UID || old.Generation != p.Generation || old.Connection != p.Connection || old.Accounts != p.Accounts || old.Trouble != p.Trouble ||
		old.Annotations[v1alpha1.AnnotationApprove] != p.Annotations[v1alpha1.AnnotationApprove] {
		c.watches.Notify(key, false)
	}
}

// Remove stops serving a provider or a module.
func (c *Catalog) Remove(key object.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.providers[key].retire()
	delete(c.providers, key)
	delete(c.modules, key)
	delete(c.reason, key)
}

// SetReason notes the reason of a provider's or a module's Ready condition.
func (c *Catalog) SetReason(key object.Key, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reason[key] = reason
}

// Reasons returns the Ready reason of each provider and of each module, by its namespace/name.
func (c *Catalog) Reasons() (providers, modules map[string]string) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	providers, modules = map[string]string{}, map[string]string{}
	for key, reason := range c.reason {
		if key.IsModule() {
			modules[key.Ref()] = reason
		} else {
			providers[key.Ref()] = reason
		}
	}
	return providers, modules
}
