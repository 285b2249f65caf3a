package cluster

import (
	"context"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
)

// Approvals implements approval.Register. They are the cache's own: read-only.
func (c *Cluster) Approvals(ctx context.Context, namespace string) ([]v1alpha1.LotaApproval, error) {
	var list v1alpha1.LotaApprovalList
	err := c.Cached.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	return list.Items, err
}

// policyDelay covers the second that an API server takes to load a policy, and the rounding of times to seconds.
const policyDelay = 2 * time.Second

// Distrust implements approval.Register, for a LotaApproval or a LotaPreview. The admission policy must
// refuse a false approval now, and must have been as it is since before the object was made.
func (c *Cluster) Distrust(ctx context.Context, claim metav1.Object) (string, error) {
	const policy = "the admission policy " + v1alpha1.CallerPolicy
	for _, kind := range []string{"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"} {
		part := &metav1.PartialObjectMetadata{}
		part.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind(kind))
		switch err := c.Live.Get(ctx, client.ObjectKey{Name: v1alpha1.CallerPolicy}, part); {
		case apierrors.IsNotFound(err):
			return "the " + kind + " " + v1alpha1.CallerPolicy + " is missing, which whoever runs the operator can install again", nil
		case err != nil:
			return "", err
		case claim.GetCreationTimestamp().Sub(lastChangeTo(part)) < policyDelay:
			return "it is older than " + policy + " as that is now, and has to be made again", nil
		}
	}
	forged := &v1alpha1.LotaApproval{
		ObjectMeta: metav1.ObjectMeta{Namespace: claim.GetNamespace(), GenerateName: "probe-"},
		Spec:       v1alpha1.LotaApprovalSpec{PlanID: "none", User: "not-the-operator"},
	}
	switch err := c.Cached.Create(ctx, forged, client.DryRunAll); {
	case err == nil:
		return policy + " lets a false approval pass, which whoever runs the operator has to mend", nil
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), "'"+v1alpha1.CallerPolicy+"'"):
		return "", nil
	default:
		return "", err
	}
}

func lastChangeTo(o metav1.Object) time.Time {
	last := o.GetCreationTimestamp().Time
	for _, write := range o.GetManagedFields() {
		if write.Subresource == "" && write.Time != nil && write.Time.After(last) {
			last = write.Time.Time
		}
	}
	return last
}
