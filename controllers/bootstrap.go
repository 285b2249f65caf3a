package controllers

import (
	"context"
	"errors"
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
	"github.com/lota-operator/lota/config"
	"github.com/lota-operator/lota/config/crd"
)

const establishTimeout = 30 * time.Second

// bootstrap makes the binary enough on its own: it brings its CRDs and its namespace.
func (op *operator) bootstrap(ctx context.Context) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: op.StateNamespace}}
	// The shipped roles cannot create namespaces, and have no need to.
	if err := op.cluster.Cached.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("creating the namespace %s: %w", op.StateNamespace, err)
	}
	return errors.Join(
		op.applyCallerPolicy(ctx),
		op.establish(ctx, crd.LotaApproval, "LotaApproval", &v1alpha1.LotaApprovalList{}),
		op.establish(ctx, crd.LotaRun, "LotaRun", &v1alpha1.LotaRunList{}),
		op.establish(ctx, crd.LotaProvider, "LotaProvider", &v1alpha1.LotaProviderList{}),
		op.establish(ctx, crd.LotaModule, "LotaModule", &v1alpha1.LotaModuleList{}),
		op.establish(ctx, crd.LotaPreview, "LotaPreview", &v1alpha1.LotaPreviewList{}),
	)
}

// applyCallerPolicy is for an operator that runs with an administrator's rights. The shipped roles cannot, and come with the policy.
func (op *operator) applyCallerPolicy(ctx context.Context) error {
	manifests, err := config.CallerPolicy()
	if err != nil || !op.InstallCRDs {
		return err
	}
	for _, manifest := range manifests {
		if err := op.cluster.Cached.Apply(ctx, client.ApplyConfigurationFromUnstructured(manifest), client.ForceOwnership); err != nil && !apierrors.IsForbidden(err) {
			return fmt.Errorf("applying the %s %s: %w", manifest.GetKind(), manifest.GetName(), err)
		}
	}
	return nil
}

// establish applies a CRD if the operator is to, and waits until its kind can be listed.
func (op *operator) establish(ctx context.Context, manifest []byte, kind string, list client.ObjectList) error {
	if op.InstallCRDs {
		definition := &unstructured.Unstructured{}
		if err := yaml.Unmarshal(manifest, definition); err != nil {
			return err
		}
		if err := op.cluster.Cached.Apply(ctx, client.ApplyConfigurationFromUnstructured(definition), client.ForceOwnership); err != nil {
			return fmt.Errorf("applying the %s CRD: %w", kind, err)
		}
	}
	var listErr error
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, establishTimeout, true, func(ctx context.Context) (bool, error) {
		listErr = op.cluster.Live.List(ctx, list, client.Limit(1))
		if !op.InstallCRDs && meta.IsNoMatchError(listErr) {
			return false, listErr
		}
		return listErr == nil, nil
	})
	if err != nil {
		return fmt.Errorf("listing %ss (is their CRD installed, and does the operator have the roles of this release?): %w", kind, listErr)
	}
	return nil
}
