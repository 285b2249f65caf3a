package reconcile

import (
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/problem"
)

// obstacleDelay is the time after which an object that waits for a provider's process looks again.
const obstacleDelay = time.Second

// obstacle returns a problem if the job's next plan, or with change its next change, would have to wait for a process. It
// then waits outside its turn. A check of an object that is Ready says nothing of that, since nothing is wrong with it.
func (j job) obstacle(change bool) error {
	if j.Obstacle == nil || j.Speculative {
		return nil
	}
	for _, p := range j.call.Providers {
		switch what := j.Obstacle(p.Provider, change); {
		case what == "":
		case j.Object.IsReady() && !change:
			return problem.ErrStale
		default:
			return problem.New(v1alpha1.ReasonProgressing, "Waiting for %s, to use %s", what, p.Binding.Provider).Advise(problem.AdviceWait)
		}
	}
	return nil
}
