package inputs

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/tfschema"
)

// plainValue matches what can stand in a URL, in JSON, in a list of options or in a path, and be nothing but a value there.
var plainValue = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:@+-]{0,252}$`)

var namespaceNames = []string{".namespace.name", ".namespace.labels", ".namespace.annotations"}

// scopeOf returns a namespace as templates see it. They do not see a label or an annotation that is empty, or is no plain value.
func scopeOf(namespace object.Namespace) document.Object {
	plain := func(all map[string]string) document.Object {
		seen := document.Object{}
		for name, value := range all {
			if plainValue.MatchString(value) {
				seen[name] = value
			}
		}
		return seen
	}
	return document.Object{"name": namespace.Name, "labels": plain(namespace.Labels), "annotations": plain(namespace.Annotations)}
}

// renderFor runs a template that may read a namespace. More is the rest of its scope.
func (t *template) renderFor(namespace object.Namespace, more document.Object) (string, error) {
	more["namespace"] = scopeOf(namespace)
	rendered, err := t.render(more, new(budget))
	if p := problem.In(err); p != nil && t.readsNamespace {
		return "", problem.New(v1alpha1.ReasonProviderNotAllowed, "The namespace %s lacks what a template needs: %s", namespace.Name, p.Cause).
			Advise("Ask an administrator to give it that label or annotation. Its value may have only letters, digits and . _ : @ + -")
	}
	return rendered, err
}

// templatesIn calls visit with each text of a LotaProvider's settings that is a template. IsName says that it gives the name of a source.
func templatesIn(spec *v1alpha1.LotaProviderSpec, visit func(field string, text *string, isName bool)) {
	for list, settings := range [][]v1alpha1.Setting{spec.Schema, spec.Env} {
		for i, s := range settings {
			field := fmt.Sprintf("spec.%s[%d]", []string{"schema", "env"}[list], i)
			if s.Template != nil {
				visit(field+".template", s.Template, false)
			}
			for _, name := range namesIn(s.ValueFrom) {
				if strings.Contains(*name, "{{") {
					visit(field+".valueFrom", name, true)
				}
			}
		}
	}
}

func namesIn(source *v1alpha1.SettingSource) (names []*string) {
	if source == nil {
		return nil
	}
	for _, ref := range []*v1alpha1.KeyRef{source.SecretKeyRef, source.ConfigMapKeyRef} {
		if ref != nil {
			names = append(names, &ref.Name)
		}
	}
	if source.ResourceRef != nil {
		names = append(names, &source.ResourceRef.Name)
	}
	if source.ServiceAccountToken != nil {
		names = append(names, &source.ServiceAccountToken.Name)
	}
	return names
}

// IsTemplated reports whether a LotaProvider's settings depend on the namespace of each object.
func IsTemplated(spec *v1alpha1.LotaProviderSpec) (templated bool) {
	templatesIn(spec, func(string, *string, bool) { templated = true })
	return templated
}

// CheckTemplated finds the mistakes in such settings that are the same for every namespace.
func CheckTemplated(spec *v1alpha1.LotaProviderSpec, block *tfschema.Block) (err error) {
	templatesIn(spec, func(field string, text *string, _ bool) {
		t, unfit := parseTemplate(field, *text)
		if err = cmp.Or(err, unfit); err == nil {
			err = t.checkNames(namespaceNames...)
		}
	})
	for i, s := range spec.Schema {
		field := fmt.Sprintf("spec.schema[%d]", i)
		_, unknown := locateArgument(block, field+".name", s.Name)
		err = cmp.Or(err, unknown, checkOneOf(field, s))
	}
	for i, s := range spec.Env {
		field := fmt.Sprintf("spec.env[%d]", i)
		err = cmp.Or(err, checkVariableName(field, s.Name, spec.Env[:i]), checkOneOf(field, s))
	}
	return err
}

// ForNamespace returns a LotaProvider with what its templates give for a namespace in their place, and those texts.
func ForNamespace(p *v1alpha1.LotaProvider, namespace object.Namespace) (own *v1alpha1.LotaProvider, account []string, err error) {
	own = &v1alpha1.LotaProvider{ObjectMeta: p.ObjectMeta, Spec: *p.Spec.DeepCopy()}
	templatesIn(&own.Spec, func(field string, text *string, isName bool) {
		if err != nil {
			return
		}
		field = object.ProviderKey(p.Namespace, p.Name).String() + ", " + field
		var t *template
		if t, err = parseTemplate(field, *text); err != nil {
			return
		}
		if *text, err = t.renderFor(namespace, document.Object{}); err == nil && isName && validation.IsDNS1123Subdomain(*text) != nil {
			err = problem.New(v1alpha1.ReasonProviderNotAllowed, "For the namespace %s, %s gives %q, which no object can be called", namespace.Name, field, *text).
				Advise("Ask an administrator to correct the namespace's label or annotation.")
		}
		account = append(account, *text)
	})
	for _, settings := range [][]v1alpha1.Setting{own.Spec.Schema, own.Spec.Env} {
		for i, s := range settings {
			if s.Template != nil {
				settings[i].Template, settings[i].Value = nil, &apiextensionsv1.JSON{Raw: document.Marshal(*s.Template)}
			}
		}
	}
	return own, account, err
}
