package controllers

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/state"
)

// Workers are goroutines; what bounds the real work is each provider's concurrency.
const (
	objectWorkers   = 512
	providerWorkers = 16
	groupWorkers    = 4
)

func addController[K comparable](mgr manager.Manager, name string, workers int, queue priorityqueue.PriorityQueue[K],
	reconciler reconcile.TypedFunc[K], watched map[client.Object]changeHandler,
) error {
	c, err := controller.NewTyped(name, mgr, controller.TypedOptions[K]{
		Reconciler: reconciler, MaxConcurrentReconciles: workers,
		NewQueue: func(string, workqueue.TypedRateLimiter[K]) workqueue.TypedRateLimitingInterface[K] { return queue },
	})
	for kind, changed := range watched {
		if err == nil {
			err = c.Watch(source.TypedKind(mgr.GetCache(), kind, onChange[K](changed)))
		}
	}
	return err
}

// changeHandler is told of a change. before is nil for a new object, after for a deleted one.
type changeHandler func(ctx context.Context, before, after client.Object)

func onChange[K comparable](changed changeHandler) handler.TypedEventHandler[client.Object, K] {
	return handler.TypedFuncs[client.Object, K]{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, _ workqueue.TypedRateLimitingInterface[K]) {
			changed(ctx, nil, e.Object)
		},
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ workqueue.TypedRateLimitingInterface[K]) {
			changed(ctx, e.ObjectOld, e.ObjectNew)
		},
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, _ workqueue.TypedRateLimitingInterface[K]) {
			changed(ctx, e.Object, nil)
		},
	}
}

func (op *operator) addControllers(ctx context.Context, mgr manager.Manager) error {
	groups := &groupReconciler{operator: op}
	providers := &providerReconciler{operator: op}
	return errors.Join(
		addIndexes(ctx, mgr.GetFieldIndexer()),
		mgr.Add(manager.RunnableFunc(op.pruneCache)),
		addController(mgr, "group", groupWorkers, op.queues.groups, groups.reconcile, map[client.Object]changeHandler{
			&apiextensionsv1.CustomResourceDefinition{}: op.crdChanged,
		}),
		addController(mgr, "lotaprovider", providerWorkers, op.queues.providers, providers.reconcile, map[client.Object]changeHandler{
			&v1alpha1.LotaProvider{}: op.providerChanged,
		}),
		addController(mgr, "object", objectWorkers, op.queues.objects, op.reconcileObject, map[client.Object]changeHandler{
			metadataOf("Secret"):    op.sourceChanged(object.SecretKey),
			metadataOf("ConfigMap"): op.sourceChanged(object.ConfigMapKey),
		}),
	)
}

func latest(before, after client.Object) client.Object {
	if after != nil {
		return after
	}
	return before
}

// Sources that are not objects, for the watches.
func groupSource(group string) object.Key { return object.Key{Kind: "group", Name: group} }
func tagSource(tag string) object.Key     { return object.Key{Kind: "tag", Name: tag} }

func (op *operator) crdChanged(_ context.Context, before, after client.Object) {
	group := latest(before, after).(*apiextensionsv1.CustomResourceDefinition).Spec.Group
	op.queues.groups.Add(group)
	op.watches.Notify(groupSource(group), true)
}

func (op *operator) providerChanged(_ context.Context, before, after client.Object) {
	p := latest(before, after).(*v1alpha1.LotaProvider)
	key := object.ProviderKey(p.Namespace, p.Name)
	if old, ok := before.(*v1alpha1.LotaProvider); ok && after != nil && old.UID == p.UID && old.Generation == p.Generation {
		if old.Status.ServedBy != p.Status.ServedBy || !maps.Equal(old.Labels, p.Labels) || requestsDiffer(old, p) {
			op.wake(key, true)
			op.queues.groups.Add(v1alpha1.GroupOf(p.Spec.Name))
		}
		return
	}
	op.wake(key, true)
	op.watches.Notify(key, false)
	op.queues.groups.Add(v1alpha1.GroupOf(p.Spec.Name))
}

func (op *operator) sourceChanged(keyOf func(namespace, name string) object.Key) changeHandler {
	return func(_ context.Context, before, after client.Object) {
		changed := latest(before, after)
		key := keyOf(changed.GetNamespace(), changed.GetName())
		if after == nil {
			op.watches.Notify(key, true)
		} else {
			op.watches.Changed(key, after.GetResourceVersion())
		}
		if before == nil {
			return
		}
		for _, tag := range state.TagsOf(before) {
			if after == nil || !slices.Contains(state.TagsOf(after), tag) {
				op.watches.Notify(tagSource(tag), true)
			}
		}
	}
}

// requestsDiffer reports whether a user has changed one of LOTA's annotations.
func requestsDiffer(before, after client.Object) bool {
	old, now := before.GetAnnotations(), after.GetAnnotations()
	return slices.ContainsFunc([]string{
		v1alpha1.AnnotationApprove, v1alpha1.AnnotationReconcile, v1alpha1.AnnotationReplace, v1alpha1.AnnotationUntaint,
	}, func(name string) bool { return strings.TrimSpace(old[name]) != strings.TrimSpace(now[name]) })
}
