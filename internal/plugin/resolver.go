package plugin

import (
	"context"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
)

// newResolver returns what reads sources as the operator does, with the user's own rights.
func (c *cluster) newResolver(installer *install.Installer, stateNamespace string, redactor *redact.Redactor) *inputs.Resolver {
	return &inputs.Resolver{Core: kinds.Core{Client: c.core}, Objects: asRecorded{c}, Records: c.records(stateNamespace), Installer: installer, Redactor: redactor}
}

// settingsOf returns those of a LotaProvider for the objects of some namespace, as this machine can use them.
func (c *cluster) settingsOf(ctx context.Context, resolver *inputs.Resolver, p *v1alpha1.LotaProvider, block *tfschema.Block, name string) (inputs.Settings, error) {
	namespace := object.Namespace{Name: name}
	if inputs.IsTemplated(&p.Spec) {
		found, err := c.core.Namespaces().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return inputs.Settings{}, err
		}
		namespace.Labels, namespace.Annotations = found.Labels, found.Annotations
	}
	settings, err := resolver.SettingsFor(ctx, p, namespace, block)
	return settings.WithPaths(func(token v1alpha1.ServiceAccountToken) string {
		file, _ := filepath.Abs(token.Name + ".token") // without a working folder, nothing else works either
		c.tell("The provider logs in with a token, and looks for that in %s. To make one: kubectl create token -n %s %s --audience %q > %[1]s", file, p.Namespace, token.Name, token.Audience)
		return file
	}), err
}

// asRecorded presents every object as Ready, so that references are read from
// its record. Objects are often suspended, and so not Ready, while they move.
type asRecorded struct{ cluster *cluster }

func (r asRecorded) Get(ctx context.Context, key object.Key) (*object.Object, error) {
	l, err := r.cluster.get(ctx, key)
	if l == nil || err != nil {
		return nil, err
	}
	l.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, ObservedGeneration: l.Generation}}
	return l.Object, nil
}

func (c *cluster) records(stateNamespace string) *state.Records {
	return state.NewRecords(c.core.Secrets(stateNamespace), stateNamespace)
}
