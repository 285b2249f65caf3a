package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/validator"
)

// definitions are the manifests that kinds are generated from, as files hold them.
type definitions struct {
	providers []*v1alpha1.LotaProviderSpec
	modules   []*v1alpha1.LotaModule
	// configMaps may hold a module's files.
	configMaps map[object.Key]*unstructured.Unstructured
	// namespace is that of the manifests that name none.
	namespace string
}

func definitionsIn(manifests []validator.Manifest, namespace string) (*definitions, error) {
	d := &definitions{namespace: namespace, configMaps: map[object.Key]*unstructured.Unstructured{}}
	var errs []error
	for _, manifest := range manifests {
		if err := d.add(manifest.Unstructured); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", manifest.File, err))
		}
	}
	return d, errors.Join(errs...)
}

func (d *definitions) add(u *unstructured.Unstructured) error {
	switch key := object.KeyOf(u); kindOf(key) {
	case providerKind:
		p, err := as[v1alpha1.LotaProvider](u)
		if err != nil {
			return err
		}
		d.providers = append(d.providers, &p.Spec)
	case moduleKind:
		m, err := as[v1alpha1.LotaModule](u)
		if err != nil {
			return err
		}
		d.modules = append(d.modules, m)
	case kindOf(object.ConfigMapKey("", "")):
		d.configMaps[object.ConfigMapKey(cmp.Or(key.Namespace, d.namespace), key.Name)] = u
	}
	return nil
}

// fetch returns a module's files. The Secret of its secretRef is not read.
func (d *definitions) fetch(ctx context.Context, p *providers, m *v1alpha1.LotaModule) (*install.Tree, error) {
	if m.Spec.Kind == "" {
		return nil, errors.New("spec.kind is missing")
	}
	source, err := inputs.SourceOfModule(m.Spec.Source, func(name string) (map[string][]byte, error) {
		u := d.configMaps[object.ConfigMapKey(cmp.Or(m.Namespace, d.namespace), name)]
		if u == nil {
			return nil, fmt.Errorf("its ConfigMap %s is in none of the files", name)
		}
		files, err := as[corev1.ConfigMap](u)
		if err != nil {
			return nil, err
		}
		return inputs.KeysOf(files), nil
	})
	if err != nil {
		return nil, err
	}
	installer, err := p.open()
	if err != nil {
		return nil, err
	}
	return installer.FetchModule(ctx, source)
}
