// Package publish hands what a record knows to those who use it: as attributes in the status, and in the object's writeSecret.
package publish

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/subject"
)

// Writer writes the Secrets of objects.
type Writer struct {
	// Secrets returns those of a namespace.
	Secrets        func(namespace string) state.Secrets
	StateNamespace string
}

// Write fills an object's writeSecret from its record, and reports whether that has changed the Secret.
func (w Writer) Write(ctx context.Context, d subject.Definition, record state.Record, in *inputs.Inputs) (changed bool, err error) {
	o, spec := d.Object, d.Object.Spec.WriteSecret
	if o.Namespace == w.StateNamespace && strings.HasPrefix(spec.Name, "lota-") {
		return false, problem.Invalid("spec.writeSecret.name: in this namespace, names that start with lota- are LOTA's own")
	}
	data, err := in.SecretData(record.SchemaOfState(d.Schema).WithNulls(attributesOf(d, record)))
	if err != nil {
		return false, err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name: spec.Name, Labels: spec.Labels, Annotations: maps.Clone(spec.Annotations),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: o.APIVersion, Kind: o.Kind, Name: o.Name, UID: o.UID, Controller: new(true)}},
		},
		Type: cmp.Or(corev1.SecretType(spec.Type), corev1.SecretTypeOpaque), Data: data,
	}
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationOwner, ownerName(o.Key()))
	if written := slices.Concat(slices.Sorted(maps.Keys(spec.Labels)), slices.Sorted(maps.Keys(spec.Annotations))); len(written) > 0 {
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationWritten, strings.Join(written, " "))
	}
	if changed, err = w.put(ctx, d.Env, record, secret); apierrors.IsInvalid(err) {
		return false, problem.Invalid("spec.writeSecret: %v", err)
	}
	return changed, err
}

// Differs reports whether the object's writeSecret exists, with a value that the record would replace.
func Differs(ctx context.Context, d subject.Definition, record state.Record, in *inputs.Inputs) (bool, error) {
	key := d.Object.Output()
	if key.Name == "" || record.State() == nil {
		return false, nil
	}
	saw := d.Watch.Watch(key)
	secret, err := d.Resolver.Core.Secret(ctx, key)
	if err != nil {
		return false, state.IgnoreNotFound(err)
	}
	saw(secret.ResourceVersion)
	wanted, unfit := in.SecretData(record.SchemaOfState(d.Schema).WithNulls(attributesOf(d, record)))
	for name, value := range wanted {
		if there, has := secret.Data[name]; has && !bytes.Equal(there, value) {
			return owns(d.Object.Key(), secret), nil
		}
	}
	return unfit != nil && owns(d.Object.Key(), secret), nil // the record is from before the spec asked for these values
}

// Keep is Write for an object that waits, with inputs that may be nil, or not be applied yet.
// It publishes nothing that has not been applied, and leaves the Secret as it is if it cannot do without.
func (w Writer) Keep(ctx context.Context, d subject.Definition, record state.Record, in *inputs.Inputs, argumentsDigest string) (changed bool, err error) {
	applied := record.LastInputs()
	if applied == nil {
		applied = attributesOf(d, record)
	}
	if in == nil || !record.Matches(argumentsDigest) && in.PublishesUnapplied(d.Schema, applied) {
		if in, err = inputs.OutputOnly(d.Object.Spec.WriteSecret); err != nil {
			return false, err
		}
	}
	return w.Write(ctx, d, record, in)
}

