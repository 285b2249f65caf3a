package state

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// InMemory returns a store that reads what s has, and keeps its own writes in memory. It has no means to write to the API server.
func (s *Store) InMemory() *Store {
	return &Store{namespace: s.namespace, secrets: &overlay{get: s.secrets.Get}}
}

// secretClient is what a Store needs of the API server.
type secretClient interface {
	Get(ctx context.Context, name string, options metav1.GetOptions) (*corev1.Secret, error)
	List(ctx context.Context, options metav1.ListOptions) (*corev1.SecretList, error)
	Create(ctx context.Context, secret *corev1.Secret, options metav1.CreateOptions) (*corev1.Secret, error)
	Update(ctx context.Context, secret *corev1.Secret, options metav1.UpdateOptions) (*corev1.Secret, error)
	Delete(ctx context.Context, name string, options metav1.DeleteOptions) error
}

type overlay struct {
	get func(context.Context, string, metav1.GetOptions) (*corev1.Secret, error)
	// written holds a *corev1.Secret by its name, which is nil for one that is deleted.
	written sync.Map
}

func (o *overlay) Get(ctx context.Context, name string, options metav1.GetOptions) (*corev1.Secret, error) {
	switch secret, written := o.written.Load(name); {
	case !written:
		return o.get(ctx, name, options)
	case secret.(*corev1.Secret) == nil:
		return nil, apierrors.NewNotFound(corev1.Resource("secrets"), name)
	default:
		return secret.(*corev1.Secret).DeepCopy(), nil
	}
}

// List is only asked for chunks to remove, which can as well stay.
func (o *overlay) List(context.Context, metav1.ListOptions) (*corev1.SecretList, error) {
	return &corev1.SecretList{}, nil
}

func (o *overlay) Create(ctx context.Context, secret *corev1.Secret, _ metav1.CreateOptions) (*corev1.Secret, error) {
	return o.Update(ctx, secret, metav1.UpdateOptions{})
}

func (o *overlay) Update(_ context.Context, secret *corev1.Secret, _ metav1.UpdateOptions) (*corev1.Secret, error) {
	o.written.Store(secret.Name, secret.DeepCopy())
	return secret, nil
}

func (o *overlay) Delete(_ context.Context, name string, _ metav1.DeleteOptions) error {
	o.written.Store(name, (*corev1.Secret)(nil))
	return nil
}
