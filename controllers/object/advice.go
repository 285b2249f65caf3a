package object

import (
	"fmt"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
)

// patchCommand returns the command that sets a lifecycle field to a JSON value.
func (r *run) patchCommand(field, value string) string {
	return fmt.Sprintf(`kubectl patch %s --type=merge -p '{"spec":{"lifecycle":{"%s":%s}}}'`, r.key.Kubectl(), field, value)
}

func (r *run) annotateCommand(annotation, value string) string {
	return fmt.Sprintf("kubectl annotate --overwrite %s %s=%s", r.key.Kubectl(), annotation, value)
}

func (r *run) offerToForget(p *problem.Problem, oldCopy ledger.Address) {
	p.Or("to leave it, and forget it: " + r.annotateCommand(v1alpha1.AnnotationForget, oldCopy.OldCopy))
}

func suspendedBy(provider object.Key) error {
	return problem.New(v1alpha1.ReasonSuspended, "Nothing is planned, applied or deleted while %s is suspended", provider).
		Advise("This goes on when its owner unsets its spec.suspend.")
}

// suspension returns the problem of an object that is paused, or nil.
func (r *run) suspension() error {
	if !r.object.Spec.Lifecycle.Suspend {
		if r.provider != nil && r.provider.Spec.Suspend || r.module != nil && r.module.Spec.Suspend {
			return suspendedBy(r.object.Provider())
		}
		return nil
	}
	if r.object.Terminating() && r.policy.OnDelete == v1alpha1.OnDeleteDestroy && !r.object.Observes() {
		return problem.New(v1alpha1.ReasonSuspended, "The object is deleted, and only spec.lifecycle.suspend keeps its resource from being DESTROYED").
			Advise("To destroy it: %s ; or, to delete the object and leave its resource: %s",
				r.patchCommand("suspend", "false"), r.patchCommand("onDelete", `"Orphan","suspend":false`))
	}
	return problem.New(v1alpha1.ReasonSuspended, "Nothing is planned, applied or deleted while spec.lifecycle.suspend is set").
		Advise("To go on: %s", r.patchCommand("suspend", "false"))
}

// afterFailedApply keeps the cause of a failed apply on show in the problem that follows from it.
func (r *run) afterFailedApply(p *problem.Problem) *problem.Problem {
	if r.memo.failedApply != "" {
		p.Cause += ". Before this: " + r.memo.failedApply
	}
	return p
}
