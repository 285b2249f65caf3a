package sim

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/state"
)

var (
	none       = metav1.GetOptions{}
	theSecrets = corev1.Resource("secrets")
)

// secrets implements state.Secrets, with the API server's compare-and-swap.
type secrets struct {
	*World
	namespace string
	// writer is the object whose run writes.
	writer object.Key
}

func (s secrets) key(name string) object.Key { return object.SecretKey(s.namespace, name) }

func (s secrets) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Secret, error) {
	if secret := s.secrets[s.key(name)]; secret != nil {
		return secret.DeepCopy(), nil
	}
	return nil, apierrors.NewNotFound(theSecrets, name)
}

// List is only asked for chunks, and no state here is large enough for those.
func (secrets) List(context.Context, metav1.ListOptions) (*corev1.SecretList, error) {
	return &corev1.SecretList{}, nil
}

func (s secrets) Create(_ context.Context, secret *corev1.Secret, _ metav1.CreateOptions) (*corev1.Secret, error) {
	if err := s.mayDie(); err != nil {
		return nil, err
	} else if s.secrets[s.key(secret.Name)] != nil {
		return nil, apierrors.NewAlreadyExists(theSecrets, secret.Name)
	}
	secret = secret.DeepCopy()
	secret.Namespace, secret.UID = s.namespace, types.UID(s.NewID())
	return s.putSecret(secret), nil
}

func (s secrets) Update(_ context.Context, secret *corev1.Secret, _ metav1.UpdateOptions) (*corev1.Secret, error) {
	if err := s.mayDie(); err != nil {
		return nil, err
	}
	owner, isRecord := state.ObjectOf(secret)
	switch stored := s.secrets[s.key(secret.Name)]; {
	case stored == nil:
		return nil, apierrors.NewNotFound(theSecrets, secret.Name)
	case stored.ResourceVersion != secret.ResourceVersion:
		return nil, apierrors.NewConflict(theSecrets, secret.Name, errors.New("it has changed"))
	case isRecord && owner != s.writer && s.meets(LateWrite):
		s.late = secret.DeepCopy()
		return nil, apierrors.NewTimeoutError("no answer", 0)
	case isRecord && s.meets(FailedWrite):
		return nil, apierrors.NewServiceUnavailable("not now")
	}
	return s.putSecret(secret.DeepCopy()), nil
}

func (s secrets) Delete(_ context.Context, name string, options metav1.DeleteOptions) error {
	if err := s.mayDie(); err != nil {
		return err
	}
	switch stored, wanted := s.secrets[s.key(name)], options.Preconditions; {
	case stored == nil:
		return apierrors.NewNotFound(theSecrets, name)
	case wanted != nil && wanted.ResourceVersion != nil && *wanted.ResourceVersion != stored.ResourceVersion:
		return apierrors.NewConflict(theSecrets, name, errors.New("it has changed"))
	}
	s.removeSecret(s.key(name))
	return nil
}

// LandLateWrite lets a write that timed out arrive. It reports whether there was one that still applies.
func (w *World) LandLateWrite() bool {
	late := w.late
	if w.late = nil; late == nil {
		return false
	}
	stored := w.secrets[object.SecretKey(late.Namespace, late.Name)]
	return stored != nil && stored.ResourceVersion == late.ResourceVersion && w.putSecret(late.DeepCopy()) != nil
}

// HasLateWrite reports whether a write that timed out may still land.
func (w *World) HasLateWrite() bool { return w.late != nil }

func (w *World) putSecret(secret *corev1.Secret) *corev1.Secret {
	key := object.SecretKey(secret.Namespace, secret.Name)
	w.noteTags(w.secrets[key], secret)
	secret.ResourceVersion = w.next()
	w.secrets[key], w.Writes = secret, w.Writes+1
	w.watches.Changed(key, secret.ResourceVersion)
	return secret.DeepCopy()
}

func (w *World) removeSecret(key object.Key) {
	w.noteTags(w.secrets[key], nil)
	delete(w.secrets, key)
	w.Writes++
	w.watches.Notify(key, true)
}

func (w *World) noteTags(before, after *corev1.Secret) {
	tags := func(secret *corev1.Secret) sets.Set[string] {
		if secret == nil {
			return nil
		}
		return sets.New(state.TagsOf(secret)...)
	}
	for tag := range tags(before).SymmetricDifference(tags(after)) {
		w.watches.Notify(state.TagSource(tag), true)
	}
}

// PutSecret applies a Secret in Home with one key, value.
func (w *World) PutSecret(name, value string) {
	w.putSecret(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: Home, Name: name}, Data: map[string][]byte{"value": []byte(value)}})
}

// EditSecret sets a key of a Secret in Home.
func (w *World) EditSecret(name, key, value string) {
	secret := w.secrets[object.SecretKey(Home, name)].DeepCopy()
	secret.Data[key] = []byte(value)
	w.putSecret(secret)
}

// Data returns a key of a Secret in Home, or "".
func (w *World) Data(name, key string) string {
	if secret := w.secrets[object.SecretKey(Home, name)]; secret != nil {
		return string(secret.Data[key])
	}
	return ""
}

// DeleteSecret deletes a Secret in Home.
func (w *World) DeleteSecret(name string) { w.removeSecret(object.SecretKey(Home, name)) }
