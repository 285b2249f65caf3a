package state

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
)

const (
	keyValue = "value"
	// keyPacked takes the place of keyValue for settings that would not fit in a Secret, as the files of a module may not.
	keyPacked     = "value.gz"
	sharedKeyName = "lota-plan-key"
)

func settingsName(provider object.Key) string { return "lota-settings-" + hashKey(provider) }

// labelSettingsOf is on the settings that a provider has for one namespace, and names the provider's own Secret.
const labelSettingsOf = v1alpha1.Domain + "/settings-of"

// SettingsKey returns what the settings that a provider has for a namespace are kept under. For "" that is the provider.
func SettingsKey(provider object.Key, namespace string) object.Key {
	if namespace != "" {
		provider.Name += "/" + namespace
	}
	return provider
}

// KeepSettings stores a provider's resolved settings, so that its objects can be deleted after
// the sources are gone, or the last good version of a module. Settings that have not been proven against
// a real resource do not replace any that are kept.
func (s *Records) KeepSettings(ctx context.Context, provider object.Key, settings []byte, proven bool) error {
	data := map[string][]byte{keyValue: settings}
	if len(settings) > corev1.MaxSecretSize {
		packed, err := compress(settings)
		if err != nil {
			return err
		}
		data = map[string][]byte{keyPacked: packed}
	}
	labels, own := map[string]string{LabelRole: roleSettings}, provider
	if own.Name, _, _ = strings.Cut(provider.Name, "/"); own != provider {
		labels[labelSettingsOf] = settingsName(own)
	}
	secret, err := s.getOrCreate(ctx, settingsName(provider), labels, data)
	if err != nil || !proven || maps.EqualFunc(secret.Data, data, bytes.Equal) {
		return err
	}
	secret.Data = data
	_, err = s.swap(ctx, secret)
	return err
}

// KeptSettings returns what KeepSettings stored, or nil.
func (s *Records) KeptSettings(ctx context.Context, provider object.Key) ([]byte, error) {
	secret, err := s.secrets.Get(ctx, settingsName(provider), metav1.GetOptions{})
	if err != nil {
		return nil, IgnoreNotFound(err)
	}
	if packed := secret.Data[keyPacked]; packed != nil {
		return decompress(packed)
	}
	return secret.Data[keyValue], nil
}

// ForgetSettings removes what KeepSettings stored, for every namespace.
func (s *Records) ForgetSettings(ctx context.Context, provider object.Key) error {
	if !provider.IsModule() {
		list, err := s.secrets.List(ctx, metav1.ListOptions{LabelSelector: labelSettingsOf + "=" + settingsName(provider)})
		for i := 0; err == nil && i < len(list.Items); i++ {
			err = IgnoreNotFound(s.secrets.Delete(ctx, list.Items[i].Name, metav1.DeleteOptions{}))
		}
		if err != nil {
			return err
		}
	}
	return IgnoreNotFound(s.secrets.Delete(ctx, settingsName(provider), metav1.DeleteOptions{}))
}

// PlanKey returns what keys the plan ids of objects that have no record, or nil if there is none yet.
// Writing those objects an empty record instead would stand in the way of restoring the real one.
func (s *Records) PlanKey(ctx context.Context) ([]byte, error) {
	secret, err := s.secrets.Get(ctx, sharedKeyName, metav1.GetOptions{})
	if err != nil {
		return nil, IgnoreNotFound(err)
	}
	return secret.Data[keyValue], nil
}

// KeepPlanKey stores the first such key. It fails with ErrChanged if there is another by now.
func (s *Records) KeepPlanKey(ctx context.Context, key []byte) error {
	secret, err := s.getOrCreate(ctx, sharedKeyName, map[string]string{LabelRole: roleKey}, map[string][]byte{keyValue: key})
	if err == nil && !bytes.Equal(secret.Data[keyValue], key) {
		return ErrChanged
	}
	return err
}

func (s *Records) getOrCreate(ctx context.Context, name string, labels map[string]string, data map[string][]byte) (*corev1.Secret, error) {
	secret, err := s.secrets.Get(ctx, name, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		return secret, err
	}
	secret, err = s.swap(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Data:       data,
	})
	if errors.Is(err, ErrChanged) {
		return s.secrets.Get(ctx, name, metav1.GetOptions{})
	}
	return secret, err
}
