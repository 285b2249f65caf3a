package object

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
)

// writeSecret projects the state into spec.writeSecret, and removes the Secret of an earlier spec.
func (r *run) writeSecret(ctx context.Context) error {
	spec := cmp.Or(r.object.Spec.WriteSecret, &v1alpha1.WriteSecret{})
	if spec.Name != "" {
		if err := r.fillSecret(ctx, spec, r.inputs); err != nil {
			return err // and so the earlier Secret stays for those who use it
		}
	}
	if r.record.Output == spec.Name {
		return nil
	}
	if err := r.removeSecret(ctx, r.record.Output); err != nil {
		return err
	}
	r.record.Output = spec.Name
	return r.save(ctx)
}

// keepSecret restores the Secret of an object that waits, if its record is fit for that. It publishes nothing that has not been applied.
// It reports whether there is no Secret that is behind the record.
func (r *run) keepSecret(ctx context.Context, fit func(*state.Record) bool) bool {
	spec := r.object.Spec.WriteSecret
	if spec == nil {
		return true
	}
	if r.record == nil { // the run has not got that far, and its status must not tell of more than it knows
		defer func(again time.Duration) { r.record, r.again = nil, again }(r.again)
		if _ = r.useProvider(ctx); r.resource == nil || r.loadRecord(ctx) != nil { // the schema is enough
			return false
		}
	}
	if r.resource == nil || !r.ownsRecord() || r.record.Output != spec.Name || !fit(r.record) {
		return false
	}
	if r.inputs == nil {
		_ = r.resolve(ctx) // which may be what the object waits for
	}
	in := r.inputs
	if in == nil || !r.record.Matches(r.argumentsDigest) && in.PublishesUnapplied(r.resource, r.appliedArguments()) {
		var err error
		if in, err = inputs.OutputOnly(spec); err != nil {
			return false
		}
	}
	return r.fillSecret(ctx, spec, in) == nil // the status is about the wait, and the namespace may be going too
}

// appliedArguments returns what the resource has at the paths of its arguments.
func (r *run) appliedArguments() document.Object {
	if r.isModule() {
		return r.record.LastInputs()
	}
	return r.attributesOf(r.record.State())
}

func (r *run) fillSecret(ctx context.Context, spec *v1alpha1.WriteSecret, in *inputs.Inputs) error {
	data, err := in.SecretData(r.attributesOf(r.record.State()))
	if err != nil {
		return err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name: spec.Name, Labels: spec.Labels, Annotations: maps.Clone(spec.Annotations),
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: r.object.APIVersion, Kind: r.key.Kind, Name: r.key.Name, UID: r.object.UID, Controller: new(true),
			}},
		},
		Type: cmp.Or(corev1.SecretType(spec.Type), corev1.SecretTypeOpaque), Data: data,
	}
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationOwner, ownerName(r.key))
	if written := slices.Concat(slices.Sorted(maps.Keys(spec.Labels)), slices.Sorted(maps.Keys(spec.Annotations))); len(written) > 0 {
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, annotationWritten, strings.Join(written, " "))
	}
	if err = r.putSecret(ctx, secret); apierrors.IsInvalid(err) {
		return problem.Invalid("spec.writeSecret: %v", err)
	}
	return err
}

// putSecret is a compare-and-swap and not an apply, which could land on someone else's new Secret.
func (r *run) putSecret(ctx context.Context, wanted *corev1.Secret) error {
	secrets, key := r.Secrets.Secrets(r.key.Namespace), object.SecretKey(r.key.Namespace, wanted.Name)
	if r.key.Namespace == r.Cluster.StateNamespace && strings.HasPrefix(wanted.Name, "lota-") {
		return problem.Invalid("spec.writeSecret.name: in this namespace, names that start with lota- are LOTA's own")
	}
	saw := r.watch.Watch(key)
	secret, err := secrets.Get(ctx, wanted.Name, metav1.GetOptions{})
	before := secret.GetResourceVersion()
	switch {
	case apierrors.IsNotFound(err):
		secret, err = secrets.Create(ctx, wanted, metav1.CreateOptions{FieldManager: v1alpha1.FieldManager})
	case err != nil:
	case !r.owns(secret) && !r.wroteEarlier(secret, wanted):
		saw(secret.ResourceVersion)
		return problem.New(v1alpha1.ReasonConflict, "The resource is applied, but %s exists and does not belong to this object", key).
			Advise("Choose another spec.writeSecret.name, or delete that Secret.")
	case secret.Type != wanted.Type || secret.Immutable != nil && *secret.Immutable:
		if err = r.removeSecret(ctx, wanted.Name); err == nil {
			secret, err = secrets.Create(ctx, wanted, metav1.CreateOptions{FieldManager: v1alpha1.FieldManager})
		}
	default:
		if next := withContent(secret, wanted); !equality.Semantic.DeepEqual(next, secret) {
			secret, err = secrets.Update(ctx, next, metav1.UpdateOptions{FieldManager: v1alpha1.FieldManager})
		}
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", key, err)
	}
	if saw(secret.ResourceVersion); secret.ResourceVersion != before {
		r.memo.published = now()
	}
	return nil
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
func (r *run) owns(secret *corev1.Secret) bool { return r.isOwnerOf(r.key, secret) }

func (r *run) isOwnerOf(key object.Key, secret *corev1.Secret) bool {
	if owner := metav1.GetControllerOf(secret); owner != nil {
		return owner.APIVersion == r.object.APIVersion && owner.Kind == key.Kind && owner.Name == key.Name
	}
	return secret.Annotations[annotationOwner] == ownerName(key)
}

// wroteEarlier reports whether a Secret is that of the object which this one has moved from, or is a
// copy, with no owner, of one that a release wrote before there was annotationOwner.
func (r *run) wroteEarlier(secret, wanted *corev1.Secret) bool {
	if from := r.key.Sibling(r.record.Facts().MovedFrom); from.Namespace == r.key.Namespace && r.isOwnerOf(from, secret) {
		return r.record.Output == wanted.Name
	}
	return r.record.Output == wanted.Name && metav1.GetControllerOf(secret) == nil && secret.Annotations[annotationOwner] == "" &&
		len(secret.Data) > 0 && equality.Semantic.DeepEqual(secret.Data, wanted.Data)
}

// removeSecret deletes a Secret if this object owns it.
func (r *run) removeSecret(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	secrets := r.Secrets.Secrets(r.key.Namespace)
	secret, err := secrets.Get(ctx, name, metav1.GetOptions{})
	if err == nil && r.owns(secret) {
		err = secrets.Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(secret.UID)))
	}
	return client.IgnoreNotFound(err)
}
