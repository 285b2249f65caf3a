package catalog

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
)

// Connection is a provider with one set of settings.
type Connection struct {
	*runner.Provider
	// Resolved are the settings, and Place is those as the ledger compares them.
	Resolved inputs.Settings
	Place    ledger.Settings
	// Validated are the provider's warnings about these settings, and Heard those that it has given since it used them.
	Validated runner.Diagnostics
	Heard     atomic.Pointer[runner.Diagnostics]

	// Fingerprinter may be nil.
	Fingerprinter *Fingerprinter
	// Doubt is the last that an object has had about the server, and Doubted, if set, is told of the first.
	Doubt   atomic.Pointer[ledger.Doubt]
	Doubted func()

	// kept and proven say what the state namespace has been told of these settings.
	kept, proven atomic.Bool
}

// Connect returns a provider with settings. It starts nothing.
func Connect(p *v1alpha1.LotaProvider, pkg *install.Package, settings inputs.Settings) (*Connection, error) {
	process, err := inputs.Process(p.Spec.Process)
	if err != nil {
		return nil, err
	}
	fingerprinter, err := NewFingerprinter(p.Spec.Fingerprint, pkg)
	if err != nil {
		return nil, err
	}
	config, err := settings.Config(pkg.Settings)
	provider := &runner.Provider{
		Name: object.ProviderKey(p.Namespace, p.Name).Ref(), Tenant: p.Namespace, Package: pkg, Process: process,
		Settings: config, Env: settings.Env, Secrets: settings.Secrets, AllowedPaths: p.Spec.AllowedPaths, PodIdentity: p.Spec.PodIdentity,
	}
	return &Connection{Provider: provider, Resolved: settings, Place: settings.ForLedger(pkg.Settings), Fingerprinter: fingerprinter}, err
}

// NoteDoubt is told by each object that has one.
func (c *Connection) NoteDoubt(doubt ledger.Doubt) {
	if known := c.Doubt.Swap(&doubt); known == nil && c.Doubted != nil {
		c.Doubted()
	}
}

// ConnectAsKept returns a provider with the settings that Keep has stored, or nil if there are none that it takes.
func ConnectAsKept(ctx context.Context, records state.Reader, p *Provider) (*Connection, error) {
	kept, err := records.KeptSettings(ctx, object.ProviderKey(p.Namespace, p.Name))
	var settings inputs.Settings
	if err != nil || json.Unmarshal(kept, &settings) != nil {
		return nil, err
	}
	c, unfit := Connect(p.LotaProvider, p.Package, settings)
	if unfit != nil {
		return nil, nil //nolint:nilerr // the caller has a better reason to give
	}
	c.proven.Store(true)
	return c, nil
}

// Keep stores the settings for deletions that come after their sources are gone.
// They are proven once they have reached a real resource.
func (c *Connection) Keep(ctx context.Context, records *state.Records, provider object.Key, proven bool) error {
	if c.proven.Load() || !proven && c.kept.Load() {
		return nil
	}
	if proven && c.proven.Swap(true) {
		return nil
	}
	// json.Marshal would escape the arguments anew, and they would digest as other settings.
	if err := records.KeepSettings(ctx, provider, document.Marshal(c.Resolved), proven); err != nil {
		c.proven.Store(false)
		return err
	}
	c.kept.Store(true)
	return nil
}
