package kinds

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/crdgen"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/tfschema"
)

// Kind is a generated kind, and the client for its objects.
type Kind struct {
	schema.GroupKind
	// CRD is the name of its CustomResourceDefinition.
	CRD    string
	Type   tfschema.TypeName
	Source string

	uid    types.UID
	client dynamic.NamespaceableResourceInterface
	// canShare is as the latest CRD has it.
	canShare atomic.Bool

	// These are set while the kind is watched.
	informer cache.SharedIndexInformer
	stop     context.CancelFunc
	going    bool
	since    time.Time
	refusal  atomic.Pointer[error]
	// generation is the CRD's, and widened when it last changed under this watch.
	generation atomic.Int64
	widened    atomic.Pointer[time.Time]
}

// New returns the kind that one of LOTA's CRDs defines, unwatched.
func New(client dynamic.Interface, crd *apiextensionsv1.CustomResourceDefinition) *Kind {
	k := &Kind{
		GroupKind: schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind},
		CRD:       crd.Name, Type: crdgen.TypeOf(crd), Source: crd.Annotations[v1alpha1.AnnotationSource], uid: crd.UID,
		client: client.Resource(schema.GroupVersionResource{Group: crd.Spec.Group, Version: v1alpha1.Version, Resource: crd.Spec.Names.Plural}),
	}
	k.canShare.Store(crdgen.CanShare(crd))
	return k
}

// decode keeps an argument of the kind's own from being taken for a consent to share.
func (k *Kind) decode(u *unstructured.Unstructured) (*object.Object, error) {
	o, err := object.From(u)
	if o != nil && !k.canShare.Load() {
		o.Spec.Share = nil
	}
	return o, err
}

// Established reports whether the API server serves a CRD.
func Established(crd *apiextensionsv1.CustomResourceDefinition) bool {
	return apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established)
}

// Synced reports whether the kind's objects are in the cache.
func (k *Kind) Synced() bool { return k != nil && k.informer != nil && k.informer.HasSynced() }

// Follows reports whether the kind is synced, and has heard of this generation of its CRD.
func (k *Kind) Follows(crd *apiextensionsv1.CustomResourceDefinition) bool {
	return k.Synced() && k.generation.Load() >= crd.Generation
}

// Pruned reports whether cached objects may lack fields. For some seconds after
// a CRD is widened, an open watch still prunes by the old schema, and the API
// server never sends those objects again. Set.Sync then watches anew.
func (k *Kind) Pruned() bool { return k.widened.Load() != nil }

// roleDelay is ample time for a new role to be aggregated, and the watch to be tried again.
const roleDelay = 30 * time.Second

// lastingRefusal returns the API server's refusal to let the kind be watched, once that has lasted.
func (k *Kind) lastingRefusal() error {
	if refusal := k.refusal.Load(); refusal != nil && time.Since(k.since) > roleDelay {
		return *refusal
	}
	return nil
}

// listLimit is ample time to list a kind's objects. Until then, a restart changes no status.
const listLimit = 2 * time.Minute

// Failure says why the objects of a watched kind are not in the cache, once that has lasted.
func (k *Kind) Failure() error {
	switch refusal := k.lastingRefusal(); {
	case k.informer == nil || k.Synced():
		return nil
	case refusal != nil:
		return fmt.Errorf("the operator needs a role for this API group: %w", refusal)
	case time.Since(k.since) > listLimit:
		return fmt.Errorf("the API server has not listed its objects in %.0f minutes; see the operator's log, and the API server's", listLimit.Minutes())
	default:
		return nil
	}
}

// Cached returns an object from the cache of a watched kind, or nil.
func (k *Kind) Cached(key object.Key) (*object.Object, error) {
	item, found, err := k.informer.GetStore().GetByKey(key.Namespace + "/" + key.Name)
	if !found {
		return nil, err
	}
	return k.decode(item.(*unstructured.Unstructured))
}

