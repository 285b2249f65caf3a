// Package object is an object of any generated kind, as Go types. It is where
// unstructured maps stop.
package object

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
)

// Key identifies a namespaced object. Core kinds have no Group.
type Key struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (k Key) String() string { return k.Kind + " " + k.Namespace + "/" + k.Name }

// CompareKeys puts keys in the order of their texts.
func CompareKeys(a, b Key) int { return strings.Compare(a.String(), b.String()) }

// Kubectl returns the arguments by which kubectl names the object.
func (k Key) Kubectl() string {
	return fmt.Sprintf("-n %s %s %s", k.Namespace, strings.TrimSuffix(strings.ToLower(k.Kind)+"."+k.Group, "."), k.Name)
}

// PatchCommand returns the command that sets a lifecycle field to a JSON value.
func (k Key) PatchCommand(field, value string) string {
	return fmt.Sprintf(`kubectl patch %s --type=merge -p '{"spec":{"lifecycle":{"%s":%s}}}'`, k.Kubectl(), field, value)
}

// AnnotateCommand returns the command that sets an annotation.
func (k Key) AnnotateCommand(annotation, value string) string {
	return fmt.Sprintf("kubectl annotate --overwrite %s %s=%s", k.Kubectl(), annotation, value)
}

// SecretKey identifies a Secret.
func SecretKey(namespace, name string) Key {
	return Key{Kind: "Secret", Namespace: namespace, Name: name}
}

// ConfigMapKey identifies a ConfigMap.
func ConfigMapKey(namespace, name string) Key {
	return Key{Kind: "ConfigMap", Namespace: namespace, Name: name}
}

// ProviderKey identifies a LotaProvider.
func ProviderKey(namespace, name string) Key {
	return Key{Group: v1alpha1.GroupVersion.Group, Kind: "LotaProvider", Namespace: namespace, Name: name}
}

// ModuleKey identifies a LotaModule.
func ModuleKey(namespace, name string) Key {
	return Key{Group: v1alpha1.GroupVersion.Group, Kind: "LotaModule", Namespace: namespace, Name: name}
}

// IsModule reports whether the key is that of a LotaModule.
func (k Key) IsModule() bool { return k == ModuleKey(k.Namespace, k.Name) }

// IsGenerated is false of a key whose kind is one of LOTA's own.
func (k Key) IsGenerated() bool { return k.Group != v1alpha1.GroupVersion.Group }

// Subject returns the key with the UID of one object of that name.
func (k Key) Subject(uid types.UID) v1alpha1.Subject {
	return v1alpha1.Subject{Group: k.Group, Kind: k.Kind, Namespace: k.Namespace, Name: k.Name, UID: uid}
}

// KeyOfSubject undoes Subject.
func KeyOfSubject(s v1alpha1.Subject) Key {
	return Key{Group: s.Group, Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}
}

// Ref returns the key as namespace/name, or "" for the zero Key.
func (k Key) Ref() string {
	if k == (Key{}) {
		return ""
	}
	return k.Namespace + "/" + k.Name
}

var kindPrefix = regexp.MustCompile(`^(?:Data([A-Z][a-z0-9]*)|([A-Za-z][a-z0-9]*))`)

// RefKey identifies what a reference made in namespace points at.
func RefKey(namespace string, ref v1alpha1.ObjectRef) Key {
	key := Key{Group: ref.Group, Kind: ref.Kind, Namespace: namespace, Name: ref.Name}
	if match := kindPrefix.FindStringSubmatch(ref.Kind); key.Group == "" && match != nil {
		key.Group = v1alpha1.GroupOf(strings.ToLower(match[1] + match[2]))
	}
	key.Group = strings.TrimSuffix(key.Group, "/"+v1alpha1.Version) // copied from an apiVersion
	if key.Group != "" && !strings.Contains(key.Group, ".") {       // as a LotaModule spells it
		key.Group = v1alpha1.GroupOf(key.Group)
	}
	return key
}

