package inputs

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/tfschema"
)

// output is a checked writeSecret: a template for each key.
type output map[string]*template

func checkOutput(spec *v1alpha1.WriteSecret) (output, error) {
	if spec == nil {
		return nil, nil
	}
	if errs := validation.IsDNS1123Subdomain(spec.Name); errs != nil {
		return nil, problem.Invalid("spec.writeSecret.name: %s", strings.Join(errs, "; "))
	}
	// Kubernetes would fill such a Secret with the token of any ServiceAccount that it names.
	if corev1.SecretType(spec.Type) == corev1.SecretTypeServiceAccountToken {
		return nil, problem.Invalid("spec.writeSecret.type: %s is not allowed", spec.Type)
	}
	templates := output{}
	for _, key := range slices.Sorted(maps.Keys(spec.Data)) {
		field := fmt.Sprintf("spec.writeSecret.data[%q]", key)
		if errs := validation.IsConfigMapKey(key); errs != nil {
			return nil, problem.Invalid("%s: %s", field, strings.Join(errs, "; "))
		}
		var err error
		if templates[key], err = parseTemplate(field, spec.Data[key]); err != nil {
			return nil, err
		}
	}
	return templates, nil
}

// checkNames finds what would fail only once the resource has been made. A module's block has its outputs by their names alone.
func (o output) checkNames(block *tfschema.Block) error {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		t := o[key]
		if err := t.checkNames(".attributes", ".inputs"); err != nil {
			return err
		}
		for _, path := range t.attributes {
			if _, err := block.Locate(path[:min(len(path), 1)]); err != nil && !t.movesDot {
				return problem.Invalid("%s: .attributes.%v", t.field, err)
			}
		}
	}
	return nil
}

// OutputOnly returns inputs that serve for SecretData alone, or an error if a template may read a source.
func OutputOnly(spec *v1alpha1.WriteSecret) (*Inputs, error) {
	if err := new(budget).spendOnTemplates(nil, spec); err != nil {
		return nil, err
	}
	templates, err := checkOutput(spec)
	for _, t := range templates {
		if t.readsAll || len(t.reads) > 0 {
			return nil, errors.New("the Secret cannot be written without its inputs")
		}
	}
	return &Inputs{output: templates}, err
}

// PublishesUnapplied reports whether writeSecret reads an input that goes into an argument
// which the resource does not have yet, such as a new password that waits for approval.
func (in *Inputs) PublishesUnapplied(resource *tfschema.Resource, attributes document.Object) bool {
	read := map[string]bool{}
	for _, t := range in.output {
		for _, name := range in.readBy(t) {
			read[name] = true
		}
	}
	origins, _ := in.origins(slices.Collect(maps.Keys(read)))
	if len(origins) == 0 {
		return false
	}
	arguments := resource.Encode(in.Config)
	return slices.ContainsFunc(origins, func(name string) bool {
		return slices.ContainsFunc(in.fed[name], func(at document.Path) bool {
			return !document.Satisfies(document.Get(attributes, at), document.Get(arguments, at))
		})
	})
}

// SecretData returns the content of the object's writeSecret, which must be set.
func (in *Inputs) SecretData(attributes document.Object) (map[string][]byte, error) {
	data := map[string][]byte{}
	if len(in.output) == 0 {
		for name, attribute := range attributes {
			if text, ok := document.Text(attribute); ok {
				data[name] = []byte(text)
			}
		}
	}
	scope := document.Object{"attributes": attributes, "inputs": in.scope}
	size, b := 0, in.budget
	for _, key := range slices.Sorted(maps.Keys(in.output)) {
		text, err := in.output[key].render(scope, &b)
		if err != nil {
			return nil, err
		}
		if size += len(text); size > corev1.MaxSecretSize {
			return nil, problem.Invalid("spec.writeSecret.data: it would be larger than a Secret's 1 MiB")
		}
		data[key] = []byte(text)
	}
	return data, nil
}
