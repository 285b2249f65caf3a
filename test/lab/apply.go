package lab

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/test/harness"
)

// Put applies an object whose spec is the YAML that format gives, without its braces.
func (s *Scenario) Put(kind, name, format string, args ...any) Handle {
	s.T.Helper()
	return s.Handle(kind, name).Put(format, args...)
}

// Put applies the object with this spec.
func (h Handle) Put(format string, args ...any) Handle {
	h.s.T.Helper()
	u := h.blank()
	var spec document.Object
	h.s.Must(yaml.Unmarshal([]byte("{"+h.s.Expand(fmt.Sprintf(format, args...))+"}"), &spec))
	u.Object["spec"] = spec
	h.s.apply(u)
	return h
}

// Apply applies YAML documents server-side, waiting for each one's kind to exist.
func (s *Scenario) Apply(manifests string) {
	s.T.Helper()
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(s.Expand(manifests)))
	for {
		u := &unstructured.Unstructured{}
		err := decoder.Decode(u)
		if errors.Is(err, io.EOF) {
			return
		}
		if s.Must(err); u.GetNamespace() == "" {
			u.SetNamespace(s.Namespace)
		}
		s.apply(u)
	}
}

func (s *Scenario) apply(u *unstructured.Unstructured) {
	s.T.Helper()
	if strings.HasPrefix(u.GetAPIVersion(), v1alpha1.GroupVersion.Group) && len(u.GetLabels()) == 0 && s.Shard != "" {
		u.SetLabels(map[string]string{v1alpha1.LabelShard: s.Shard})
	}
	if u.GetKind() == "LotaProvider" {
		s.prepareProvider(u)
	}
	s.Eventually(func() error {
		err := s.Client.Apply(s.Context(), client.ApplyConfigurationFromUnstructured(u.DeepCopy()), client.ForceOwnership)
		if !meta.IsNoMatchError(err) {
			s.Must(client.IgnoreNotFound(err))
		}
		return err
	})
	s.watchStatuses(u)
}

// prepareProvider installs a LotaProvider in the common cache, so that operators do not each install it.
func (s *Scenario) prepareProvider(u *unstructured.Unstructured) {
	if _, named, _ := unstructured.NestedBool(u.Object, "spec", "process", "shared"); *unshared && !named {
		s.Must(unstructured.SetNestedField(u.Object, false, "spec", "process", "shared"))
	}
	field := func(name string) string {
		text, _, _ := unstructured.NestedString(u.Object, "spec", name)
		return text
	}
	if source, version, err := install.Requested(field("name"), field("source"), field("version")); err == nil && s.shared && source.Type != harness.TestProvider {
		_, _ = s.installer.Provider(s.Context(), source, version) // a test may mean it to fail
	}
}

// Provider applies a LotaProvider of the newest pinned version, named like its
// provider and with more of its spec as YAML, and waits until it is Ready.
func (s *Scenario) Provider(name string, more ...string) Handle {
	s.T.Helper()
	h := s.Put("LotaProvider", name, "name: %q, version: %s, %s", name, harness.ProviderVersions[name], strings.Join(more, ", "))
	h.AwaitReady()
	return h
}

// PostgresSettings returns the schema field for a server, whose password setting is given as YAML.
func PostgresSettings(server *harness.Postgres, password string) string {
	return fmt.Sprintf(`schema: [{name: host, value: 127.0.0.1}, {name: port, value: %d}, {name: sslmode, value: disable}, {name: password, %s}]`,
		server.Port, password)
}

// PlainPassword is the password setting for PostgresSettings, in place.
const PlainPassword = "value: " + harness.PostgresPassword

// PostgresProvider is Provider for the lab's PostgreSQL.
func (s *Scenario) PostgresProvider(more ...string) Handle {
	s.T.Helper()
	return s.Provider("postgresql", append(more, PostgresSettings(s.Postgres, PlainPassword))...)
}

// KubernetesProvider is Provider for the lab's own API server, with a few types and these.
func (s *Scenario) KubernetesProvider(moreTypes ...string) Handle {
	s.T.Helper()
	c := s.Cluster.Config
	return s.Provider("kubernetes", fmt.Sprintf(`schema: [{name: host, value: %q}, {name: cluster_ca_certificate, value: %q},
		{name: client_certificate, value: %q}, {name: client_key, value: %q}]`, c.Host, c.CAData, c.CertData, c.KeyData),
		// Every operator in a shared lab watches every kind, so each one that is not needed slows all tests.
		"resources: {include: [kubernetes_manifest, kubernetes_config_map_v1, kubernetes_deployment_v1, kubernetes_persistent_volume_claim_v1, "+
			strings.Join(moreTypes, ", ")+"]}")
}

// AWSProvider is Provider for an emulator of AWS, which it starts. include is the YAML list of its types.
func (s *Scenario) AWSProvider(include string, more ...string) (Handle, *harness.Moto) {
	s.T.Helper()
	moto, err := harness.StartMoto()
	s.Must(err)
	s.T.Cleanup(moto.Stop)
	s.Plant(harness.MotoSecretKey)
	s.Secret("aws", "secret_key", harness.MotoSecretKey)
	list := func(values map[string]string) (items []document.Object) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if items = append(items, document.Object{"name": name, "value": values[name]}); name == "secret_key" {
				items[len(items)-1] = document.Object{"name": name, "valueFrom": v1alpha1.ValueSource{SecretKeyRef: &v1alpha1.KeyRef{Name: "aws", Key: name}}}
			}
		}
		return items
	}
	settings := fmt.Sprintf("schema: %s, env: %s, resources: {include: %s}", document.Marshal(list(moto.Settings())), document.Marshal(list(moto.Env())), include)
	return s.Provider("aws", append(more, settings)...), moto
}

// Secret applies a Secret with one key.
func (s *Scenario) Secret(name, key, value string) Handle {
	s.T.Helper()
	h := s.Handle("Secret", name)
	u := h.blank()
	u.Object["data"] = document.Object{key: base64.StdEncoding.EncodeToString([]byte(value))}
	s.apply(u)
	return h
}
