// Package kinds reads, writes and watches the objects of the generated kinds,
// which come and go while the operator runs.
package kinds

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/lota-operator/lota/internal/crdgen"
)

// Handler is told of changes to objects. Its methods must not block.
type Handler interface {
	// Added has atStart set for an object that was there when its kind was first listed.
	Added(u *unstructured.Unstructured, atStart bool)
	Updated(before, after *unstructured.Unstructured)
	// Deleted comes before Removed if the API server has told of the deletion itself, and so u is the object as it went.
	Deleted(u *unstructured.Unstructured)
	// Removed is also called for each object of a kind that is going, or is no longer watched.
	Removed(u *unstructured.Unstructured)
}

// Set is the kinds that are watched. It is safe for concurrent use.
type Set struct {
	client  dynamic.Interface
	handler Handler

	mu    sync.RWMutex
	kinds map[schema.GroupKind]*Kind
}

// NewSet returns a set that watches nothing yet.
func NewSet(client dynamic.Interface, handler Handler) *Set {
	return &Set{client: client, handler: handler, kinds: map[schema.GroupKind]*Kind{}}
}

// Lookup returns a watched kind, or nil.
func (s *Set) Lookup(group, kind string) *Kind {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.kinds[schema.GroupKind{Group: group, Kind: kind}]
}

// Names returns the watched kinds.
func (s *Set) Names() []schema.GroupKind {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.kinds))
}

// Of returns the kind of a CRD: the watched one, if there is one.
func (s *Set) Of(crd *apiextensionsv1.CustomResourceDefinition) *Kind {
	if k := s.Lookup(crd.Spec.Group, crd.Spec.Names.Kind); k != nil && k.uid == crd.UID {
		return k
	}
	return New(s.client, crd)
}

// AllSynced reports whether the cache holds the objects of all the kinds of crds that the operator is allowed to watch.
// It fails once one of them is overdue.
func (s *Set) AllSynced(crds []apiextensionsv1.CustomResourceDefinition) (bool, error) {
	for i := range crds {
		k := s.Of(&crds[i])
		if !Established(&crds[i]) || k.Synced() || k.lastingRefusal() != nil {
			continue
		}
		if err := k.Failure(); err != nil {
			return false, fmt.Errorf("the CRD %s is out of reach: %w", k.CRD, err)
		}
		return false, nil
	}
	return true, nil
}

// Each calls visit for every cached object.
func (s *Set) Each(visit func(*unstructured.Unstructured)) {
	for _, k := range s.all() {
		k.Each(visit)
	}
}

func (s *Set) all() []*Kind {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Values(s.kinds))
}

// rewatchDelay is long enough for every API server to have taken up a CRD's new schema.
const rewatchDelay = 10 * time.Second

// Sync makes the established ones among crds the watched kinds of their group.
// New watches last until ctx ends. If again is set, Sync must be called after it.
func (s *Set) Sync(ctx context.Context, group string, crds []apiextensionsv1.CustomResourceDefinition) (again time.Duration, err error) {
	wanted := map[string]*apiextensionsv1.CustomResourceDefinition{}
	for i := range crds {
		if Established(&crds[i]) {
			wanted[crds[i].Spec.Names.Kind] = &crds[i]
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, k := range s.kinds {
		if name.Group != group {
			continue
		}
		crd := wanted[name.Kind]
		k.canShare.Store(crd != nil && crdgen.CanShare(crd))
		if crd != nil && crd.Generation > k.generation.Load() {
			k.widened.Store(new(time.Now()))
			k.generation.Store(crd.Generation)
		}
		switch {
		case crd == nil || crd.UID != k.uid || k.Pruned() && time.Since(*k.widened.Load()) >= rewatchDelay:
			k.stop()
			delete(s.kinds, name)
			k.Each(s.handler.Removed)
		case crd.DeletionTimestamp != nil && !k.going:
			// An object that was terminating already gets no event of its own.
			k.going = true
			k.Each(s.handler.Removed)
		case k.Pruned():
			again = rewatchDelay
		}
	}
	for _, crd := range wanted {
		if k := New(s.client, crd); s.kinds[k.GroupKind] == nil {
			k.generation.Store(crd.Generation)
			if err := k.watch(ctx, s.handler); err != nil {
				return again, err
			}
			s.kinds[k.GroupKind] = k
		}
	}
	return again, nil
}

func (k *Kind) watch(ctx context.Context, handler Handler) error {
	k.informer = cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list, err := k.client.List(ctx, options)
			return list, k.noteRefusal(err)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			changes, err := k.client.Watch(ctx, options)
			return changes, k.noteRefusal(err)
		},
	}, &unstructured.Unstructured{}, 0, cache.Indexers{indexReference: referencesOf, indexMovedFrom: movedFromOf})
	if err := k.informer.SetTransform(slim); err != nil {
		return err
	}
	err := k.informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, reflector *cache.Reflector, err error) {
		if !apierrors.IsNotFound(err) { // the CRD has gone, and Sync is about to hear of it
			cache.DefaultWatchErrorHandler(ctx, reflector, err)
		}
	})
	if err != nil {
		return err
	}
	if _, err := k.informer.AddEventHandler(events{handler}); err != nil {
		return err
	}
	ctx, k.stop = context.WithCancel(ctx)
	k.since = time.Now()
	go k.informer.RunWithContext(ctx)
	return nil
}

// noteRefusal keeps err, if it is a refusal, until the next answer. It returns err.
func (k *Kind) noteRefusal(err error) error {
	if apierrors.IsForbidden(err) {
		k.refusal.Store(&err)
	} else {
		k.refusal.Store(nil)
	}
	return err
}

// slim drops the two parts of an object that are as large as the rest, and never read.
func slim(item any) (any, error) {
	if u, ok := item.(*unstructured.Unstructured); ok {
		u.SetManagedFields(nil)
		unstructured.RemoveNestedField(u.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	}
	return item, nil
}

type events struct{ Handler }

func (e events) OnAdd(item any, atStart bool) { e.Added(item.(*unstructured.Unstructured), atStart) }

func (e events) OnUpdate(before, after any) {
	e.Updated(before.(*unstructured.Unstructured), after.(*unstructured.Unstructured))
}

func (e events) OnDelete(item any) {
	if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
		item = missed.Obj
	} else {
		e.Deleted(item.(*unstructured.Unstructured))
	}
	if u, ok := item.(*unstructured.Unstructured); ok {
		e.Removed(u)
	}
}
