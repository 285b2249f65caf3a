package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ObjectSpec is the part of spec that every generated kind shares. The
// resource's own arguments stand beside these fields.
type ObjectSpec struct {
	// The LotaProvider: its name, or namespace/name. It may be changed to another of the same source, which counts as a change of settings.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Provider string `json:"provider"`
	// The LotaModule: its name, or namespace/name. Default: the only one that allows this namespace, or the one with default: true.
	// +kubebuilder:validation:MaxLength=317
	// +optional
	ModuleRef string `json:"moduleRef,omitempty"`
	// Arguments and template inputs taken from Secrets, ConfigMaps, other objects and templates.
	// +optional
	ValuesFrom []ValueFrom `json:"valuesFrom,omitempty"`
	// Objects that must be Ready before this one is applied, and are deleted after it.
	// +optional
	DependsOn []ObjectRef `json:"dependsOn,omitempty"`
	// More attributes to treat as secret.
	// +optional
	SensitivePaths []string `json:"sensitivePaths,omitempty"`
	// A Secret to fill from the resource's attributes.
	// +optional
	WriteSecret *WriteSecret `json:"writeSecret,omitempty"`
	// Which attributes objects in other namespaces may refer to. Default: none.
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Share []Share `json:"share,omitempty"`
	// What LOTA may do to the resource, and when.
	// +optional
	Lifecycle Lifecycle `json:"lifecycle,omitzero"`
}

// ValueFrom is a source, a template or a null, with a targetPath, a name, or both.
type ValueFrom struct {
	ValueSource `json:",inline"`
	// A Go template over .inputs.
	// +optional
	Template *string `json:"template,omitempty"`
	// Pass null, where leaving the argument out would take a default.
	// +optional
	SetNull bool `json:"setNull,omitempty"`
	// The argument to set.
	// +optional
	TargetPath string `json:"targetPath,omitempty"`
	// Templates see the value as .inputs.<name>.
	// +optional
	Name string `json:"name,omitempty"`
}

// WriteSecret describes a Secret in the object's namespace.
type WriteSecret struct {
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Default: Opaque.
	// +optional
	Type string `json:"type,omitempty"`
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
	// Go templates over .attributes and .inputs. Default: a key for each top-level scalar attribute.
	// +optional
	Data map[string]string `json:"data,omitempty"`
}

