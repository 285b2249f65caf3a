package object

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/reconcile"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/rollout"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/subject"
	"github.com/lota-operator/lota/internal/subject/module"
	"github.com/lota-operator/lota/internal/subject/resource"
	"github.com/lota-operator/lota/internal/tfschema"
)

func (c *Controller) envOf(kind *kinds.Kind, o *object.Object, watch schedule.Run) subject.Env {
	redactor := &redact.Redactor{}
	return subject.Env{
		Object: o, Type: kind.Type, Catalog: c.Catalog, Records: c.Records, Resolver: *c.NewResolver(watch, redactor), Watch: watch,
		Clock: reconcile.SystemClock{}, Timeout: c.OperationTimeout, Redactor: redactor, Warnings: &runner.Warnings{}, Log: &runner.Log{},
		NamespaceOf: c.Cluster.Namespace, Line: c.Line,
	}
}

// define picks the subject of a kind. Its error is nil only if this operator serves the object's LotaProvider or
// LotaModule, or if that does not exist. Any other must not reach the object, which may be another shard's.
func (c *Controller) define(ctx context.Context, kind *kinds.Kind, env subject.Env) (subject.Definition, error) {
	if c.isSelective(ctx, env.Object.Provider()) {
		env.Watch.Watch(object.NamespaceKey(env.Object.Namespace))
	}
	if env.Watch.Watch(env.Object.Provider()); kind.Type.Mode == tfschema.Module {
		return c.defineModule(ctx, kind, env)
	}
	key := env.Object.Provider()
	current, _ := c.Cluster.Provider(ctx, key) // a cache that fails knows of none
	absent := resource.Define(env, nil, kind.Source)
	switch loaded := env.Catalog.Get(key); {
	case env.Catalog.Overlays(key):
		return resource.Define(env, loaded, kind.Source), nil
	case current == nil:
	case !c.Shard.Has(current):
		return absent, problem.ErrNotNow
	case loaded != nil && loaded.UID == current.UID && loaded.Generation >= current.Generation:
		return resource.Define(env, loaded, kind.Source), nil
	case !c.isInstalling(current, env.Object):
		return absent, problem.ErrNotNow
	}
	// The cache may lag behind a LotaProvider that another shard has just been given.
	switch live, err := c.Cluster.LiveProvider(ctx, key); {
	case err != nil:
		return absent, problem.ErrStale
	case live == nil:
		return absent, nil
	case c.Shard.Has(live) && c.isInstalling(live, env.Object):
		return absent, catalog.NotReady(state.Binding{Provider: key}, "is being installed")
	default:
		return absent, problem.ErrNotNow
	}
}

// isSelective reports whether the labels of an object's namespace may decide whether it is served.
func (c *Controller) isSelective(ctx context.Context, key object.Key) bool {
	server, _ := c.Cluster.Server(ctx, key, false) // a cache that fails knows of none
	return server == nil || server.Audience.Selector != nil
}

// isInstalling reports whether an object has no status, while this operator is still installing its provider.
func (c *Controller) isInstalling(p *v1alpha1.LotaProvider, o *object.Object) bool {
	return o.Ready().Reason == "" && p.Status.ServedBy == c.Shard.Lease() && !meta.IsStatusConditionTrue(p.Status.Conditions, v1alpha1.ConditionReady)
}

