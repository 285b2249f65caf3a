package plugin

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/render"
	"github.com/lota-operator/lota/internal/plugin/validator"
)

// previewSpecs sorts the manifests by namespace. It passes over the kinds that no object can take a value from.
func (o *planning) previewSpecs(ctx context.Context, c *cluster, manifests []validator.Manifest) (map[string]*v1alpha1.LotaPreviewSpec, error) {
	selector, err := labels.Parse(o.selector)
	if err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	specs := map[string]*v1alpha1.LotaPreviewSpec{}
	specOf := func(namespace string) *v1alpha1.LotaPreviewSpec {
		if specs[namespace] == nil {
			if specs[namespace] = (&v1alpha1.LotaPreviewSpec{}); o.prune {
				specs[namespace].Prune = o.selector
			}
		}
		return specs[namespace]
	}
	for _, m := range manifests {
		m.SetNamespace(cmp.Or(m.GetNamespace(), c.namespace))
		key := object.KeyOf(m.Unstructured)
		ours := strings.HasSuffix(key.Group, "."+v1alpha1.Domain)
		matches := selector.Matches(labels.Set(m.GetLabels()))
		if matches && o.prune && !slices.Contains(c.clusterWide, kindOf(key)) { // kubectl prunes wherever it applies anything
			specOf(key.Namespace)
		}
		switch {
		case !matches:
			if ours && isGenerated(kindOf(key)) {
				o.tell("warning: %s does not match --selector, so it is left out", render.Line(key.String()))
			}
		case ours && !isGenerated(kindOf(key)): // see addServers
		case ours && o.hasProvider(object.ProviderOf(m.Unstructured)):
			spec := specOf(key.Namespace)
			spec.Objects = append(spec.Objects, runtime.RawExtension{Raw: document.Marshal(m.Object)})
		case key == object.ConfigMapKey(key.Namespace, key.Name):
			spec := specOf(key.Namespace)
			spec.ConfigMaps, err = withConfigMap(spec.ConfigMaps, m.Unstructured)
		case key == object.SecretKey(key.Namespace, key.Name):
			err = c.addSecret(ctx, specOf(key.Namespace), m.Unstructured)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.File, err)
		}
	}
	// A namespace whose last manifest is gone must still be pruned.
	if o.prune && (len(specs) == 0 || *o.kube.Namespace != "") {
		specOf(c.namespace)
	}
	return specs, nil
}

func withConfigMap(others []v1alpha1.PreviewConfigMap, u *unstructured.Unstructured) ([]v1alpha1.PreviewConfigMap, error) {
	configMap, err := as[corev1.ConfigMap](u)
	if err != nil {
		return nil, err
	}
	data := map[string]string{}
	for key, value := range inputs.KeysOf(configMap) {
		data[key] = string(value)
	}
	return append(others, v1alpha1.PreviewConfigMap{Name: configMap.Name, Data: data}), nil
}

// addSecret tells the operator only which keys would change, so that no secret is in a preview.
func (c *cluster) addSecret(ctx context.Context, spec *v1alpha1.LotaPreviewSpec, u *unstructured.Unstructured) error {
	wanted, err := as[corev1.Secret](u)
	if err != nil {
		return fmt.Errorf("the Secret %s is malformed: its data must be in base64, and its stringData text", render.Line(u.GetName())) // the error may quote it
	}
	secret := v1alpha1.PreviewSecret{Name: wanted.Name}
	switch present, err := c.core.Secrets(wanted.Namespace).Get(ctx, wanted.Name, metav1.GetOptions{}); {
	case apierrors.IsForbidden(err):
		c.tell("warning: you may not read the Secret %s, so if it exists, it is taken not to change", render.Line(wanted.Name))
	case err != nil && !apierrors.IsNotFound(err):
		return err
	case err == nil:
		values := map[string][]byte{}
		maps.Copy(values, wanted.Data)
		for key, text := range wanted.StringData {
			values[key] = []byte(text)
		}
		secret.ChangedKeys = slices.DeleteFunc(slices.Sorted(maps.Keys(values)), func(key string) bool {
			have, has := present.Data[key]
			return has && bytes.Equal(have, values[key])
		})
	}
	spec.Secrets = append(spec.Secrets, secret)
	return nil
}