// Has reports whether the cache of a watched kind holds an object.
func (k *Kind) Has(key object.Key) bool {
	_, found, _ := k.informer.GetStore().GetByKey(key.Namespace + "/" + key.Name) // this store never fails
	return found
}

// Each calls visit for every cached object of a watched kind.
func (k *Kind) Each(visit func(*unstructured.Unstructured)) {
	for _, item := range k.informer.GetStore().List() {
		visit(item.(*unstructured.Unstructured))
	}
}

// Live returns an object from the API server, or nil.
func (k *Kind) Live(ctx context.Context, key object.Key) (*object.Object, error) {
	u, err := k.client.Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return k.decode(u)
}

// HasObjects asks the API server whether the kind has any object.
func (k *Kind) HasObjects(ctx context.Context) (bool, error) {
	if k.Synced() && len(k.informer.GetStore().ListKeys()) > 0 {
		return true, nil
	}
	list, err := k.client.List(ctx, metav1.ListOptions{Limit: 1})
	return err == nil && len(list.Items) > 0, err
}

// Accepts reports whether a strict dry run takes an object with these arguments.
func (k *Kind) Accepts(ctx context.Context, namespace string, arguments document.Object) (bool, error) {
	spec := document.Value(arguments)
	if k.Type.Mode != tfschema.Module {
		spec, _ = document.Set(arguments, document.Path{}.Key("provider"), "probe")
	}
	probe := &unstructured.Unstructured{Object: document.Object{"spec": spec}}
	probe.SetGroupVersionKind(k.WithVersion(v1alpha1.Version))
	probe.SetGenerateName("probe-")
	_, err := k.client.Namespace(namespace).Create(ctx, probe, metav1.CreateOptions{
		DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict,
	})
	if apierrors.IsBadRequest(err) || apierrors.IsInvalid(err) {
		return false, nil
	}
	return err == nil, err
}

// SetMarks writes an object's finalizers and its lineage. It fails with problem.ErrStale if
// the object has changed since it was read. An empty lineage removes its two annotations.
func (k *Kind) SetMarks(ctx context.Context, o *object.Object, finalizers []string, lineage string) (*object.Object, error) {
	var annotation, fingerprint document.Value
	if lineage != "" {
		annotation, fingerprint = lineage, o.Key().Fingerprint()
	}
	patch := document.Marshal(document.Object{"metadata": document.Object{
		"resourceVersion": o.ResourceVersion, "finalizers": finalizers,
		"annotations": document.Object{v1alpha1.AnnotationLineage: annotation, v1alpha1.AnnotationLineageOf: fingerprint},
	}})
	u, err := k.client.Namespace(o.Namespace).Patch(ctx, o.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: v1alpha1.FieldManager})
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil, problem.ErrStale
	}
	if err != nil {
		return nil, err
	}
	return k.decode(u)
}

// SetStatus replaces an object's status, and returns its new resourceVersion.
// An edit meanwhile does not fail it: the status says which generation it is about.
// But with ifUnchanged any write does, for an object that another operator may have taken since.
func (k *Kind) SetStatus(ctx context.Context, o *object.Object, status v1alpha1.ObjectStatus, ifUnchanged bool) (string, error) {
	steps := []document.Object{
		{"op": "test", "path": "/metadata/uid", "value": o.UID},
		{"op": "add", "path": "/status", "value": status},
	}
	if ifUnchanged {
		steps = append(steps, document.Object{"op": "replace", "path": "/metadata/resourceVersion", "value": o.ResourceVersion})
	}
	patch, err := json.Marshal(steps)
	if err != nil {
		return "", err
	}
	u, err := k.client.Namespace(o.Namespace).Patch(ctx, o.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: v1alpha1.FieldManager}, "status")
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return "", problem.ErrStale
	}
	if err != nil {
		return "", err
	}
	return u.GetResourceVersion(), nil
}
