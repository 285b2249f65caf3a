package report

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/status"
)

// Readiness is how a pass over a LotaProvider or a LotaModule has gone.
type Readiness struct {
	About Subject
	Old   []metav1.Condition
	// Message is for when there is no Problem.
	Problem *problem.Problem
	Message string
}

// Conditions returns the new conditions. From then on, Message is theirs.
func (r *Readiness) Conditions(generation int64, redactor *redact.Redactor) []metav1.Condition {
	if r.Problem == nil {
		return status.Ready(r.Old, generation, r.Message)
	}
	r.Message = status.Message(r.Problem, redactor)
	return status.NotReady(r.Old, generation, r.Problem, r.Message)
}

// Reason returns that of the Ready condition.
func (r *Readiness) Reason() string {
	if r.Problem == nil {
		return v1alpha1.ReasonReady
	}
	return r.Problem.Reason
}

// Readiness announces what the old conditions do not tell of already.
func (a Announcer) Readiness(ctx context.Context, r Readiness) {
	if r.Problem != nil {
		a.Problem(ctx, r.About, r.Old, r.Problem, r.Message)
	} else if !meta.IsStatusConditionTrue(r.Old, v1alpha1.ConditionReady) {
		a.Announce(ctx, r.About, corev1.EventTypeNormal, v1alpha1.ReasonReady, r.Message)
	}
}

// StillServes is the problem of a deleted provider or module that objects use.
func StillServes(what string, users []object.Key) *problem.Problem {
	return problem.New(v1alpha1.ReasonInUse, "This %s is being deleted, and serves its objects until they are gone: %s", what, NameSome(users)).
		Advise("To keep their resources, first set spec.lifecycle.onDelete: Orphan on them. Then delete them, starting with: kubectl delete %s", users[0].Kubectl())
}
