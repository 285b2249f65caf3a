package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LotaProvider installs a Terraform provider and gives each of its resources a kind.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Source",type=string,JSONPath=`.status.source`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Kinds",type=integer,JSONPath=`.status.kinds`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type LotaProvider struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec LotaProviderSpec `json:"spec"`
	// +kubebuilder:default={}
	// +optional
	Status LotaProviderStatus `json:"status,omitzero"`
}

// LotaProviderList is a list of LotaProviders.
//
// +kubebuilder:object:root=true
type LotaProviderList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []LotaProvider `json:"items"`
}

// LotaProviderSpec says which provider to run, with what settings, and for whom.
//
// +kubebuilder:validation:XValidation:rule="(has(self.source) ? self.source : \"\") == (has(oldSelf.source) ? oldSelf.source : \"\")",message="source is immutable"
type LotaProviderSpec struct {
	// The Terraform provider, such as postgresql. Its kinds are in the API group <name>.lota-operator.io. It cannot be changed.
	// +kubebuilder:validation:Pattern=`^[a-z]([a-z0-9-]*[a-z0-9])?$`
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="name is immutable"
	// +kubebuilder:validation:XValidation:rule="self != 'lotaprovider'",message="lotaprovider is the API group of LotaProvider itself"
	Name string `json:"name"`
	// The registry address, such as cyrilgdn/postgresql; with no host, in the CLI's own registry. It cannot be changed. Default: hashicorp/<name>,
	// or the home of a well-known provider (for postgresql before 1.7.2, terraform-providers/postgresql).
	// +kubebuilder:validation:MaxLength=255
	// +optional
	Source string `json:"source,omitempty"`
	// The exact version, such as 1.26.0 or v1.26.0. A range is refused, because a restore would then upgrade state silently.
	Version string `json:"version"`
	// The provider's own settings.
	// +optional
	Schema []Setting `json:"schema,omitempty"`
	// The environment of the provider's process. Variables that steer Terraform itself, such as TF_LOG, are refused.
	// +optional
	Env []Setting `json:"env,omitempty"`
	// Values that identify the server or the account. Default: the account's id for hashicorp/aws, and none for others.
	// +optional
	Fingerprint *Fingerprint `json:"fingerprint,omitempty"`
	// The resources that get a kind. Default: all.
	// +optional
	Resources *Selection `json:"resources,omitempty"`
	// The data sources that get a kind. Default: none.
	// +optional
	DataSources *Selection `json:"dataSources,omitempty"`
	// Other namespaces whose objects may use this provider; * for all.
	// +optional
	AllowedNamespaces []string `json:"allowedNamespaces,omitempty"`
	// More such namespaces, by their labels.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// Files and folders that the provider may read and write inside the sandbox.
	// +kubebuilder:validation:items:Pattern=`^/`
	// +optional
	AllowedPaths []string `json:"allowedPaths,omitempty"`
	// Whether the provider gets the cloud identity of the operator's pod. Whoever can use the provider may be able to read
	// its token. Default: only a cloud's own providers, such as hashicorp/aws, get it, and only for that cloud.
	// +optional
	PodIdentity *bool `json:"podIdentity,omitempty"`
	// How the provider is driven. It can be switched at any time. Default: the operator's --default-engine.
	// +optional
	Engine Engine `json:"engine,omitempty"`
	// How the provider's process is run.
	// +optional
	Process Process `json:"process,omitzero"`
	// The most operations at once, across all its kinds and accounts, up to 128. Default: 8 on Workspace, 16 on Direct.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=128
	// +optional
	Concurrency int32 `json:"concurrency,omitempty"`
	// What must be true of an object's resolved arguments, or of its plan.
	// +kubebuilder:validation:MaxItems=200
	// +optional
	Rules []Rule `json:"rules,omitempty"`

	// Pause all work on its objects, deletion included, and on those of the modules that use it. An operation that has begun runs to its end.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// The lifecycle of objects that set none.
	// +optional
	Defaults Policy `json:"defaults,omitzero"`
	// The least that its objects must ask for, and who approves their plans.
	// +optional
	Enforce Enforce `json:"enforce,omitzero"`
	// For each Terraform type, the lifecycle.expectID of objects that set none.
	// +optional
	ExpectIDs map[string]string `json:"expectIDs,omitempty"`
}

