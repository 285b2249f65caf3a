// Package approval decides whose word lets a plan through, and what an object must at least ask for. It is pure.
package approval

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
)

// strictness has the policies, the laxest first.
var strictness = []v1alpha1.Approval{v1alpha1.ApprovalNever, v1alpha1.ApprovalOnReplace, v1alpha1.ApprovalAlways}

// Stricter returns the policy that holds more.
func Stricter(a, b v1alpha1.Approval) v1alpha1.Approval {
	return strictness[max(slices.Index(strictness, a), slices.Index(strictness, b), 0)]
}

// Authority is what one LotaProvider or LotaModule enforces.
type Authority struct {
	Server object.Key
	v1alpha1.Enforce
}

// Floor returns the laxest policy that an object may have.
func (a Authority) Floor() v1alpha1.Approval {
	if len(a.Approvers) > 0 {
		return cmp.Or(a.RequireApproval, v1alpha1.ApprovalOnReplace)
	}
	return cmp.Or(a.RequireApproval, v1alpha1.ApprovalNever)
}

// names returns the approvers as a LotaApproval would be matched with them.
func (a Authority) names() (names []string) {
	for _, approver := range a.Approvers {
		name := strings.TrimSpace(approver.Name)
		if approver.Kind == "ServiceAccount" {
			names = append(names, "User system:serviceaccount:"+cmp.Or(strings.TrimSpace(approver.Namespace), a.Server.Namespace)+":"+name)
		} else {
			names = append(names, approver.Kind+" "+name)
		}
	}
	return names
}

// IsLaxerThan reports whether a plan could get through under this authority, and not under the other.
func (a Authority) IsLaxerThan(other Authority) bool {
	stranger := func(name string) bool { return !slices.Contains(other.names(), name) }
	return Stricter(a.Floor(), other.Floor()) != a.Floor() || len(other.Approvers) > 0 && (len(a.Approvers) == 0 || slices.ContainsFunc(a.names(), stranger))
}

func (a Authority) accepts(spec v1alpha1.LotaApprovalSpec) bool {
	names := a.names()
	return slices.Contains(names, "User "+spec.User) || slices.ContainsFunc(spec.Groups, func(group string) bool { return slices.Contains(names, "Group "+group) })
}

// Register has the LotaApprovals of a cluster.
type Register interface {
	// Approvals returns those of a namespace.
	Approvals(ctx context.Context, namespace string) ([]v1alpha1.LotaApproval, error)
	// Distrust returns why the caller that an object claims may not be the one who has made it, or "".
	Distrust(ctx context.Context, claim metav1.Object) (string, error)
}

// Verdict says whether a plan is approved.
type Verdict struct {
	Approved bool
	// By is who has approved it, if that is known. Remark says why something that looks like an approval is none.
	By, Remark string
}

// Refused starts the Remark about a LotaApproval that does not count.
const Refused = "The LotaApproval "

// mostNameBytes bounds a name that anyone can write.
const mostNameBytes = 200

// Judge returns the verdict on a plan of an object, or on a rollout of a LotaModule.
func (a Authority) Judge(ctx context.Context, register Register, of metav1.Object, id string) (Verdict, error) {
	annotation := strings.TrimSpace(of.GetAnnotations()[v1alpha1.AnnotationApprove])
	var v Verdict
	switch {
	case len(a.Approvers) > 0 && annotation == id:
		v.Remark = "The approve annotation does not count, since " + a.Server.String() + " names its approvers"
	case len(a.Approvers) > 0 || annotation == "":
	case annotation != id:
		v.Remark = "The approve annotation is for another plan"
	default:
		if name, isForIt := strings.CutPrefix(of.GetAnnotations()[v1alpha1.AnnotationApprovedBy], id+" "); isForIt {
			v.By = fmt.Sprintf("%.*s (unverified)", mostNameBytes, strings.Join(strings.Fields(name), " "))
		}
		v.Approved = true
	}
	if len(a.Approvers) == 0 {
		return v, nil
	}
	all, err := register.Approvals(ctx, a.Server.Namespace)
	slices.SortFunc(all, func(a, b v1alpha1.LotaApproval) int { // so that the remark is about the newest
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	for i := range all {
		given := &all[i]
		if given.Spec.Object.UID != of.GetUID() || given.Spec.PlanID != id {
			continue
		} else if !a.accepts(given.Spec) {
			v.Remark = Refused + fmt.Sprintf("%s does not count, since %s is no approver", given.Name, given.Spec.User)
			continue
		}
		why, err := register.Distrust(ctx, given)
		if err != nil || why == "" {
			return Verdict{Approved: err == nil, By: given.Spec.User}, err
		}
		v.Remark = Refused + fmt.Sprintf("%s does not count, since %s", given.Name, why)
	}
	return v, err
}

// Command returns the command that approves an object's plan.
func (a Authority) Command(key object.Key, id string) string {
	if len(a.Approvers) == 0 {
		return key.AnnotateCommand(v1alpha1.AnnotationApprove, id)
	}
	return "kubectl lota approve " + key.Kubectl() + " --plan-id " + id
}

// Namespace returns where a LotaApproval has to be, or "" if an annotation will do.
func (a Authority) Namespace() string {
	if len(a.Approvers) == 0 {
		return ""
	}
	return a.Server.Namespace
}
