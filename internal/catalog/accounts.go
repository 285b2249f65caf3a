package catalog

import (
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/runner"
)

// Accounts are the settings of a LotaProvider that has templates, for each namespace that has used it. They are safe for concurrent use.
type Accounts struct {
	// Provider has the spec that they are made from, which is the last good one.
	Provider *v1alpha1.LotaProvider
	Package  *install.Package
	Engine   runner.Engine
	// Core is set for a preview, and has the sources as they would be.
	Core inputs.Core

	mu          sync.Mutex
	byNamespace map[string]*Connection
}

// known returns the settings that a namespace has last had, or nil.
func (a *Accounts) known(namespace string) *Connection {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.byNamespace[namespace]
}

// ConnectFor returns the settings that a namespace has now. Its resolver reads their sources in the LotaProvider's namespace.
func (c *Catalog) ConnectFor(ctx context.Context, a *Accounts, namespace object.Namespace, resolver inputs.Resolver, hasState bool) (*Connection, error) {
	if resolver.Foresight, resolver.HasState = nil, hasState; a.Core != nil {
		resolver.Core = a.Core
	}
	settings, err := resolver.SettingsFor(ctx, a.Provider, namespace, a.Package.Settings)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	old := a.byNamespace[namespace.Name]
	if old != nil && reflect.DeepEqual(old.Resolved, settings) {
		return old, nil
	}
	connection, err := c.Connect(a.Provider, a.Package, settings, namespace.Name)
	if err != nil {
		return nil, err
	}
	if a.byNamespace == nil {
		a.byNamespace = map[string]*Connection{}
	}
	if a.byNamespace[namespace.Name] = connection; old != nil {
		a.Engine.Retire(old.Provider) // another namespace with these settings only gets a new process
	}
	return connection, nil
}

// IsFor reports whether the settings are of the account that a LotaProvider's templates give for a namespace.
func (c *Connection) IsFor(p *v1alpha1.LotaProvider, namespace object.Namespace) bool {
	_, account, err := inputs.ForNamespace(p, namespace)
	return err == nil && slices.Equal(c.Resolved.Account, account)
}

func (a *Accounts) retire() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, connection := range a.byNamespace {
		a.Engine.Retire(connection.Provider)
	}
}

// ConnectionOf returns the settings that a provider is known to have for a namespace, or nil.
func (s *Provider) ConnectionOf(namespace string) *Connection {
	switch {
	case s == nil:
		return nil
	case s.Accounts != nil:
		return s.Accounts.known(namespace)
	default:
		return s.Connection
	}
}

// HasSettings is false while they are not valid.
func (s *Provider) HasSettings() bool { return s.Connection != nil || s.Accounts != nil }
