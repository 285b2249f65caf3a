// Package config embeds the manifests that install the operator.
package config

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

//go:embed permanent/namespace.yaml permanent/protection.yaml crd/lotaprovider.*.yaml rbac/rbac.yaml rbac/callers.yaml default/deployment.yaml
var files embed.FS

var applyOrder = []string{
	"permanent/namespace.yaml", "permanent/protection.yaml", "crd/lotaprovider.lota-operator.io_lotaproviders.yaml", "crd/lotaprovider.lota-operator.io_lotamodules.yaml",
	"crd/lotaprovider.lota-operator.io_lotapreviews.yaml", "crd/lotaprovider.lota-operator.io_lotaapprovals.yaml", "crd/lotaprovider.lota-operator.io_lotaruns.yaml",
	"rbac/rbac.yaml", "rbac/callers.yaml", "default/deployment.yaml",
}

// CallerPolicy returns the admission policy that approvals rest on, and its binding.
func CallerPolicy() ([]*unstructured.Unstructured, error) { return read("rbac/callers.yaml") }

// Manifests returns config/permanent and config/default in the order to apply
// them. An empty image keeps the default.
//
// They are for installing only: deleting the Namespace among them loses all state.
func Manifests(image string) ([]*unstructured.Unstructured, error) {
	var all []*unstructured.Unstructured
	for _, name := range applyOrder {
		objects, err := read(name)
		if err != nil {
			return nil, fmt.Errorf("reading config/%s: %w", name, err)
		}
		all = append(all, objects...)
	}
	if image == "" {
		return all, nil
	}
	return all, setImage(all[len(all)-1], image)
}

func read(name string) ([]*unstructured.Unstructured, error) {
	text, err := files.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text))
	for {
		var object *unstructured.Unstructured
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case object != nil: // a document may hold only comments
			objects = append(objects, object)
		}
	}
}

func setImage(deployment *unstructured.Unstructured, image string) error {
	path := []string{"spec", "template", "spec", "containers"}
	containers, _, err := unstructured.NestedSlice(deployment.Object, path...)
	if err != nil {
		return err
	}
	containers[0].(map[string]any)["image"] = image
	return unstructured.SetNestedSlice(deployment.Object, containers, path...)
}
