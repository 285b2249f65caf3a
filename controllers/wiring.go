package controllers

import (
	"context"
	"errors"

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
	"github.com/lota-operator/lota/controllers/evidence"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/controllers/preview"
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
	return errors.Join(
		mgr.Add(op.installation),
		mgr.Add(manager.RunnableFunc(op.modules.PruneCache)),
		addController(mgr, "lotamodule", providerWorkers, op.modules.Queue, op.modules.Reconcile, map[client.Object]changeHandler{
			&v1alpha1.LotaModule{}: op.moduleChanged,
		}),
		addController(mgr, "lotapreview", preview.Workers, op.previews.Queue, op.previews.Reconcile, map[client.Object]changeHandler{
			cluster.MetadataOfOwn("LotaPreview"): op.previewChanged,
		}),
		cluster.AddIndexes(ctx, mgr.GetFieldIndexer()),
		evidence.AddIndex(ctx, mgr.GetFieldIndexer()),
		mgr.Add(manager.RunnableFunc(op.evidence.PruneApprovals)),
		addController(mgr, "lotarun", 1, op.evidence.Queue, op.evidence.Reconcile, map[client.Object]changeHandler{
			cluster.MetadataOfOwn("LotaRun"): op.evidence.RunChanged,
		}),
		mgr.Add(manager.RunnableFunc(op.providers.PruneCache)),
		addController(mgr, "group", groupWorkers, op.groups.Queue, op.groups.Reconcile, map[client.Object]changeHandler{
			&apiextensionsv1.CustomResourceDefinition{}: op.crdChanged,
		}),
		addController(mgr, "lotaprovider", providerWorkers, op.providers.Queue, op.providers.Reconcile, map[client.Object]changeHandler{
			&v1alpha1.LotaProvider{}: op.providerChanged,
		}),
		addController(mgr, "object", objectWorkers, op.objects.Queue, op.objects.Reconcile, map[client.Object]changeHandler{
			cluster.MetadataOf("Secret"):    op.secretChanged,
			cluster.MetadataOf("ConfigMap"): op.configMapChanged,
			cluster.MetadataOf("Namespace"): op.namespaceChanged,
			&v1alpha1.LotaApproval{}:        op.approvalChanged,
		}),
	)
}
