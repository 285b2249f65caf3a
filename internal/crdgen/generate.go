// Package crdgen turns the schema of a provider or a module into CRDs, merges two CRDs, and picks
// the types that a LotaProvider selects. It is pure: it calls no API.
package crdgen

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/tfschema"
)

// generator must be raised whenever this package would give another CRD for the
// same schema. Installed CRDs are otherwise left as they are.
const generator = 1

//go:embed template/template.lota-operator.io_objects.yaml
var templateYAML []byte

// template is what every kind shares. Copy it before changing it.
var template = sync.OnceValue(func() *apiextensionsv1.CustomResourceDefinition {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.UnmarshalStrict(templateYAML, &crd); err != nil {
		panic(fmt.Sprintf("the embedded CRD template is malformed: %v", err))
	}
	return &crd
})

// revision stands for all that a CRD depends on besides the provider's schema.
var revision = sync.OnceValue(func() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d\n%s", generator, templateYAML))
	return fmt.Sprintf("%x", sum[:hashBytes])
})

// Provider is the provider that a CRD is generated from.
type Provider struct {
	// Name is the LotaProvider's spec.name, which picks the API group.
	Name string
	// Source is the same for every address of one provider.
	Source  string
	Version string
}

// tag is p's entry in the schemas annotation.
func (p Provider) tag() string { return p.Version + "@" + revision() }

func tagsOf(crd metav1.Object) []string {
	return strings.Split(crd.GetAnnotations()[v1alpha1.AnnotationSchemas], ",")
}

// Generate returns the CRD of one type, of at most MaxBytes.
func Generate(p Provider, names Names, r *tfschema.Resource) *apiextensionsv1.CustomResourceDefinition {
	crd := template().DeepCopy()
	fitTemplate(crd, r.Mode)
	crd.Spec.Group = v1alpha1.GroupOf(p.Name)
	crd.ObjectMeta = metav1.ObjectMeta{
		Name:   names.Plural + "." + crd.Spec.Group,
		Labels: map[string]string{v1alpha1.LabelProviderName: p.Name},
		Annotations: map[string]string{
			v1alpha1.AnnotationTerraformType: r.Name,
			v1alpha1.AnnotationTerraformMode: string(r.Mode),
			v1alpha1.AnnotationSource:        p.Source,
			v1alpha1.AnnotationSchemas:       p.tag(),
		},
	}
	crd.Spec.Names.Kind, crd.Spec.Names.ListKind = names.Kind, names.Kind+"List"
	crd.Spec.Names.Singular, crd.Spec.Names.Plural = names.Singular, names.Plural

	root := rootOf(crd)
	spec, status := root.Properties["spec"], root.Properties["status"]
	attributes := status.Properties["attributes"]
	root.Description, spec.Description = describeKind(p, r), describeSpec(r)
	status.Description = "What the operator last saw and did."
	attributes.Description = describeAttributes(attributes.Description, r)
	root.Properties["spec"], root.Properties["status"], status.Properties["attributes"] = spec, status, attributes

	setArguments(crd, withoutSharedFields(blockShape(r.Block)))
	return crd
}

// Holds reports whether an installed CRD has p's fields as this build of LOTA
// generates them, so that there is no need to generate it again.
func Holds(installed metav1.Object, p Provider) bool {
	return installed.GetAnnotations()[v1alpha1.AnnotationSource] == p.Source && slices.Contains(tagsOf(installed), p.tag())
}

// TypeOf returns the type that a CRD was generated for. It is zero for any other CRD.
func TypeOf(installed metav1.Object) tfschema.TypeName {
	annotations := installed.GetAnnotations()
	return tfschema.TypeName{
		Mode: tfschema.Mode(annotations[v1alpha1.AnnotationTerraformMode]),
		Name: annotations[v1alpha1.AnnotationTerraformType],
	}
}

// rootOf returns the schema of the version that LOTA serves, or nil.
func rootOf(crd *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.JSONSchemaProps {
	for _, version := range crd.Spec.Versions {
		if version.Name == v1alpha1.Version && version.Schema != nil {
			return version.Schema.OpenAPIV3Schema
		}
	}
	return nil
}

func sharedFields() map[string]apiextensionsv1.JSONSchemaProps {
	return rootOf(template()).Properties["spec"].Properties
}

func withoutSharedFields(spec *shape) *shape {
	for name := range sharedFields() {
		if name != object.ShareField {
			delete(spec.fields, name)
		}
	}
	spec.description = ""
	return spec
}

// argumentsOf returns what a CRD's spec takes besides the shared fields. Without
// a schema to go by, stored objects may hold anything.
func argumentsOf(crd *apiextensionsv1.CustomResourceDefinition) *shape {
	root := rootOf(crd)
	if root == nil {
		return &shape{}
	}
	spec := root.Properties["spec"]
	arguments := withoutSharedFields(shapeOf(&spec, isOpen(crd)))
	if items := spec.Properties[object.ShareField].Items; items != nil && items.Schema != nil && items.Schema.Properties["namespaceSelector"].XMapType != nil {
		delete(arguments.fields, object.ShareField) // it is LOTA's, since no argument is marked as a selector is
	}
	return arguments
}

// CanShare reports whether a kind's field share is LOTA's. It needs no schema, which the operator's cache does not hold.
func CanShare(installed metav1.Object) bool {
	return installed.GetAnnotations()[v1alpha1.AnnotationOwnShare] == ""
}

// setArguments replaces a CRD's arguments by as much of these as the budget allows.
func setArguments(crd *apiextensionsv1.CustomResourceDefinition, arguments *shape) {
	root := rootOf(crd)
	spec := root.Properties["spec"]
	maps.DeleteFunc(spec.Properties, func(name string, _ apiextensionsv1.JSONSchemaProps) bool {
		_, shared := sharedFields()[name]
		return !shared
	})
	if _, has := arguments.fields[object.ShareField]; has {
		metav1.SetMetaDataAnnotation(&crd.ObjectMeta, v1alpha1.AnnotationOwnShare, "true")
	}
	if isOpen(crd) {
		arguments = arguments.opened()
	}
	fitted := arguments.within(roomIn(crd)).openAPI()
	maps.Copy(spec.Properties, fitted.Properties)
	spec.XPreserveUnknownFields = fitted.XPreserveUnknownFields
	root.Properties["spec"] = spec
}
