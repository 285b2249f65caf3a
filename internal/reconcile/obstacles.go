package reconcile

import (
	"slices"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
)

// obstacle returns a problem if the job would have to wait for a process to apply a plan, or with none to make one, and when to
// look again. It then waits outside its turn. A check of an object that is Ready says nothing of that, since nothing is wrong with it.
func (j job) obstacle(toApply *plan) (again time.Duration, err error) {
	if j.Obstacle == nil || j.Speculative {
		return 0, nil
	}
	// Each provider is asked, since asking is what keeps the object's place in line for it.
	for _, p := range j.call.Providers {
		need := runner.ToChange
		if toApply == nil {
			need = runner.ToPlan
		} else if slices.Contains(toApply.BesideFiles, p.Binding.Name) {
			need = runner.ToChangeBesideFiles
		}
		switch o := j.Obstacle(p.Provider, need); {
		case o.What == "" || err != nil && o.Again >= again:
		case j.Object.IsReady() && need == runner.ToPlan:
			again, err = o.Again, problem.ErrStale
		default:
			again, err = o.Again, problem.New(v1alpha1.ReasonProgressing, "Waiting for %s, to use %s", o.What, p.Binding.Provider).Advise(problem.AdviceWait)
		}
	}
	return again, err
}