func (c *Controller) defineModule(ctx context.Context, kind *kinds.Kind, env subject.Env) (subject.Definition, error) {
	key := env.Object.Provider()
	parts := module.Parts{Installer: c.Installer, IsLoading: func(ctx context.Context, provider object.Key) bool {
		current, _ := c.Cluster.Provider(ctx, provider) // a cache that fails knows of none
		return current != nil && c.Shard.Has(current)
	}}
	current, _ := c.Cluster.Module(ctx, c.Cluster.Cached, key)
	loaded := env.Catalog.Module(key)
	if env.Catalog.Overlays(key) || current != nil && c.Shard.Has(current) && loaded != nil && loaded.UID == current.UID && loaded.Generation >= current.Generation {
		return module.Define(env, loaded.For(env.Object, c.Cluster.PinOf(ctx, env.Object), func() int {
			namespace, _ := c.Cluster.Namespace(ctx, env.Object.Namespace) // without it, the object is at worst in a later wave
			return rollout.WaveOf(loaded.Spec.Rollout, namespace, env.Object.Labels)
		}), parts), nil
	}
	absent := module.Define(env, catalog.Serving{}, parts)
	if current != nil {
		return absent, problem.ErrNotNow
	}
	// The cache may lag behind a LotaModule that has just come, or that another shard has just been given.
	if key.Name != "" {
		if live, err := c.Cluster.Module(ctx, c.Cluster.Live, key); live != nil || err != nil {
			return absent, problem.ErrStale
		}
		return absent, nil
	}
	env.Watch.Watch(cluster.ModulesSource(kind.GroupKind))
	modules, err := c.Cluster.ModulesOf(ctx, c.Cluster.Live, kind.GroupKind)
	switch allowing := c.candidates(modules, key.Namespace); {
	case err != nil || len(allowing) == 1:
		return absent, problem.ErrStale
	case len(allowing) > 1:
		absent.Refusal = problem.Invalid("spec.moduleRef: name one of %s, such as %s", problem.NameSome(allowing), allowing[0].Ref()).
			Advise("Or ask their owner to give just one of them spec.default: true.")
	default:
		refusal := problem.New(v1alpha1.ReasonProviderNotAllowed, "No LotaModule of the kind %s serves the namespace %s", kind.Kind, key.Namespace).
			Advise("Ask an administrator to add the namespace to its spec.allowedNamespaces.")
		if i := slices.IndexFunc(modules, func(m v1alpha1.LotaModule) bool { return m.Spec.NamespaceSelector != nil }); i >= 0 {
			refusal.Cause += fmt.Sprintf(". %s serves those whose labels match: %s",
				object.ModuleKey(modules[i].Namespace, modules[i].Name), metav1.FormatLabelSelector(modules[i].Spec.NamespaceSelector))
			refusal = refusal.Advise("Ask an administrator to label the namespace, or to add it to spec.allowedNamespaces.")
		}
		absent.Refusal = refusal
	}
	return absent, nil
}

// candidates returns the LotaModules that serve a namespace: those that are its default, or else all.
func (c *Controller) candidates(modules []v1alpha1.LotaModule, namespace string) []object.Key {
	byDefault := map[bool][]object.Key{}
	for i := range modules {
		if m := &modules[i]; object.AudienceOfModule(m).Has(namespace, c.Cluster.Labels) && m.DeletionTimestamp == nil {
			byDefault[m.Spec.Default] = append(byDefault[m.Spec.Default], object.ModuleKey(m.Namespace, m.Name))
		}
	}
	return slices.SortedFunc(slices.Values(byDefault[len(byDefault[true]) > 0]), object.CompareKeys)
}

// chooseModule gives an object that names no LotaModule the one that has made its resources, unless it named that one then. Otherwise it gets the only candidate.
func (c *Controller) chooseModule(ctx context.Context, kind *kinds.Kind, o *object.Object) error {
	if kind.Type.Mode != tfschema.Module || o.Spec.ModuleRef != "" {
		return nil
	}
	pin, err := c.lastModuleOf(ctx, o)
	modules, _ := c.Cluster.ModulesOf(ctx, c.Cluster.Cached, kind.GroupKind) // a cache that fails knows of none
	switch candidates := c.candidates(modules, o.Namespace); {
	case err != nil:
		return err
	case pin.Module != "" && (!pin.Named || o.Terminating()):
		o.Chosen = object.ModuleNamed(o.Namespace, pin.Module)
	case len(candidates) == 1:
		o.Chosen = candidates[0]
	default:
		o.Chosen = object.ModuleKey(o.Namespace, "")
	}
	return nil
}

// lastModuleOf returns the pin of an object's record. For a record that has none, that has only the Module.
func (c *Controller) lastModuleOf(ctx context.Context, o *object.Object) (state.Pin, error) {
	if pin := c.Cluster.PinOf(ctx, o); pin.Module != "" && o.Status.StateSecret != "" {
		return pin, nil
	}
	record, err := c.Records.Load(ctx, o.Key())
	if from := o.MovedFrom(); record == nil && err == nil && from.Namespace == o.Namespace {
		record, err = c.Records.Load(ctx, from)
	}
	switch {
	case err != nil && !state.IsUnreadable(err):
		return state.Pin{}, err
	case record != nil && record.Provider.Name != "":
		return state.Pin{Module: record.Provider.Ref(), Named: record.Module.Pin.Named}, nil
	case o.Status.StateSecret != "": // its record is lost
		return state.Pin{Module: o.Status.Module}, nil
	default:
		return state.Pin{}, nil
	}
}
