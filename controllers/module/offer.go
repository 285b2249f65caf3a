package module

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/crds"
	"github.com/lota-operator/lota/controllers/internal/lifetime"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/crdgen"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/rules"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
)

// Offer hands the module to its objects, each on its revision. If the spec cannot be served, the last good one stands in for it.
func (r *run) Offer(ctx context.Context) error {
	served := r.newModule()
	release, err := r.openRelease(ctx)
	var specErr error
	if err == nil {
		specErr = r.loadPresent(ctx, release)
	}
	if r.Passes(cmp.Or(err, specErr)) || ctx.Err() != nil {
		return problem.ErrNotNow
	}
	var stopped error
	if err == nil && release.progress.To != "" {
		if stopped = r.rollOut(ctx, release, served); errors.Is(stopped, problem.ErrNotNow) {
			return stopped
		}
	}
	failed := problem.From(cmp.Or(err, specErr), v1alpha1.ReasonInstallFailed)
	if failed != nil {
		if served.Trouble, err = failed.Reason, failed; served.Version != nil && failed.Reason != v1alpha1.ReasonProgressing {
			failed.Cause = strings.TrimSuffix(failed.Cause, ".") + ". The last good version is served meanwhile"
		}
	}
	if served.Revisions == nil {
		r.compileRules(served)
	}
	r.put(served)
	return cmp.Or(err, catalog.RulesProblem(served.BrokenRules), stopped)
}

func (r *run) newModule() *catalog.Module {
	return &catalog.Module{LotaModule: r.module.DeepCopy(), Engine: r.Metrics.MeasureModules(r.engine, r.Key.Ref())}
}

// put also wakes each object that has got a ticket, or has lost one that it has not moved with.
func (r *run) put(m *catalog.Module) {
	old := r.Catalog.Module(r.Key)
	if r.Catalog.PutModule(r.Key, m); m.Revisions == nil {
		return
	}
	for key, ticket := range m.Revisions.Tickets {
		if old == nil || old.Revisions == nil || old.Revisions.Tickets[key] != ticket {
			r.objects.Wake(key, false)
		}
	}
	for _, key := range r.Memo.workers.takeWithdrawn() {
		r.objects.Wake(key, false)
	}
}

// compileRules lets a rule's types name the kind, or the types of the resources of any revision that is served.
func (r *run) compileRules(m *catalog.Module) {
	if old := r.Catalog.Module(r.Key); old != nil && reflect.DeepEqual(old.Spec.Rules, m.Spec.Rules) && slices.Equal(old.ResourceTypes(), m.ResourceTypes()) {
		m.Rules, m.BrokenRules = old.Rules, old.BrokenRules
	} else {
		m.Rules, m.BrokenRules = rules.Compile(m.Spec.Rules, append(m.ResourceTypes(), m.Spec.Kind))
	}
}

func (r *run) resolver() *inputs.Resolver {
	resolver := r.Resolver()
	resolver.HasState = r.status.Digest != ""
	return resolver
}

// loadPresent makes the spec's the revision that a release wants.
func (r *run) loadPresent(ctx context.Context, release *release) error {
	spec := &r.module.Spec
	tree, given, err := r.presentFiles(ctx, release.history.Find(release.progress.Wanted))
	if err != nil {
		return err
	}
	version, err := r.load(ctx, spec, tree)
	if err != nil {
		return err
	}
	for i, wave := range spec.Rollout.Waves {
		_, ofNamespaces := metav1.LabelSelectorAsSelector(wave.NamespaceSelector)
		if _, ofObjects := metav1.LabelSelectorAsSelector(wave.Selector); ofNamespaces != nil || ofObjects != nil {
			return problem.Invalid("spec.rollout.waves[%d]: %v", i, cmp.Or(ofNamespaces, ofObjects))
		}
	}
	if err := r.installKind(ctx, version.Schema); err != nil {
		return err
	}
	return release.want(spec, given, version)
}

// load checks a spec against its files and its providers.
func (r *run) load(ctx context.Context, spec *v1alpha1.LotaModuleSpec, tree *install.Tree) (*catalog.ModuleVersion, error) {
	v, err := catalog.NewModuleVersion(r.Key.Namespace, spec, tree)
	if err != nil {
		return nil, err
	}
	if err := r.Catalog.CheckProviders(r.Key.Namespace, v, func(b state.Binding) (*catalog.Provider, error) { return r.provider(ctx, b) }); err != nil {
		return nil, err
	}
	if err := r.Graph().CheckCycle(ctx, r.Key); err != nil {
		return nil, err
	}
	if v.Fixed, err = r.resolver().Fixed(ctx, r.Key.Namespace, spec, tree.Module); err != nil {
		return nil, err
	}
	return v, nil
}

func (r *run) installKind(ctx context.Context, schema *tfschema.Resource) error {
	origin, names := crdgen.ForModule(&r.module.Spec, schema)
	pass, err := r.CRDs.Begin(ctx, r.Watch, origin)
	if err != nil {
		return err
	}
	defer pass.End()
	served, err := pass.Ensure(ctx, schema.TypeName, names, func(tfschema.TypeName) (*tfschema.Resource, error) { return schema, nil })
	switch _, conflict := errors.AsType[crds.Conflict](err); {
	case conflict:
		return problem.New(v1alpha1.ReasonConflict, "The kind %s cannot be installed: %v", names.Kind, err).Advise("Make the LotaModule anew, with another kind or group.")
	case err != nil:
		return problem.New(v1alpha1.ReasonKindsFailed, "The kind %s cannot be installed: %.500s", names.Kind, err).Advise(problem.AdviceRetry)
	case served:
		return nil
	}
	if r.Again = lifetime.PollDelay; r.module.Status.ObservedGeneration == r.module.Generation && r.status.Digest != "" {
		return problem.ErrNotNow // a restart must change no status
	}
	return problem.New(v1alpha1.ReasonProgressing, "The kind %s is being installed", names.Kind)
}
