package crdgen

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/tfschema"
)

// ModuleSource is the source of every module's CRD, so that any LotaModules can share a group and a kind.
const ModuleSource = "LotaModule"

// ForModule returns what Generate needs for the kind of a LotaModule. Its version changes with the schema alone.
func ForModule(spec *v1alpha1.LotaModuleSpec, schema *tfschema.Resource) (Provider, Names) {
	arguments, _ := json.Marshal(blockShape(schema.Block).openAPI()) // none of its fields can fail
	sum := sha256.Sum256(append(arguments, describeAttributes("", schema)...))
	singular := strings.ToLower(spec.Kind)
	return Provider{Name: spec.GroupName(), Source: ModuleSource, Version: fmt.Sprintf("%x", sum[:2*hashBytes])},
		Names{Kind: spec.Kind, Singular: singular, Plural: pluralOf(singular)}
}

// The shared fields that only one of the two sorts of kind has.
var (
	ofModules = []string{
		"spec.moduleRef", "spec.lifecycle.imports", "status.module", "status.moduleRevision", "status.revision", "status.resources",
		"status.plan.resources", "status.plan.omittedResources", "status.plan.omittedActions",
	}
	ofResources = []string{
		"spec.provider", "spec.lifecycle.importID", "spec.lifecycle.importIDFrom", "spec.lifecycle.expectID", "spec.lifecycle.createBeforeDestroy", "status.id",
	}
)

// fitTemplate takes out of a copy of the template what is for the other sort of kind.
func fitTemplate(crd *apiextensionsv1.CustomResourceDefinition, mode tfschema.Mode) {
	root, unused := rootOf(crd), ofModules
	if mode == tfschema.Module {
		spec := root.Properties["spec"]
		// A module's object may need no field at all.
		spec.Required, spec.Default, root.Required, unused = nil, &apiextensionsv1.JSON{Raw: []byte("{}")}, nil, ofResources
		root.Properties["spec"] = spec
		columns := crd.Spec.Versions[0].AdditionalPrinterColumns
		id := &columns[slices.IndexFunc(columns, func(c apiextensionsv1.CustomResourceColumnDefinition) bool { return c.Name == "ID" })]
		id.Name, id.JSONPath = "Module", ".status.module"
	}
	for _, path := range unused {
		names, parent := strings.Split(path, "."), *root
		for _, name := range names[:len(names)-1] {
			parent = parent.Properties[name]
		}
		delete(parent.Properties, names[len(names)-1])
	}
}