// put is a compare-and-swap and not an apply, which could land on someone else's new Secret.
func (w Writer) put(ctx context.Context, env subject.Env, record state.Record, wanted *corev1.Secret) (changed bool, err error) {
	owner, key := env.Object.Key(), env.Object.Output()
	secrets, saw := w.Secrets(key.Namespace), env.Watch.Watch(key)
	secret, err := secrets.Get(ctx, key.Name, metav1.GetOptions{})
	var before string
	if err == nil {
		before = secret.ResourceVersion
	}
	// The Secret of an object that this one has moved from comes with the record.
	former := owner.Sibling(record.Facts().MovedFrom)
	inherits := func() bool { return former.Namespace == owner.Namespace && owns(former, secret) }
	// A restore may strip every mark. What has no owner, and just the data that it should have, is still this object's.
	isStripped := func() bool {
		return len(secret.OwnerReferences) == 0 && secret.Annotations[annotationOwner] == "" && maps.EqualFunc(secret.Data, wanted.Data, bytes.Equal)
	}
	switch {
	case apierrors.IsNotFound(err):
		secret, err = secrets.Create(ctx, wanted, metav1.CreateOptions{FieldManager: v1alpha1.FieldManager})
	case err != nil:
	case !owns(owner, secret) && (record.Output != key.Name || !inherits() && !isStripped()):
		saw(before)
		return false, problem.New(v1alpha1.ReasonConflict, "The resource is applied, but %s exists and does not belong to this object", key).
			Advise("Choose another spec.writeSecret.name, or delete that Secret.")
	case secret.Type != wanted.Type || secret.Immutable != nil && *secret.Immutable:
		if err = secrets.Delete(ctx, key.Name, *metav1.NewPreconditionDeleteOptions(string(secret.UID))); err == nil {
			secret, err = secrets.Create(ctx, wanted, metav1.CreateOptions{FieldManager: v1alpha1.FieldManager})
		}
	default:
		if next := withContent(secret, wanted); !equality.Semantic.DeepEqual(next, secret) {
			secret, err = secrets.Update(ctx, next, metav1.UpdateOptions{FieldManager: v1alpha1.FieldManager})
		}
	}
	if err != nil {
		return false, fmt.Errorf("writing %s: %w", key, err)
	}
	saw(secret.ResourceVersion)
	return secret.ResourceVersion != before, nil
}

// annotationWritten lists the labels and annotations that came from the spec, so
// that they can be told from those of other tools when the spec drops them.
const annotationWritten = v1alpha1.Domain + "/written"

// withContent returns secret with wanted's data, owner, labels and annotations.
func withContent(secret, wanted *corev1.Secret) *corev1.Secret {
	next := secret.DeepCopy()
	next.Data, next.OwnerReferences = wanted.Data, wanted.OwnerReferences
	written := strings.Fields(secret.Annotations[annotationWritten])
	merge := func(have, want map[string]string) map[string]string {
		merged := map[string]string{}
		maps.Copy(merged, have)
		maps.DeleteFunc(merged, func(name, _ string) bool { return name == annotationWritten || slices.Contains(written, name) })
		maps.Copy(merged, want)
		return merged
	}
	next.Labels, next.Annotations = merge(secret.Labels, wanted.Labels), merge(secret.Annotations, wanted.Annotations)
	return next
}

// annotationOwner names a Secret's object, since restores often leave owner references out.
const annotationOwner = v1alpha1.Domain + "/owner"

func ownerName(key object.Key) string { return key.Kind + "." + key.Group + "/" + key.Name }

// owns goes by kind and name, since a restore gives the object a new UID.
func owns(key object.Key, secret *corev1.Secret) bool {
	if owner := metav1.GetControllerOf(secret); owner != nil {
		return owner.APIVersion == key.Group+"/"+v1alpha1.Version && owner.Kind == key.Kind && owner.Name == key.Name
	}
	return secret.Annotations[annotationOwner] == ownerName(key)
}

// Remove deletes a Secret if an object owns it.
func (w Writer) Remove(ctx context.Context, owner object.Key, name string) error {
	if name == "" {
		return nil
	}
	secrets := w.Secrets(owner.Namespace)
	secret, err := secrets.Get(ctx, name, metav1.GetOptions{})
	if err == nil && owns(owner, secret) {
		err = secrets.Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(secret.UID)))
	}
	return state.IgnoreNotFound(err)
}
