package installation

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/state"
)

// labelInterval is the time after which a label that someone has removed is put back, and labelPause the least between two looks.
const labelInterval, labelPause = time.Minute, time.Second

// RecordsChanged is told when a record comes or goes.
func (c *Controller) RecordsChanged() { poke(c.labelNow) }

// keepLabel keeps LabelHoldsState on the state namespace for as long as that has a record.
func (c *Controller) keepLabel(ctx context.Context) {
	for ctx.Err() == nil {
		wait := labelInterval
		if err := c.label(ctx); err != nil && ctx.Err() == nil {
			wait = stepInterval
			log.FromContext(ctx).Error(err, "Could not label the state namespace, so it may be unprotected; this is retried")
		}
		sleep(ctx, labelPause, nil)
		sleep(ctx, wait, c.labelNow)
	}
}

func (c *Controller) label(ctx context.Context) error {
	secrets, err := c.cluster.StateSecrets(ctx)
	if err != nil {
		return err
	}
	wanted := slices.ContainsFunc(secrets, func(secret metav1.Object) bool {
		key, isRecord := state.ObjectOf(secret)
		return isRecord && key.IsGenerated()
	})
	namespace, err := c.namespaces.Get(ctx, c.mark.Namespace, metav1.GetOptions{})
	if err != nil || metav1.HasLabel(namespace.ObjectMeta, v1alpha1.LabelHoldsState) == wanted {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, v1alpha1.LabelHoldsState, map[bool]string{true: `"true"`, false: "null"}[wanted])
	_, err = c.namespaces.Patch(ctx, namespace.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: v1alpha1.FieldManager})
	return err
}