// Fingerprint names attributes of a data source. If they change, so has the server.
type Fingerprint struct {
	// The data source's Terraform type, such as aws_caller_identity.
	// +kubebuilder:validation:MinLength=1
	DataSource string `json:"dataSource"`
	// Its arguments, if it needs any.
	// +kubebuilder:validation:Type=object
	// +optional
	Arguments *apiextensionsv1.JSON `json:"arguments,omitempty"`
	// The paths of the attributes, such as account_id.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=20
	Paths []string `json:"paths"`
}

// Engine is a way to drive a provider.
// +kubebuilder:validation:Enum=Workspace;Direct
type Engine string

// The engines.
const (
	EngineWorkspace Engine = "Workspace"
	EngineDirect    Engine = "Direct"
)

// Setting is a named value: given in place, taken from a source, or made by a template.
type Setting struct {
	// The path of a setting or of a variable, or the name of an environment variable.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// The value: any YAML. It is converted to the type that is wanted.
	// +optional
	Value *apiextensionsv1.JSON `json:"value,omitempty"`
	// A source in the namespace of the LotaProvider or LotaModule. On a LotaProvider, its name may be a template.
	// +optional
	ValueFrom *SettingSource `json:"valueFrom,omitempty"`
	// A Go template over .namespace.name, .namespace.labels and .namespace.annotations, which are those of the object's namespace.
	// In a LotaModule it also sees .object.name and .object.namespace.
	// +optional
	Template *string `json:"template,omitempty"`
}

// SettingSource names one value. Set exactly one field.
type SettingSource struct {
	ValueSource `json:",inline"`
	// The path of a file that always has a fresh token. It is only for a LotaProvider.
	// +optional
	ServiceAccountToken *ServiceAccountToken `json:"serviceAccountToken,omitempty"`
}

// ServiceAccountToken names a ServiceAccount in the LotaProvider's namespace.
type ServiceAccountToken struct {
	// The ServiceAccount, which is in the LotaProvider's namespace and never in the object's.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Whom the token is for, such as sts.amazonaws.com.
	// +kubebuilder:validation:MinLength=1
	Audience string `json:"audience"`
}

// Selection picks Terraform types, or variables, by globs over their names, such as aws_s3_*.
type Selection struct {
	// Globs, such as aws_s3_*.
	// +optional
	Include []string `json:"include,omitempty"`
	// Globs to leave out of those.
	// +optional
	Exclude []string `json:"exclude,omitempty"`
}

// LotaProviderStatus says how far the installation has come.
type LotaProviderStatus struct {
	// The generation that this status is about; -1 until the operator has seen the object.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// The full registry address.
	// +optional
	Source string `json:"source,omitempty"`
	// The last version that was installed, and took the settings.
	// +optional
	Version string `json:"version,omitempty"`

	// How many kinds are installed and watched.
	// +optional
	Kinds int32 `json:"kinds,omitempty"`
	// How many kinds are selected.
	// +optional
	SelectedKinds int32 `json:"selectedKinds,omitempty"`
	// The first kinds that could not be installed.
	// +optional
	FailedKinds []FailedKind `json:"failedKinds,omitempty"`
	// What the provider warns of in its settings, less everything secret.
	// +optional
	Warnings []string `json:"warnings,omitempty"`
	// The Lease of the shard that serves this provider.
	// +optional
	ServedBy string `json:"servedBy,omitempty"`
	// The last value of the reconcile annotation that was acted on.
	// +optional
	LastHandledReconcile string `json:"lastHandledReconcile,omitempty"`
}

// FailedKind is a kind that could not be installed, and why.
type FailedKind struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
}
