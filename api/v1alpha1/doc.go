// Package v1alpha1 holds LotaProvider and LotaModule, and the spec and status fields
// that every generated kind shares.
//
// +kubebuilder:object:generate=true
// +groupName=lotaprovider.lota-operator.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// Domain ends every API group, and starts every label and annotation, of LOTA.
	Domain = "lota-operator.io"
	// Version is the API version of LotaProvider and of every generated kind.
	Version = "v1alpha1"
)

// GroupVersion is the API group and version of LotaProvider.
var GroupVersion = schema.GroupVersion{Group: "lotaprovider." + Domain, Version: Version}

// GroupOf returns the API group of the kinds generated for a provider name.
func GroupOf(providerName string) string { return providerName + "." + Domain }

// AddToScheme registers LOTA's own kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &LotaProvider{}, &LotaProviderList{}, &LotaModule{}, &LotaModuleList{}, &LotaPreview{}, &LotaPreviewList{},
		&LotaApproval{}, &LotaApprovalList{}, &LotaRun{}, &LotaRunList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
