// Package inputs resolves what an object or a LotaProvider takes from Secrets,
// ConfigMaps, other objects and templates, and tracks which values are secret.
package inputs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/go-version"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/suggest"
)

// Core reads Secrets and ConfigMaps from the API server.
type Core interface {
	Secret(ctx context.Context, key object.Key) (*corev1.Secret, error)
	ConfigMap(ctx context.Context, key object.Key) (*corev1.ConfigMap, error)
}

// Installer finds the provider that a record was written with.
type Installer interface {
	Provider(ctx context.Context, source install.Source, v *version.Version) (*install.Package, error)
}

// Resolver reads sources for one piece of work. One that has not been used can be copied.
type Resolver struct {
	Core      Core
	Objects   Objects
	Records   state.Reader
	Installer Installer
	// Redactor is told of every secret as soon as it is read.
	Redactor *redact.Redactor
	// TakeUnready takes values from objects that are not Ready. It is for an object
	// that is being deleted, whose sources may be waiting for it to go.
	TakeUnready bool
	// HasState says that the dependent has a resource already. It is then served by a source that only waits, as for an approval.
	HasState bool
	// Kinds, if set, lists the kinds that there are, to tell a misspelt one from a missing object.
	Kinds func() []schema.GroupKind
	// Labels is asked where an object is shared by those.
	Labels object.Labels
	// Notes are remarks on what was read, for a status. They hold only names of Kubernetes objects and keys.
	Notes []string
	// Watch, if set, is called before each source is read, and its result with the version that was read.
	Watch func(source object.Key) (saw func(resourceVersion string))

	// Foresight is set for a preview. Values may then be document.Unknown.
	Foresight Foresight
	// FedFromSecrets are the paths that have ever been, as the dependent's record has them.
	FedFromSecrets []string
	// PlanReadsData says that the dependent is a module with a data source.
	PlanReadsData bool

	// reader, once it is set, is the namespace in which a problem is shown.
	reader        string
	budget        budget
	records       map[object.Key]*state.Record
	followsChange bool
}

// value is a resolved input.
type value struct {
	content document.Value
	secret  bool
	// isSecretItself tells an attribute that is secret from one that only has a secret inside it.
	isSecretItself bool
	// isNew says, in a preview, that the live object does not get it in this way.
	isNew bool
	// parts are its own secret texts, and reads the inputs that its template may have read.
	parts, reads []string
}

func (r *Resolver) watch(source object.Key) func(string) {
	if r.Watch == nil {
		return func(string) {}
	}
	return r.Watch(source)
}

// isForeign reports whether those who read a problem may be unable to read a source, so that nothing of it is to be quoted.
func (r *Resolver) isForeign(source object.Key) bool {
	return r.reader != "" && source.Namespace != r.reader
}

func waiting(format string, args ...any) error {
	return problem.New(v1alpha1.ReasonWaitingForInput, format, args...).Advise("Create or repair it; this goes on by itself as soon as it is there.")
}

func count(present ...bool) int {
	return len(slices.DeleteFunc(present, func(p bool) bool { return !p }))
}

func sourcesIn(s v1alpha1.ValueSource) int {
	return count(s.SecretKeyRef != nil, s.ConfigMapKeyRef != nil, s.ResourceRef != nil)
}

// read resolves the source in the named field.
func (r *Resolver) read(ctx context.Context, namespace, field string, source v1alpha1.ValueSource) (value, error) {
	return r.readAs(ctx, namespace, field, source, false)
}

