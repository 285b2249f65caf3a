package preview

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
)

// sources are the Secrets and ConfigMaps that would be applied or written.
type sources struct {
	configMaps map[object.Key]map[string]string
	// changedKeys is nil for a Secret that is new, and so has only unknown values.
	changedKeys map[object.Key][]string
	// writers are the members that have a writeSecret, by that Secret.
	writers map[object.Key]*member
}

func (c *Controller) sourcesOf(ctx context.Context, p *v1alpha1.LotaPreview) sources {
	s := sources{configMaps: map[object.Key]map[string]string{}, changedKeys: map[object.Key][]string{}}
	for _, configMap := range p.Spec.ConfigMaps {
		var live corev1.ConfigMap
		if c.Cluster.Live.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: configMap.Name}, &live) != nil || !maps.Equal(live.Data, configMap.Data) {
			s.configMaps[object.ConfigMapKey(p.Namespace, configMap.Name)] = configMap.Data
		}
	}
	for _, secret := range p.Spec.Secrets {
		key := object.SecretKey(p.Namespace, secret.Name)
		if c.Cluster.Cached.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: key.Name}, cluster.MetadataOf("Secret")) != nil {
			s.changedKeys[key] = nil
		} else if len(secret.ChangedKeys) > 0 {
			s.changedKeys[key] = secret.ChangedKeys
		}
	}
	return s
}

func (s sources) changedSources() []object.Key {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(s.configMaps)), maps.Keys(s.changedKeys))
	return slices.SortedFunc(slices.Values(keys), object.CompareKeys)
}

func (s sources) isChanged(source object.Key) bool {
	_, isConfigMap := s.configMaps[source]
	_, isSecret := s.changedKeys[source]
	return isConfigMap || isSecret
}

func (s sources) keyOf(source object.Key, key string) (document.Value, bool) {
	if data, applied := s.configMaps[source]; applied {
		if text, has := data[key]; has {
			return text, true
		}
		return nil, true
	}
	changed, applied := s.changedKeys[source]
	return document.Unknown{}, applied && (changed == nil || slices.Contains(changed, key))
}
