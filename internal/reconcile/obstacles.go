package reconcile

import (
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/problem"
)

// obstacle returns a problem if the job's next plan, or with change its next change, would have to wait for a process, and when to
// look again. It then waits outside its turn. A check of an object that is Ready says nothing of that, since nothing is wrong with it.
func (j job) obstacle(change bool) (time.Duration, error) {
	if j.Obstacle == nil || j.Speculative {
		return 0, nil
	}
	for _, p := range j.call.Providers {
		switch o := j.Obstacle(p.Provider, change); {
		case o.What == "":
		case j.Object.IsReady() && !change:
			return o.Again, problem.ErrStale
		default:
			return o.Again, problem.New(v1alpha1.ReasonProgressing, "Waiting for %s, to use %s", o.What, p.Binding.Provider).Advise(problem.AdviceWait)
		}
	}
	return 0, nil
}
