package plugin

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/tfschema"
)

// definitions are the manifests that kinds are generated from, as files hold them.
type definitions struct {
	providers []*v1alpha1.LotaProviderSpec
	modules   []*v1alpha1.LotaModule
	// configMaps may hold a module's files.
	configMaps map[object.Key]*unstructured.Unstructured
}

func definitionsIn(files []string) (*definitions, error) {
	infos, err := resource.NewLocalBuilder().Unstructured().FilenameParam(false, &resource.FilenameOptions{Filenames: files}).Flatten().Do().Infos()
	if err != nil {
		return nil, err
	}
	d := &definitions{configMaps: map[object.Key]*unstructured.Unstructured{}}
	for _, info := range infos {
		if err := d.add(info.Object.(*unstructured.Unstructured)); err != nil {
			return nil, fmt.Errorf("%s: %w", info.Source, err)
		}
	}
	if len(d.providers)+len(d.modules) == 0 {
		return nil, errors.New("the files hold no LotaProvider and no LotaModule")
	}
	return d, nil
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
		d.configMaps[key] = u
	}
	return nil
}

// schemaOf fetches a module, and returns the schema of its kind. The Secret of its secretRef is not read.
func (d *definitions) schemaOf(ctx context.Context, p *providers, m *v1alpha1.LotaModule) (*tfschema.Resource, error) {
	if m.Spec.Kind == "" {
		return nil, errors.New("spec.kind is missing")
	}
	source, err := inputs.SourceOfModule(m.Spec.Source, func(name string) (map[string][]byte, error) {
		u := d.configMaps[object.ConfigMapKey(m.Namespace, name)]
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
	tree, err := installer.FetchModule(ctx, source)
	if err != nil {
		return nil, err
	}
	return inputs.ModuleSchema(&m.Spec, tree.Module)
}