// readAs is read for a source that may be new to a previewed object. A secret from that is unknown.
func (r *Resolver) readAs(ctx context.Context, namespace, field string, source v1alpha1.ValueSource, isNew bool) (v value, err error) {
	switch {
	case sourcesIn(source) != 1:
		return v, problem.Invalid("%s: set exactly one of secretKeyRef, configMapKeyRef and resourceRef", field)
	case source.SecretKeyRef != nil:
		v, err = r.readKey(ctx, object.SecretKey(namespace, source.SecretKeyRef.Name), source.SecretKeyRef.Key, r.secretData)
		v.secret = true
	case source.ConfigMapKeyRef != nil:
		v, err = r.readKey(ctx, object.ConfigMapKey(namespace, source.ConfigMapKeyRef.Name), source.ConfigMapKeyRef.Key, r.configMapData)
	default:
		v, err = r.readAttribute(ctx, namespace, field, *source.ResourceRef)
	}
	if v.isNew = isNew; isNew && v.secret {
		v.content, v.parts = document.Unknown{}, nil
	}
	if text, ok := document.Text(v.content); ok && v.secret {
		v.parts = append(v.parts, text)
	}
	if err != nil {
		return v, err
	}
	return v, r.hold(field, v, readCost)
}

// hold counts a value against the budget, and tells the redactor of its secrets.
func (r *Resolver) hold(field string, v value, overhead int) error {
	if err := r.budget.spend(field, overhead+sizeOf(v.content)+secrecyCost(v.parts)); err != nil {
		return err
	}
	r.Redactor.Add(v.parts...)
	return nil
}

type dataGetter func(context.Context, object.Key) (data map[string][]byte, resourceVersion string, err error)

func (r *Resolver) readAll(ctx context.Context, source object.Key, get dataGetter) (map[string][]byte, error) {
	saw := r.watch(source)
	data, version, err := get(ctx, source)
	if apierrors.IsNotFound(err) {
		return nil, waiting("Waiting for %s, which does not exist", source)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", source, err)
	}
	saw(version)
	return data, nil
}

func (r *Resolver) readKey(ctx context.Context, source object.Key, key string, get dataGetter) (value, error) {
	if r.Foresight != nil {
		if content, foreseen := r.Foresight.Key(source, key); foreseen && content == nil {
			return value{}, waiting("Waiting for the key %q in %s", key, source)
		} else if foreseen {
			return value{content: content}, nil
		}
	}
	data, err := r.readAll(ctx, source, get)
	if err != nil {
		return value{}, err
	}
	content, ok := data[key]
	if !ok && r.isForeign(source) {
		return value{}, waiting("Waiting for the key %q in %s", key, source)
	} else if !ok {
		return value{}, waiting("Waiting for the key %q in %s%s", key, source, suggest.Hint(key, slices.Collect(maps.Keys(data))))
	}
	if !utf8.Valid(content) {
		return value{}, problem.Invalid("the key %q of %s is not UTF-8 text, and Terraform takes only text: store it in base64", key, source)
	}
	// One line from a file is often a password that was never meant to have these. Only its author can tell.
	if line := strings.TrimRight(string(content), "\r\n"); !strings.Contains(line, "\n") && strings.TrimPrefix(line, "\ufeff") != string(content) {
		r.Notes = append(r.Notes, fmt.Sprintf("The key %s of %s has a final line break or a BOM, which stays in text.", key, source))
	}
	return value{content: string(content)}, nil
}

func (r *Resolver) secretData(ctx context.Context, key object.Key) (map[string][]byte, string, error) {
	secret, err := r.Core.Secret(ctx, key)
	if err != nil {
		return nil, "", err
	}
	if secret.Labels[state.LabelRole] != "" {
		return nil, "", problem.Invalid("%s is LOTA's own, and cannot be a source", key)
	}
	return secret.Data, secret.ResourceVersion, nil
}

func (r *Resolver) configMapData(ctx context.Context, key object.Key) (map[string][]byte, string, error) {
	configMap, err := r.Core.ConfigMap(ctx, key)
	if err != nil {
		return nil, "", err
	}
	return KeysOf(configMap), configMap.ResourceVersion, nil
}

// KeysOf returns a ConfigMap's text and binary keys together.
func KeysOf(configMap *corev1.ConfigMap) map[string][]byte {
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for name, text := range configMap.Data {
		data[name] = []byte(text)
	}
	return data
}
