package controllers

import (
	"context"
	"maps"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/state"
)

// sweepDelay gathers deletions, after which a CRD may have no objects left.
const sweepDelay = time.Second

func (op *operator) sweepSoon(group string) { op.groups.Queue.AddAfter(group, sweepDelay) }

// countSoon gathers changes to a module's objects, which its status counts.
func (op *operator) countSoon(key object.Key) {
	if key.IsModule() && op.catalog.Serves(key) {
		op.modules.Queue.AddAfter(key, sweepDelay)
	}
}

// wake queues an object, a LotaProvider or a LotaModule. Urgent work goes before drift checks.
func (op *operator) wake(key object.Key, urgent bool) {
	switch {
	case key.IsModule():
		op.modules.Queue.Add(key)
	case key.Group == v1alpha1.GroupVersion.Group:
		op.providers.Queue.Add(key)
	default:
		op.objects.Wake(key, urgent)
	}
}

func latest(before, after client.Object) client.Object {
	if after != nil {
		return after
	}
	return before
}

func (op *operator) crdChanged(_ context.Context, before, after client.Object) {
	group := latest(before, after).(*apiextensionsv1.CustomResourceDefinition).Spec.Group
	op.groups.Queue.Add(group)
	op.watches.Notify(cluster.GroupSource(group), true)
}

func (op *operator) providerChanged(_ context.Context, before, after client.Object) {
	p := latest(before, after).(*v1alpha1.LotaProvider)
	key := object.ProviderKey(p.Namespace, p.Name)
	if old, ok := before.(*v1alpha1.LotaProvider); ok && after != nil && old.UID == p.UID && old.Generation == p.Generation {
		if old.Status.ServedBy != p.Status.ServedBy || !maps.Equal(old.Labels, p.Labels) || object.RequestsDiffer(old, p) {
			op.wake(key, true)
			op.groups.Queue.Add(v1alpha1.GroupOf(p.Spec.Name))
		}
		return
	}
	op.wake(key, true)
	op.watches.Notify(key, false)
	op.groups.Queue.Add(v1alpha1.GroupOf(p.Spec.Name))
}

func (op *operator) moduleChanged(_ context.Context, before, after client.Object) {
	m := latest(before, after).(*v1alpha1.LotaModule)
	key, kind := object.ModuleKey(m.Namespace, m.Name), cluster.KindOf(m)
	old, _ := before.(*v1alpha1.LotaModule)
	edited := old == nil || after == nil || old.UID != m.UID || old.Generation != m.Generation
	if edited || old.Status.ServedBy != m.Status.ServedBy || !maps.Equal(old.Labels, m.Labels) || object.RequestsDiffer(old, m) {
		op.wake(key, true)
		op.groups.Queue.Add(kind.Group)
	}
	if edited {
		op.watches.Notify(key, false)
		op.watches.Notify(cluster.ModulesSource(kind), false)
	}
}

func (op *operator) previewChanged(_ context.Context, before, after client.Object) {
	if before == nil {
		op.previews.Queue.Add(client.ObjectKeyFromObject(after))
	}
}

func (op *operator) wakeModules(ctx context.Context) {
	modules, _ := op.cluster.Modules(ctx, op.cluster.Cached, "") // a cache that fails knows of none
	for i := range modules {
		op.wake(object.ModuleKey(modules[i].Namespace, modules[i].Name), false)
	}
}

func (op *operator) approvalChanged(_ context.Context, before, after client.Object) {
	if before != nil {
		return
	}
	// At a start, those that are used up must not pass over the queue.
	approval := after.(*v1alpha1.LotaApproval)
	if key := object.KeyOfSubject(approval.Spec.Object); key.IsModule() || key.IsGenerated() {
		op.wake(key, time.Since(approval.CreationTimestamp.Time) < time.Minute)
	}
}

func (op *operator) namespaceChanged(_ context.Context, before, after client.Object) {
	if after != nil && (before == nil || !maps.Equal(before.GetLabels(), after.GetLabels()) || !maps.Equal(before.GetAnnotations(), after.GetAnnotations())) {
		op.watches.Notify(object.NamespaceKey(after.GetName()), false)
	}
}

func (op *operator) configMapChanged(_ context.Context, before, after client.Object) {
	op.sourceChanged(object.ConfigMapKey, before, after)
	if changed := latest(before, after); changed.GetNamespace() == op.StateNamespace {
		op.installation.ConfigMapChanged(changed.GetName())
	}
}

func (op *operator) sourceChanged(keyOf func(namespace, name string) object.Key, before, after client.Object) {
	changed := latest(before, after)
	if key := keyOf(changed.GetNamespace(), changed.GetName()); after == nil {
		op.watches.Notify(key, true)
	} else {
		op.watches.Changed(key, after.GetResourceVersion())
	}
}

// secretChanged also wakes those who wait for a record to gain or lose a tag.
func (op *operator) secretChanged(_ context.Context, before, after client.Object) {
	op.sourceChanged(object.SecretKey, before, after)
	if latest(before, after).GetNamespace() != op.StateNamespace {
		return
	}
	if before == nil || after == nil {
		op.installation.RecordsChanged()
	}
	var tags []string
	if after != nil {
		tags = state.TagsOf(after)
		if key, has := state.TaggedObject(after); has {
			op.objects.RecordCached(key, tags)
		}
		if pin := state.PinOf(after); pin.Module != "" && (before == nil || state.PinOf(before) != pin) {
			op.countSoon(object.ModuleNamed("", pin.Module))
		}
	}
	if before != nil {
		for tag := range sets.New(tags...).SymmetricDifference(sets.New(state.TagsOf(before)...)) {
			op.watches.Notify(state.TagSource(tag), true)
		}
	}
}
