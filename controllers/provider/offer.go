package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/rules"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
)

// offer installs the provider, resolves its settings, and hands both to its objects.
func (r *run) offer(ctx context.Context) (*install.Package, error) {
	s, err := r.load(ctx)
	pkg := s.Package
	if errors.Is(err, problem.ErrNotNow) {
		return nil, err
	}
	if err == nil {
		r.status.Version, r.status.Warnings = pkg.Version.String(), r.warnings(s.Connection)
	} else {
		failed := problem.From(err, v1alpha1.ReasonInstallFailed)
		err, s.Trouble = failed, failed.Reason
		if old := r.Catalog.Get(r.Key); old != nil && old.UID == r.provider.UID && old.Accounts != nil {
			s.Package, s.Accounts = old.Accounts.Package, old.Accounts
			failed.Cause += ". Meanwhile objects are checked with its last good settings, and changes wait"
		} else if last := r.lastGood(ctx, failed.Reason); last != nil {
			s.Package, s.Connection = last.Package, last
			failed.Cause += fmt.Sprintf(". Meanwhile objects are checked by version %s with its last good settings, and changes wait", last.Package.Version)
		}
	}
	if r.compileRules(s); ctx.Err() == nil {
		r.Catalog.Put(r.Key, s)
	}
	return pkg, cmp.Or(err, catalog.RulesProblem(s.BrokenRules))
}

// load returns as much of the provider as can be had, with its spec as it is.
func (r *run) load(ctx context.Context) (s *catalog.Provider, err error) {
	engine := cmp.Or(r.provider.Spec.Engine, r.DefaultEngine)
	s = &catalog.Provider{
		LotaProvider: r.provider.DeepCopy(),
		Concurrency:  cmp.Or(int(r.provider.Spec.Concurrency), catalog.DefaultConcurrency[engine]),
		Engine:       r.Metrics.Measure(r.Engines[engine], r.Key.Ref()),
	}
	if s.Package, err = r.install(ctx); err != nil {
		return s, err
	}
	if err := object.AudienceOfProvider(r.provider).Check(); err != nil {
		return s, problem.Invalid("spec.namespaceSelector: %v", err)
	} else if err := inputs.CheckExpectIDs(r.provider.Spec.ExpectIDs, s.Package.Types); err != nil {
		return s, err
	}
	if inputs.IsTemplated(&r.provider.Spec) {
		s.Accounts, err = r.accounts(s)
	} else {
		s.Connection, err = r.configure(ctx, s.Package, s.Engine)
	}
	return s, err
}

// accounts checks what it can of settings that have templates. The provider itself sees them only with an object.
func (r *run) accounts(s *catalog.Provider) (*catalog.Accounts, error) {
	spec := &s.Spec
	if old := r.Catalog.Get(r.Key); r.Core == nil && old != nil && old.Accounts != nil && old.UID == s.UID && old.Accounts.Package == s.Package &&
		old.Spec.Engine == spec.Engine && runsAlike(&old.Accounts.Provider.Spec, spec) &&
		reflect.DeepEqual(old.Accounts.Provider.Spec.Schema, spec.Schema) && reflect.DeepEqual(old.Accounts.Provider.Spec.Env, spec.Env) {
		return old.Accounts, nil
	}
	_, badProcess := inputs.Process(spec.Process)
	_, badFingerprint := catalog.NewFingerprinter(spec.Fingerprint, s.Package)
	if err := cmp.Or(inputs.CheckTemplated(spec, s.Package.Settings), badProcess, badFingerprint); err != nil {
		return nil, err
	}
	return &catalog.Accounts{Provider: s.LotaProvider, Package: s.Package, Engine: s.Engine, Core: r.Core}, nil
}

// runsAlike reports whether two specs make the same of the same settings.
func runsAlike(a, b *v1alpha1.LotaProviderSpec) bool {
	return reflect.DeepEqual(a.AllowedPaths, b.AllowedPaths) && reflect.DeepEqual(a.Process, b.Process) &&
		reflect.DeepEqual(a.PodIdentity, b.PodIdentity) && reflect.DeepEqual(a.Fingerprint, b.Fingerprint)
}

