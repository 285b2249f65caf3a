package controllers

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/config/crd"
)

const establishTimeout = 30 * time.Second

// bootstrap makes the binary enough on its own: it brings its CRD and its namespace.
func (op *operator) bootstrap(ctx context.Context) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: op.StateNamespace}}
	// The shipped roles cannot create namespaces, and have no need to.
	if err := op.cluster.Cached.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("creating the namespace %s: %w", op.StateNamespace, err)
	}
	if op.InstallCRDs {
		definition := &unstructured.Unstructured{}
		if err := yaml.Unmarshal(crd.LotaProvider, definition); err != nil {
			return err
		}
		if err := op.cluster.Cached.Apply(ctx, client.ApplyConfigurationFromUnstructured(definition), client.ForceOwnership); err != nil {
			return fmt.Errorf("applying the LotaProvider CRD: %w", err)
		}
	}
	var listErr error
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, establishTimeout, true, func(ctx context.Context) (bool, error) {
		listErr = op.cluster.Live.List(ctx, &v1alpha1.LotaProviderList{}, client.Limit(1))
		if !op.InstallCRDs && meta.IsNoMatchError(listErr) {
			return false, listErr
		}
		return listErr == nil, nil
	})
	if err != nil {
		return fmt.Errorf("listing LotaProviders (is their CRD installed?): %w", listErr)
	}
	return nil
}
