package v1alpha1

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LotaModule makes a Terraform module a kind, whose spec is the module's variables.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.spec.kind`
// +kubebuilder:printcolumn:name="Objects",type=integer,JSONPath=`.status.objects.total`
// +kubebuilder:printcolumn:name="Current",type=integer,JSONPath=`.status.objects.current`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.status.revision`
// +kubebuilder:printcolumn:name="Rollout",type=string,JSONPath=`.status.rollout.phase`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type LotaModule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec LotaModuleSpec `json:"spec"`
	// +kubebuilder:default={}
	// +optional
	Status LotaModuleStatus `json:"status,omitzero"`
}

// LotaModuleList is a list of LotaModules.
//
// +kubebuilder:object:root=true
type LotaModuleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []LotaModule `json:"items"`
}

// DefaultModuleGroup starts the API group of a LotaModule that names none.
const DefaultModuleGroup = "modules"

// LotaModuleSpec says which module to run, with what providers, and for whom.
//
// +kubebuilder:validation:XValidation:rule="(has(self.group) ? self.group : \"modules\") == (has(oldSelf.group) ? oldSelf.group : \"modules\")",message="group is immutable"
type LotaModuleSpec struct {
	// The kind of its objects, such as AppDatabase. It cannot be changed.
	// +kubebuilder:validation:Pattern=`^[A-Z][A-Za-z0-9]*$`
	// +kubebuilder:validation:MaxLength=59
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="kind is immutable"
	Kind string `json:"kind"`
	// The kind is in the API group <group>.lota-operator.io. It cannot be changed. Default: modules.
	// +kubebuilder:validation:Pattern=`^[a-z]([a-z0-9-]*[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self != 'lotaprovider'",message="lotaprovider is the API group of LotaModule itself"
	// +optional
	Group string `json:"group,omitempty"`
	// Where the module's files come from: one of files, configMapRef and address.
	Source ModuleSource `json:"source"`
	// The LotaProvider for each provider that the module uses.
	// +optional
	Providers []ModuleProvider `json:"providers,omitempty"`
	// Variables that are set here, and that objects cannot set. A path such as tags.team sets only that part, over what the object gives.
	// +optional
	Fixed []Setting `json:"fixed,omitempty"`
	// Which of the other variables objects may set, and under what names. Default: all, under their own.
	// +optional
	Variables *Variables `json:"variables,omitempty"`
	// Run the module's provisioners, whose commands run in the operator's pod. Default: a module that has one is refused.
	// +optional
	AllowProvisioners bool `json:"allowProvisioners,omitempty"`
	// Other namespaces whose objects may use this module; * for all.
	// +optional
	AllowedNamespaces []string `json:"allowedNamespaces,omitempty"`
	// More such namespaces, by their labels.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// The most objects that are planned or applied at once. Default: 8.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=128
	// +optional
	Concurrency int32 `json:"concurrency,omitempty"`
	// What must be true of an object's resolved arguments, or of its plan.
	// +kubebuilder:validation:MaxItems=200
	// +optional
	Rules []Rule `json:"rules,omitempty"`

	// Pause all work on its objects, deletion included.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// The lifecycle of objects that set none.
	// +optional
	Defaults Policy `json:"defaults,omitzero"`
	// The least that its objects must ask for, and who approves their plans.
	// +optional
	Enforce Enforce `json:"enforce,omitzero"`
	// The order in which objects get a new revision. Default: all are planned, one changes, then the rest, and the first failure stops it.
	// +optional
	Rollout Rollout `json:"rollout,omitzero"`
	// Serve the objects that name no LotaModule, where several of this kind allow their namespace.
	// +optional
	Default bool `json:"default,omitempty"`
}

// GroupName returns the start of the kind's API group.
func (s *LotaModuleSpec) GroupName() string { return cmp.Or(s.Group, DefaultModuleGroup) }

// Variables says which of a module's variables are fields of its kind.
type Variables struct {
	Selection `json:",inline"`
	// The name of the field, for each variable that cannot have its own, such as dependsOn.
	// +optional
	Rename map[string]string `json:"rename,omitempty"`
}

// ModuleSource is one of files, configMapRef and address.
type ModuleSource struct {
	// The module's files: the text of each, by its path.
	// +optional
	Files map[string]string `json:"files,omitempty"`
	// A ConfigMap with one key for each file.
	// +optional
	ConfigMapRef *NameRef `json:"configMapRef,omitempty"`
	// What a module block's source would be: git, a registry, an archive, or a folder under the operator's --module-dir.
	// +optional
	Address string `json:"address,omitempty"`
	// The exact version, for a registry's address.
	// +optional
	Version string `json:"version,omitempty"`
	// A Secret that only the fetch sees, with the keys username and password, token, or identity and known_hosts.
	// +optional
	SecretRef *NameRef `json:"secretRef,omitempty"`
}

// NameRef names an object in the same namespace.
type NameRef struct {
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// ModuleProvider gives a module one of its providers.
type ModuleProvider struct {
	// The provider as the module calls it, such as aws or aws.replica.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// The LotaProvider: its name, or namespace/name. It must allow the LotaModule's namespace.
	// +kubebuilder:validation:MinLength=1
	Provider string `json:"provider"`
}

// LotaModuleStatus says which version is served, and how far its objects have followed.
type LotaModuleStatus struct {
	// The generation that this status is about; -1 until the operator has seen the object.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The digest of all the files that are served, nested modules included.
	// +optional
	Digest string `json:"digest,omitempty"`
	// The number of the revision that objects get. Each change to the files, or to the fields that objects are planned with, makes one.
	// +optional
	Revision string `json:"revision,omitempty"`
	// The last ten revisions, and any others that objects are on, the newest first.
	// +optional
	Revisions []Revision `json:"revisions,omitempty"`
	// The last rollout.
	// +optional
	Rollout *RolloutStatus `json:"rollout,omitempty"`
	// +optional
	Objects ObjectCounts `json:"objects"`
	// The Lease of the shard that serves this module.
	// +optional
	ServedBy string `json:"servedBy,omitempty"`
	// The last value of the reconcile annotation that was acted on.
	// +optional
	LastHandledReconcile string `json:"lastHandledReconcile,omitempty"`
}

// ObjectCounts counts a module's objects. Those that are in none of the three groups are on their way.
type ObjectCounts struct {
	// +optional
	Total int32 `json:"total"`
	// Ready, at the revision that is served.
	// +optional
	Current int32 `json:"current"`
	// Waiting for an approval or an input, or suspended.
	// +optional
	Waiting int32 `json:"waiting"`
	// +optional
	Failed int32 `json:"failed"`
}

// ModuleResource is one resource of a module's object.
type ModuleResource struct {
	// Its address inside the module.
	Address string `json:"address"`
	// +optional
	ID string `json:"id,omitempty"`
}

// ResourcePlan is what a plan does to one resource of a module's object.
type ResourcePlan struct {
	// Its address inside the module.
	Address string `json:"address"`
	// +kubebuilder:validation:Enum=Create;Update;Replace;Delete;Forget
	Action string `json:"action"`
	// +optional
	Changes []Change `json:"changes,omitempty"`
	// Why this resource waits, such as Replacement. CreateCutOff marks one that may exist already.
	// +optional
	Holds []string `json:"holds,omitempty"`
}