// Policy is the part of a lifecycle for which a LotaProvider can set defaults.
type Policy struct {
	// Which plans wait for approval. Default: OnReplace.
	// +optional
	RequireApproval Approval `json:"requireApproval,omitempty"`
	// What deleting the object does to the resource. Retain keeps it and its record, and Orphan only the resource. Block refuses.
	// It can be changed while the object is being deleted. Default: Destroy.
	// +optional
	OnDelete OnDelete `json:"onDelete,omitempty"`
	// What is done about a resource that has vanished: Recreate it, with a Warning, or Hold that for approval. Default: Recreate.
	// +optional
	OnMissing OnMissing `json:"onMissing,omitempty"`

	// The time between drift checks, from 1s, such as 30s or 1h. A check can come a tenth of it late. Default: 10m.
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,4}$`
	// +optional
	Interval string `json:"interval,omitempty"`
}

// Lifecycle says what LOTA may do to a resource.
type Lifecycle struct {
	Policy `json:",inline"`
	// Paths that may force a replacement without approval, such as keepers. For a module, globs over the addresses that may be
	// replaced or destroyed, such as module.dns.*, in which only * is special.
	// +optional
	AutoApprove []string `json:"autoApprove,omitempty"`
	// Paths that are set at creation and then left alone. A set is ignored whole. For a module, variables that keep the value that was last applied.
	// +optional
	IgnoreChanges []string `json:"ignoreChanges,omitempty"`
	// Adopt this existing resource when the object has none, or its own is not found. While it is set, nothing is created in its place.
	// It can be corrected until the first change.
	// +optional
	ImportID string `json:"importID,omitempty"`
	// importID, from a source.
	// +optional
	ImportIDFrom *ValueSource `json:"importIDFrom,omitempty"`
	// Existing resources to adopt: the import id of each, by its address inside the module.
	// +optional
	Imports map[string]string `json:"imports,omitempty"`
	// The import id that a create will give the resource, as a Go template over .arguments. With it, a create that is cut off ends unaided.
	// +optional
	ExpectID string `json:"expectID,omitempty"`
	// Replace by making the new resource first, and destroying the old one once all that refer to it have moved over.
	// +optional
	CreateBeforeDestroy bool `json:"createBeforeDestroy,omitempty"`
	// Take over the resource of another object of this kind, or of its retained record: its name, or namespace/name.
	// +kubebuilder:validation:MaxLength=317
	// +optional
	MovedFrom string `json:"movedFrom,omitempty"`

	// The object that may take this one's resource, as namespace/name. While it is set, deleting this object retains the resource.
	// +kubebuilder:validation:MaxLength=317
	// +optional
	MovedTo string `json:"movedTo,omitempty"`

	// Observe reports drift in the arguments that are set, and never changes or destroys. It needs state or an import id, and no arguments.
	// Default: Manage.
	// +optional
	Mode Mode `json:"mode,omitempty"`
	// Pause all work, deletion included.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// Approval says which plans wait.
// +kubebuilder:validation:Enum=OnReplace;Always;Never
type Approval string

// The approval policies.
const (
	ApprovalOnReplace Approval = "OnReplace"
	ApprovalAlways    Approval = "Always"
	ApprovalNever     Approval = "Never"
)

// OnDelete says what deleting an object does to its resource.
// +kubebuilder:validation:Enum=Destroy;Orphan;Block;Retain
type OnDelete string

// The deletion policies.
const (
	OnDeleteDestroy OnDelete = "Destroy"
	OnDeleteOrphan  OnDelete = "Orphan"
	OnDeleteBlock   OnDelete = "Block"
	OnDeleteRetain  OnDelete = "Retain"
)

// OnMissing says what is done about a resource that has vanished.
// +kubebuilder:validation:Enum=Recreate;Hold
type OnMissing string

// The policies for a resource that has vanished.
const (
	OnMissingRecreate OnMissing = "Recreate"
	OnMissingHold     OnMissing = "Hold"
)

// Mode says whether LOTA changes a resource or only watches it.
// +kubebuilder:validation:Enum=Manage;Observe
type Mode string

// The modes.
const (
	ModeManage  Mode = "Manage"
	ModeObserve Mode = "Observe"
)

// ObjectStatus is the status of every generated kind.
type ObjectStatus struct {
	// The generation that this status is about; -1 until the operator has seen the object.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The resource's id, as the provider reports it.
	// +optional
	ID string `json:"id,omitempty"`
	// What the provider reports, or the outputs of a module, less everything secret. A number that Kubernetes would round is given as text.
	// +kubebuilder:validation:Type=object
	// +optional
	Attributes *apiextensionsv1.JSON `json:"attributes,omitempty"`
	// The largest attributes, left out to keep within 32 KiB. References and writeSecret still see them.
	// +optional
	OmittedAttributes []string `json:"omittedAttributes,omitempty"`
	// The LotaModule that serves this object, as namespace/name.
	// +optional
	Module string `json:"module,omitempty"`
	// The revision of that LotaModule that this status is about, as that one's status.revision has it.
	// +optional
	ModuleRevision string `json:"moduleRevision,omitempty"`
	// The number of the revision that the resources are on.
	// +optional
	Revision string `json:"revision,omitempty"`
	// The first hundred of the module's resources.
	// +optional
	Resources []ModuleResource `json:"resources,omitempty"`
	// The plan that waits, or the drift that was observed.
	// +optional
	Plan *Plan `json:"plan,omitempty"`
	// The last ten changes, newest first, also those of an apply that failed later.
	// +optional
	History []HistoryEntry `json:"history,omitempty"`

	// What the provider warns of, less everything secret.
	// +optional
	Warnings []string `json:"warnings,omitempty"`
	// The Secret, in the operator's namespace, that holds the state.
	// +optional
	StateSecret string `json:"stateSecret,omitempty"`
	// The last value of the reconcile annotation that was acted on.
	// +optional
	LastHandledReconcile string `json:"lastHandledReconcile,omitempty"`
}

// Plan is a change that has not been applied.
type Plan struct {
	// The value for the approve annotation.
	ID string `json:"id"`
	// If set, only a LotaApproval in this namespace approves it, and no annotation.
	// +optional
	ApproveIn string `json:"approveIn,omitempty"`
	// For a module it is Replace if any resource is destroyed while the object stays.
	// +kubebuilder:validation:Enum=Create;Update;Replace;Delete
	Action string `json:"action"`
	// The first hundred values that it changes.
	// +optional
	Changes []Change `json:"changes,omitempty"`
	// What it does to each resource of a module, the most drastic first.
	// +optional
	Resources []ResourcePlan `json:"resources,omitempty"`
	// How many more resources it changes than are listed.
	// +optional
	OmittedResources int32 `json:"omittedResources,omitempty"`
	// How many of those have each action.
	// +optional
	OmittedActions map[string]int32 `json:"omittedActions,omitempty"`
	// How many more changes there are than are listed.
	// +optional
	OmittedChanges int32 `json:"omittedChanges,omitempty"`
}

// Change is one attribute that a plan changes.
type Change struct {
	Path string `json:"path"`
	// +optional
	Before *apiextensionsv1.JSON `json:"before,omitempty"`
	// +optional
	After *apiextensionsv1.JSON `json:"after,omitempty"`
	// +optional
	ForcesReplacement bool `json:"forcesReplacement,omitempty"`
}

// What a Change shows in place of a value.
const (
	ValueSensitive = "(sensitive)"
	ValueUnknown   = "(known after apply)"
	// ValueDiffers is for one plan that stands for several.
	ValueDiffers = "(differs)"
)
