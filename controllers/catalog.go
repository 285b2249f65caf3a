package controllers

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
)

// defaultConcurrency is lower where each operation runs a CLI.
var defaultConcurrency = map[v1alpha1.Engine]int{v1alpha1.EngineWorkspace: 8, v1alpha1.EngineDirect: 16}

// served is a LotaProvider as its objects use it. It is immutable.
type served struct {
	*v1alpha1.LotaProvider
	concurrency int
	engine      runner.Engine
	// pkg is nil until the provider is installed, and access until its settings are valid.
	pkg    *install.Package
	access *access
	// trouble is the reason why either is nil.
	trouble string
}

// retire frees the process of settings that are no longer served. On a large provider, that holds hundreds of MiB.
func (s *served) retire() {
	if s != nil && s.access != nil {
		s.engine.Retire(s.access.Provider)
	}
}

// access is a provider with one set of settings.
type access struct {
	*runner.Provider
	settings    inputs.Settings
	whereabouts document.Value
	// kept and proven say what the state namespace has been told of these settings.
	kept, proven atomic.Bool
	// validated are the provider's warnings about these settings, and configured those that it has given since it used them.
	validated  runner.Diagnostics
	configured atomic.Pointer[runner.Diagnostics]
}

func newAccess(p *v1alpha1.LotaProvider, pkg *install.Package, settings inputs.Settings) (*access, error) {
	process, err := inputs.Process(p.Spec.Process)
	if err != nil {
		return nil, err
	}
	config, err := settings.Config(pkg.Settings)
	provider := &runner.Provider{
		Name: providerLabel(object.ProviderKey(p.Namespace, p.Name)), Tenant: p.Namespace, Package: pkg, Process: process,
		Settings: config, Env: settings.Env, Secrets: settings.Secrets, AllowedPaths: p.Spec.AllowedPaths,
	}
	return &access{Provider: provider, settings: settings, whereabouts: settings.Whereabouts(pkg.Settings)}, err
}

// keep stores the settings for deletions that come after their sources are gone.
// They are proven once they have reached a real resource.
func (a *access) keep(ctx context.Context, records *state.Store, provider object.Key, proven bool) error {
	if a.proven.Load() || !proven && a.kept.Load() {
		return nil
	}
	if proven && a.proven.Swap(true) {
		return nil
	}
	// json.Marshal would escape the arguments anew, and they would digest as other settings.
	if err := records.KeepSettings(ctx, provider, document.Marshal(a.settings), proven); err != nil {
		a.proven.Store(false)
		return err
	}
	a.kept.Store(true)
	return nil
}

// catalog holds the LotaProviders that this operator serves.
type catalog struct {
	watches *schedule.Watches

	mu        sync.RWMutex
	providers map[object.Key]*served
	reason    map[object.Key]string
}

func newCatalog(watches *schedule.Watches) *catalog {
	return &catalog{watches: watches, providers: map[object.Key]*served{}, reason: map[object.Key]string{}}
}

func (c *catalog) get(key object.Key) *served {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.providers[key]
}

// put wakes the provider's objects if anything that they depend on has changed.
func (c *catalog) put(key object.Key, p *served) {
	c.mu.Lock()
	old := c.providers[key]
	c.providers[key] = p
	c.mu.Unlock()
	if old != nil && old.access != p.access {
		old.retire()
	}
	if old == nil || old.UID != p.UID || old.Generation != p.Generation || old.access != p.access || old.trouble != p.trouble {
		c.watches.Notify(key, false)
	}
}

func (c *catalog) remove(key object.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.providers[key].retire()
	delete(c.providers, key)
	delete(c.reason, key)
}

func (c *catalog) setReason(key object.Key, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reason[key] = reason
}

// reasons returns each provider's Ready reason by its metric label.
func (c *catalog) reasons() map[string]string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	reasons := make(map[string]string, len(c.reason))
	for key, reason := range c.reason {
		reasons[providerLabel(key)] = reason
	}
	return reasons
}
