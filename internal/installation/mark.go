package installation

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lota-operator/lota/api/v1alpha1"
)

const (
	// MarkName is the ConfigMap of the state namespace that has the mark.
	MarkName = "lota-installation"
	markKey  = "initialized"
)

// ConfigMaps is what this package needs of those in the state namespace.
type ConfigMaps interface {
	Get(ctx context.Context, name string, options metav1.GetOptions) (*corev1.ConfigMap, error)
	Create(ctx context.Context, c *corev1.ConfigMap, options metav1.CreateOptions) (*corev1.ConfigMap, error)
	Update(ctx context.Context, c *corev1.ConfigMap, options metav1.UpdateOptions) (*corev1.ConfigMap, error)
	Patch(ctx context.Context, name string, t types.PatchType, data []byte, options metav1.PatchOptions, subresources ...string) (*corev1.ConfigMap, error)
	Delete(ctx context.Context, name string, options metav1.DeleteOptions) error
}

// Mark is a person's word that the cluster has all the state that there is. It holds the UID of the state namespace, so a copy does not count.
type Mark struct {
	ConfigMaps ConfigMaps
	Namespace  string
	UID        types.UID
}

func (m Mark) value(set bool) string {
	if set {
		return string(m.UID)
	}
	return "no"
}

func (m Mark) patch(set bool) string { return fmt.Sprintf(`{"data":{%q:%q}}`, markKey, m.value(set)) }

// Command sets the mark with kubectl alone, once the operator has run.
func (m Mark) Command() string {
	return fmt.Sprintf("kubectl patch -n %s configmap %s --type=merge -p '%s'", m.Namespace, MarkName, m.patch(true))
}

// Read reports whether the mark is set, and whether its ConfigMap exists at all.
func (m Mark) Read(ctx context.Context) (set, exists bool, err error) {
	c, err := m.ConfigMaps.Get(ctx, MarkName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, false, nil
	}
	return err == nil && c.Data[markKey] == m.value(true), err == nil, err
}

// Start makes the ConfigMap, unless it exists.
func (m Mark) Start(ctx context.Context, set bool) error {
	c := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: MarkName}, Data: map[string]string{markKey: m.value(set)}}
	if _, err := m.ConfigMaps.Create(ctx, c, metav1.CreateOptions{FieldManager: v1alpha1.FieldManager}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// Write sets the mark, or takes it away.
func (m Mark) Write(ctx context.Context, set bool) error {
	err := m.Start(ctx, set)
	if err == nil {
		_, err = m.ConfigMaps.Patch(ctx, MarkName, types.MergePatchType, []byte(m.patch(set)), metav1.PatchOptions{FieldManager: v1alpha1.FieldManager})
	}
	return err
}
