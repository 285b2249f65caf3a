package object

import (
	"fmt"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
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

func (r *run) suspended() error {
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