// lastGood returns what was served before a mistake in the spec, or nil. A source that has gone is no
// such mistake: taking a Secret away is how its owner stops its use.
func (r *run) lastGood(ctx context.Context, reason string) *catalog.Connection {
	if reason != v1alpha1.ReasonInvalidSpec && reason != v1alpha1.ReasonInstallFailed || r.Resolver().LacksASource(ctx, r.provider) {
		return nil
	}
	if inputs.IsTemplated(&r.provider.Spec) { // settings for all namespaces are from before it had templates, and are another account's
		return nil
	}
	if old := r.Catalog.Get(r.Key); old != nil && old.UID == r.provider.UID && old.Connection != nil {
		return old.Connection
	}
	last := &catalog.Provider{LotaProvider: r.provider.DeepCopy()}
	if _, err := inputs.Process(last.Spec.Process); err != nil {
		last.Spec.Process = v1alpha1.Process{}
	}
	source, version, err := install.Requested(last.Spec.Name, last.Spec.Source, r.status.Version)
	if err == nil {
		last.Package, err = r.Installer.Provider(ctx, source, version)
	}
	if err != nil {
		return nil
	}
	kept, _ := r.Catalog.ConnectAsKept(ctx, r.Records, last, "") // the status is about the spec
	return kept
}

func (r *run) compileRules(s *catalog.Provider) {
	switch old := r.Catalog.Get(r.Key); {
	case s.Package == nil || len(s.Spec.Rules) == 0:
	case old != nil && old.Package == s.Package && reflect.DeepEqual(old.Spec.Rules, s.Spec.Rules):
		s.Rules, s.BrokenRules = old.Rules, old.BrokenRules
	default:
		s.Rules, s.BrokenRules = rules.Compile(s.Spec.Rules, tfschema.NamesOf(s.Package.Types))
	}
}

func (r *run) install(ctx context.Context) (*install.Package, error) {
	spec := &r.provider.Spec
	source, version, err := install.Requested(spec.Name, spec.Source, spec.Version)
	if err != nil {
		return nil, problem.Invalid("spec.%v", err)
	}
	r.status.Source = source.String()
	if located, err := r.Installer.Locate(ctx, source, version); err == nil {
		source, r.status.Source = located, located.String()
	}
	if r.provider.Status.ObservedGeneration != r.provider.Generation {
		defer report.IfSlow(func() {
			_ = r.Finish(ctx, problem.New(v1alpha1.ReasonProgressing, "Installing %s %s", r.status.Source, version))
		})()
	}
	pkg, err := r.Installer.Provider(ctx, source, version)
	if errors.Is(err, install.ErrNotAllowed) {
		return nil, problem.New(v1alpha1.ReasonProviderNotAllowed, "%v", err).Advise("Ask whoever runs the operator to allow it.")
	}
	return pkg, err
}

func (r *run) configure(ctx context.Context, pkg *install.Package, engine runner.Engine) (*catalog.Connection, error) {
	settings, err := r.resolveSettings(ctx, pkg)
	if err != nil {
		return nil, err
	}
	old := r.Catalog.Get(r.Key)
	if old != nil && old.Connection != nil && old.Trouble == "" && old.UID == r.provider.UID && old.Package == pkg &&
		reflect.DeepEqual(old.Connection.Resolved, settings) && runsAlike(&old.Spec, &r.provider.Spec) {
		return old.Connection, nil
	}
	a, err := r.Catalog.Connect(r.provider, pkg, settings, "")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, max(r.OperationTimeout, time.Minute))
	defer cancel()
	queue, key := r.Queue, r.Key
	a.Doubted = func() { queue.Add(key) }
	a.Configured = func(warnings runner.Diagnostics) {
		if known := a.Heard.Swap(&warnings); known == nil || !slices.Equal(*known, warnings) {
			queue.Add(key)
		}
	}
	a.Validated, err = engine.Validate(ctx, a.Provider)
	if _, refused := errors.AsType[runner.Diagnostics](err); refused {
		r.status.Warnings = r.warnings(a)
		return nil, problem.Invalid("spec.schema: %v", err)
	}
	if err != nil {
		return nil, fmt.Errorf("starting the provider: %w", err)
	}
	return a, nil
}

// resolveSettings returns ErrNotNow for the first few requests in a row that fail. The objects go on meanwhile with the settings that they have.
func (r *run) resolveSettings(ctx context.Context, pkg *install.Package) (settings inputs.Settings, err error) {
	resolver := r.Resolver()
	if len(object.ProviderReferences(r.provider)) > 0 {
		resolver.HasState = r.Cluster.MayBeTagged(ctx, state.UsesTag(r.Key))
	}
	if err = r.Graph().CheckCycle(ctx, r.Key); err == nil {
		settings, err = resolver.Settings(ctx, r.provider, pkg.Settings)
	}
	if r.Passes(err) {
		return settings, problem.ErrNotNow
	}
	return settings, err
}