// Object is one object of a generated kind.
type Object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   v1alpha1.ObjectSpec   `json:"spec"`
	Status v1alpha1.ObjectStatus `json:"status"`
	// Arguments are the rest of spec: the resource's own. They are shared with the source, so read-only.
	Arguments document.Object `json:"-"`
	// Misspelt names the fields under LOTA's own that LOTA does not have. Only a CRD from kubectl lota crds lets such a one in.
	Misspelt error `json:"-"`
	// Chosen is what serves it though its spec names nothing, such as a LotaModule that is not yet in its status.
	Chosen Key `json:"-"`
}

var sharedKeys = map[string]bool{
	"provider": true, "moduleRef": true, "valuesFrom": true, "dependsOn": true, "sensitivePaths": true, "writeSecret": true, "lifecycle": true,
}

// IsSharedField reports whether a field of a spec is LOTA's own.
func IsSharedField(name string) bool { return sharedKeys[name] }

// From decodes an object.
func From(u *unstructured.Unstructured) (*Object, error) {
	spec, _ := u.Object["spec"].(document.Object)
	o, arguments, shared := &Object{}, make(document.Object, len(spec)), document.Object{}
	for name, value := range spec {
		if sharedKeys[name] {
			shared[name] = value
		} else {
			arguments[name] = value
		}
	}
	whole := maps.Clone(u.Object)
	if spec != nil {
		whole["spec"] = shared
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(whole, o); err != nil {
		return nil, fmt.Errorf("decoding %s: %w", KeyOf(u), err)
	}
	o.Arguments, o.Spec.Share = arguments, sharesIn(arguments[ShareField])
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(shared, &v1alpha1.ObjectSpec{}, true); err != nil {
		o.Misspelt = fmt.Errorf("spec: %s", strings.TrimPrefix(err.Error(), "strict decoding error: "))
	}
	return o, nil
}

// KeyOf identifies an object that has not been decoded.
func KeyOf(u *unstructured.Unstructured) Key {
	kind := u.GroupVersionKind()
	return Key{Group: kind.Group, Kind: kind.Kind, Namespace: u.GetNamespace(), Name: u.GetName()}
}

// Key identifies the object.
func (o *Object) Key() Key {
	return Key{Group: o.GroupVersionKind().Group, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

// Provider identifies the object's LotaProvider, or its LotaModule. That has no name until one has been chosen.
func (o *Object) Provider() Key {
	if o.Spec.Provider != "" {
		return ProviderNamed(o.Namespace, o.Spec.Provider)
	}
	return cmp.Or(o.Chosen, ModuleNamed(o.Namespace, cmp.Or(o.Spec.ModuleRef, o.Status.Module)))
}

// ProviderOf is Provider for an object that has not been decoded.
func ProviderOf(u *unstructured.Unstructured) Key {
	text := func(fields ...string) string {
		value, _, _ := unstructured.NestedString(u.Object, fields...)
		return value
	}
	o := Object{Spec: v1alpha1.ObjectSpec{Provider: text("spec", "provider"), ModuleRef: text("spec", "moduleRef")}}
	o.Namespace, o.Status.Module = u.GetNamespace(), text("status", "module")
	return o.Provider()
}

// ModuleNamed identifies the LotaModule that a spec.moduleRef in namespace means.
func ModuleNamed(namespace, ref string) Key {
	key := ProviderNamed(namespace, strings.TrimSpace(ref))
	return ModuleKey(key.Namespace, key.Name)
}

// ProviderNamed identifies the LotaProvider that a spec.provider in namespace means.
func ProviderNamed(namespace, provider string) Key {
	if other, name, found := strings.Cut(provider, "/"); found {
		return ProviderKey(other, name)
	}
	return ProviderKey(namespace, provider)
}

// Sibling identifies the object of the same kind that a name, or namespace/name, means. It is the zero Key for "".
func (k Key) Sibling(ref string) Key {
	if ref = strings.TrimSpace(ref); ref == "" {
		return Key{}
	}
	named := ProviderNamed(k.Namespace, ref)
	k.Namespace, k.Name = named.Namespace, named.Name
	return k
}

// MovedFrom identifies the object whose resource this one takes over, if any.
func (o *Object) MovedFrom() Key { return o.Key().Sibling(o.Spec.Lifecycle.MovedFrom) }

// MovedTo identifies the object that may take this one's resource, if any.
func (o *Object) MovedTo() Key { return o.Key().Sibling(o.Spec.Lifecycle.MovedTo) }

// Terminating reports whether the object has been deleted and waits for its finalizers.
func (o *Object) Terminating() bool { return o.DeletionTimestamp != nil }

// Ready returns the Ready condition, or a zero one.
func (o *Object) Ready() metav1.Condition {
	if ready := meta.FindStatusCondition(o.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		return *ready
	}
	return metav1.Condition{}
}

// IsReady reports whether the present generation is applied.
func (o *Object) IsReady() bool {
	ready := o.Ready()
	return ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == o.Generation && !o.Terminating()
}

// Imports reports whether the object names an existing resource to adopt.
func (o *Object) Imports() bool {
	return o.Spec.Lifecycle.ImportID != "" || o.Spec.Lifecycle.ImportIDFrom != nil
}

// Requests reports whether an annotation has another value than the one last acted on.
func (o *Object) Requests(annotation, handled string) bool {
	value := o.Annotations[annotation]
	return value != "" && value != handled
}

// RequestsCheck reports whether the reconcile annotation has yet to be answered.
func (o *Object) RequestsCheck() bool {
	return o.Requests(v1alpha1.AnnotationReconcile, o.Status.LastHandledReconcile)
}

// Observes reports whether the object must never change its resource.
func (o *Object) Observes() bool { return o.Spec.Lifecycle.Mode == v1alpha1.ModeObserve }

// Policy is a lifecycle policy with its defaults filled in.
type Policy struct {
	RequireApproval v1alpha1.Approval
	OnDelete        v1alpha1.OnDelete
	OnMissing       v1alpha1.OnMissing
	Interval        time.Duration
}

// Bounds and default of the time between drift checks.
const (
	DefaultInterval = 10 * time.Minute
	MinInterval     = time.Second
)

// Policy returns the object's policy, given its provider's defaults.
func (o *Object) Policy(defaults v1alpha1.Policy) Policy {
	own := o.Spec.Lifecycle.Policy
	interval, err := time.ParseDuration(cmp.Or(own.Interval, defaults.Interval))
	if err != nil { // it is unset: admission has checked the form
		interval = DefaultInterval
	}
	return Policy{
		RequireApproval: cmp.Or(own.RequireApproval, defaults.RequireApproval, v1alpha1.ApprovalOnReplace),
		OnDelete:        cmp.Or(own.OnDelete, defaults.OnDelete, v1alpha1.OnDeleteDestroy),
		OnMissing:       cmp.Or(own.OnMissing, defaults.OnMissing, v1alpha1.OnMissingRecreate),
		Interval:        max(interval, MinInterval),
	}
}

// LifecycleUnder returns the object's lifecycle with every default filled in.
func (o *Object) LifecycleUnder(defaults v1alpha1.Policy) v1alpha1.Lifecycle {
	lifecycle, policy := o.Spec.Lifecycle, o.Policy(defaults)
	lifecycle.Policy = v1alpha1.Policy{RequireApproval: policy.RequireApproval, OnDelete: policy.OnDelete, OnMissing: policy.OnMissing, Interval: policy.Interval.String()}
	lifecycle.Mode = cmp.Or(lifecycle.Mode, v1alpha1.ModeManage)
	return lifecycle
}
