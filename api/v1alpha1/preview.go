package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// LotaPreview asks what applying some manifests in its namespace would do. It changes nothing, and removes itself.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Done",type=boolean,JSONPath=`.status.done`
// +kubebuilder:printcolumn:name="Planned",type=integer,JSONPath=`.status.planned`
// +kubebuilder:printcolumn:name="Total",type=integer,JSONPath=`.status.total`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type LotaPreview struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec LotaPreviewSpec `json:"spec"`
	// +optional
	Status LotaPreviewStatus `json:"status,omitzero"`
}

// LotaPreviewList is a list of LotaPreviews.
//
// +kubebuilder:object:root=true
type LotaPreviewList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []LotaPreview `json:"items"`
}

// The limits of a preview. The API server stores its spec and its status together, in at most 1.5 MiB.
const (
	MostPreviewObjects = 1000
	MostPreviewBytes   = 600 << 10
	MostPreviewServers = 10
)

// LotaPreviewSpec is what would be applied. It is read once.
type LotaPreviewSpec struct {
	// Manifests of generated kinds, for this namespace.
	// +kubebuilder:validation:MaxItems=1000
	// +optional
	Objects []runtime.RawExtension `json:"objects,omitempty"`

	// LotaProviders and LotaModules as they would be. Their objects in this namespace are planned with them. The caller must be allowed to patch each.
	// +kubebuilder:validation:MaxItems=10
	// +optional
	Servers []PreviewServer `json:"servers,omitempty"`

	// Plan the objects of those in every other namespace too, but for the namespaces in except.
	// +optional
	Everywhere bool `json:"everywhere,omitempty"`
	// +optional
	Except []string `json:"except,omitempty"`

	// The ConfigMaps that would be applied with them.
	// +optional
	ConfigMaps []PreviewConfigMap `json:"configMaps,omitempty"`

	// The Secrets that would be applied with them. Their values are never in a preview.
	// +optional
	Secrets []PreviewSecret `json:"secrets,omitempty"`

	// A label selector. The objects of this namespace that match it, and are not among the manifests, would be deleted.
	// +optional
	Prune string `json:"prune,omitempty"`
}

// PreviewServer is a LotaProvider or a LotaModule as it would be.
type PreviewServer struct {
	// +kubebuilder:validation:Enum=LotaProvider;LotaModule
	Kind string `json:"kind"`
	// +kubebuilder:validation:MinLength=1
	Namespace string `json:"namespace"`
	// +kubebuilder:validation:MinLength=1
	Name string               `json:"name"`
	Spec runtime.RawExtension `json:"spec"`
	// Those of its sources that would be applied with it.
	// +optional
	ConfigMaps []PreviewConfigMap `json:"configMaps,omitempty"`
}

// PreviewConfigMap is a ConfigMap as it would be.
type PreviewConfigMap struct {
	Name string `json:"name"`
	// +optional
	Data map[string]string `json:"data,omitempty"`
}

// PreviewSecret names a Secret. If that does not exist yet, all its values count as unknown.
type PreviewSecret struct {
	Name string `json:"name"`
	// The keys whose values would change, and so count as unknown.
	// +optional
	ChangedKeys []string `json:"changedKeys,omitempty"`
}

// LotaPreviewStatus says how far a preview has come, and at the end what it has found.
type LotaPreviewStatus struct {
	// The Lease of the shard that works on it.
	// +optional
	ServedBy string `json:"servedBy,omitempty"`
	// +optional
	Done bool `json:"done,omitempty"`
	// Why there are no results, if the preview as a whole is refused.
	// +optional
	Refusal string `json:"refusal,omitempty"`
	// +optional
	Planned int32 `json:"planned,omitempty"`
	// +optional
	Total int32 `json:"total,omitempty"`
	// +optional
	Results []PreviewResult `json:"results,omitempty"`
}

// PreviewResult is what would happen to one object's resource.
type PreviewResult struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	// +optional
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// None, Create, Update, Replace, Delete, Retain, Orphan, Move or Fail.
	Action string `json:"action"`
	// The reason and the message of the Ready condition, if the object would wait or fail; or NotPreviewed.
	// +optional
	Reason string `json:"reason,omitempty"`
	// +optional
	Message string `json:"message,omitempty"`
	// It is not among the manifests, and follows one of its sources.
	// +optional
	Follows bool `json:"follows,omitempty"`
	// Its LotaProvider or its LotaModule would change.
	// +optional
	Served bool `json:"served,omitempty"`
	// It would import a resource first.
	// +optional
	Imports bool `json:"imports,omitempty"`
	// The object whose record it would take first, as namespace/name.
	// +optional
	MovedFrom string `json:"movedFrom,omitempty"`
	// +optional
	Plan *Plan `json:"plan,omitempty"`
}

// PreviewUnplanned is the reason of a result that may have a change which a preview cannot show.
const PreviewUnplanned = "NotPreviewed"

// The actions of a PreviewResult that no Plan has.
const (
	PreviewNone   = "None"
	PreviewRetain = "Retain"
	PreviewOrphan = "Orphan"
	// PreviewMove is a deleted object whose resource another one takes.
	PreviewMove = "Move"
	// PreviewFail is an object that could not be planned, or that a rule denies.
	PreviewFail = "Fail"
)
