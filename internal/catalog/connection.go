package catalog

import (
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/redact"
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

	tokens Tokens
	// keptAs is what these settings are kept under.
	keptAs object.Key
	// kept and proven say what the state namespace has been told of these settings.
	kept, proven atomic.Bool
}

// Tokens has those of ServiceAccounts, in files.
type Tokens interface {
	Path(namespace string, token v1alpha1.ServiceAccountToken) string
	Want(ctx context.Context, namespace string, token v1alpha1.ServiceAccountToken) (texts []string, err error)
}

// Connect returns a provider with settings. It starts nothing. Namespace is the one that they are for, if they come from templates.
func (c *Catalog) Connect(p *v1alpha1.LotaProvider, pkg *install.Package, settings inputs.Settings, namespace string) (*Connection, error) {
	process, err := inputs.Process(p.Spec.Process)
	if err != nil {
		return nil, err
	}
	fingerprinter, err := NewFingerprinter(p.Spec.Fingerprint, pkg)
	if err != nil {
		return nil, err
	}
	provider := &runner.Provider{
		Name: object.ProviderKey(p.Namespace, p.Name).Ref(), Tenant: p.Namespace, Package: pkg, Process: process, AllowedPaths: p.Spec.AllowedPaths, PodIdentity: p.Spec.PodIdentity,
	}
	if settings.Account != nil { // the changes of one account need not wait for those of another
		provider.Account = ledger.Digest(nil, settings.Account)
	}
	given := settings.WithPaths(func(token v1alpha1.ServiceAccountToken) string {
		path := c.Tokens.Path(p.Namespace, token)
		provider.TokenFolders = append(provider.TokenFolders, filepath.Dir(path))
		return path
	})
	provider.Env, provider.Secrets = given.Env, given.Secrets
	provider.Settings, err = given.Config(pkg.Settings)
	return &Connection{
		Provider: provider, Resolved: settings, Place: settings.ForLedger(pkg.Settings), Fingerprinter: fingerprinter, tokens: c.Tokens, keptAs: keptAs(p, namespace),
	}, err
}

func keptAs(p *v1alpha1.LotaProvider, namespace string) object.Key {
	return state.SettingsKey(object.ProviderKey(p.Namespace, p.Name), namespace)
}

// WantTokens comes before each use of the settings, and tells the redactor of them.
func (c *Connection) WantTokens(ctx context.Context, redactor *redact.Redactor) error {
	for _, standIn := range slices.Sorted(maps.Keys(c.Resolved.Tokens)) {
		token := c.Resolved.Tokens[standIn]
		texts, err := c.tokens.Want(ctx, c.Tenant, token)
		if redactor.Add(texts...); err != nil {
			return problem.New(v1alpha1.ReasonPlanFailed, "The operator gets no token of the ServiceAccount %s/%s: %v", c.Tenant, token.Name, err).
				Advise("Ask an administrator to create it, and to name it in the chart's rbac.tokens. This is retried meanwhile.")
		}
	}
	return nil
}

// NoteDoubt is told by each object that has one.
func (c *Connection) NoteDoubt(doubt ledger.Doubt) {
	if known := c.Doubt.Swap(&doubt); known == nil && c.Doubted != nil {
		c.Doubted()
	}
}

// ConnectAsKept returns a provider with the settings that Keep has stored, or nil if there are none that it takes.
func (c *Catalog) ConnectAsKept(ctx context.Context, records state.Reader, p *Provider, namespace string) (*Connection, error) {
	kept, err := records.KeptSettings(ctx, keptAs(p.LotaProvider, namespace))
	var settings inputs.Settings
	if err != nil || json.Unmarshal(kept, &settings) != nil {
		return nil, err
	}
	connection, unfit := c.Connect(p.LotaProvider, p.Package, settings, namespace)
	if unfit != nil {
		return nil, nil //nolint:nilerr // the caller has a better reason to give
	}
	connection.proven.Store(true)
	return connection, nil
}

// Keep stores the settings for deletions that come after their sources are gone.
// They are proven once they have reached a real resource.
func (c *Connection) Keep(ctx context.Context, records *state.Records, proven bool) error {
	if c.proven.Load() || !proven && c.kept.Load() {
		return nil
	}
	if proven && c.proven.Swap(true) {
		return nil
	}
	// json.Marshal would escape the arguments anew, and they would digest as other settings.
	if err := records.KeepSettings(ctx, c.keptAs, document.Marshal(c.Resolved), proven); err != nil {
		c.proven.Store(false)
		return err
	}
	c.kept.Store(true)
	return nil
}

// ApprovedServers returns the ids of the doubts that a LotaProvider's annotation ends.
func ApprovedServers(p *v1alpha1.LotaProvider) []string {
	return strings.Fields(strings.ReplaceAll(p.Annotations[v1alpha1.AnnotationApprove], ",", " "))
}
