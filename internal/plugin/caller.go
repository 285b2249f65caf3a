package plugin

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
)

var approvals = v1alpha1.GroupVersion.WithResource("lotaapprovals")

// review asks the API server about the caller, and fills the answer in.
func (c *cluster) review(ctx context.Context, path string, question runtime.Object) error {
	return c.core.RESTClient().Post().AbsPath("/apis", path).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(document.Marshal(question)).Do(ctx).Into(question)
}

func (c *cluster) whoAmI(ctx context.Context) (authenticationv1.UserInfo, error) {
	if c.user == nil {
		var review authenticationv1.SelfSubjectReview
		if err := c.review(ctx, "authentication.k8s.io/v1/selfsubjectreviews", &review); err != nil {
			return authenticationv1.UserInfo{}, fmt.Errorf("asking who you are: %w", err)
		}
		c.user = &review.Status.UserInfo
	}
	return *c.user, nil
}

func (c *cluster) mayPatch(ctx context.Context, key object.Key) (bool, error) {
	review := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
		Verb: "patch", Group: key.Group, Resource: c.kinds[kindOf(key)].Resource, Namespace: key.Namespace, Name: key.Name,
	}}}
	err := c.review(ctx, "authorization.k8s.io/v1/selfsubjectaccessreviews", &review)
	return review.Status.Allowed, err
}

// sign approves a plan, or a rollout, in the caller's name: with a LotaApproval in a namespace, or with "" by annotations.
func (c *cluster) sign(ctx context.Context, l *live, id, namespace string) (*live, error) {
	user, err := c.whoAmI(ctx)
	if err != nil {
		return nil, err
	} else if namespace == "" {
		return c.patch(ctx, l, document.Object{v1alpha1.AnnotationApprove: id, v1alpha1.AnnotationApprovedBy: id + " " + user.Username}, "metadata", "annotations")
	}
	_, err = c.create(ctx, approvals, &v1alpha1.LotaApproval{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "LotaApproval"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: id + "-"},
		Spec:       v1alpha1.LotaApprovalSpec{Object: l.Key().Subject(l.UID), PlanID: id, User: user.Username, Groups: user.Groups},
	})
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("only an approver can approve %s, and needs the ClusterRole lota-approver in the namespace %s: %w", l.Key(), namespace, err)
	}
	return l, err
}
