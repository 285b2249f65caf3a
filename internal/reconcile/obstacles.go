package reconcile

import (
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
)

// An object that would have to wait for a provider's process does so outside its turn: its run ends, and it looks again later.

// turnedAway is what is remembered of a plan that could not be applied, so that a look costs no new one. It is never changed in place.
type turnedAway struct {
	needs      runner.Needs
	generation int64
	at         time.Time
	planTook   time.Duration
}

// planAgainAfter bounds how long an object waits to make a change that its sources may no longer ask for.
const planAgainAfter = 5 * time.Minute

// waitToPlan returns a problem if a plan would have to wait, or would be turned away as the last one was.
func (j job) waitToPlan(f findings) (findings, error) {
	if j.Line == nil || j.Speculative {
		return f, nil
	}
	if last := f.memory.turnedAway; last != nil && last.generation == j.Object.Generation {
		if again, err := j.obstacle(last.needs); err != nil && j.Clock.Now().Sub(last.at) < planAgainAfter {
			f.again = again
			return f, err
		}
		j.claim(last.needs, max(last.planTook, time.Second))
	}
	f.memory.turnedAway = nil
	all := runner.Needs{}
	for _, p := range j.call.Providers {
		all[p.Binding.Name] = runner.ToPlan
	}
	if again, err := j.obstacle(all); err != nil {
		if f.again = again; j.Object.IsReady() { // it is a check, and nothing is wrong with the object
			return f, problem.ErrStale
		}
		return f, err
	}
	return f, nil
}

// waitToApply returns a problem if a plan's changes would have to wait.
func (j job) waitToApply(p plan, r Result) (Result, error) {
	if j.Line == nil || len(p.Changes) == 0 {
		return r, nil
	}
	if again, err := j.obstacle(p.Needs); err != nil {
		now := j.Clock.Now()
		r.Again, r.Memory.turnedAway = again, &turnedAway{needs: p.Needs, generation: j.Object.Generation, at: now, planTook: now.Sub(j.began)}
		return r, err
	}
	j.claim(p.Needs, 0)
	return r, nil
}

// claim keeps the object's places in line until it has planned. At a mere look it must not, or an idle provider would stay so while another is busy.
func (j job) claim(needs runner.Needs, planTakes time.Duration) {
	for _, p := range j.call.Providers {
		if need, needed := needs[p.Binding.Name]; needed {
			j.Line.Expect(p.Provider, need, planTakes)
		}
	}
}

// obstacle returns the one that is to be looked at again first. Each provider is asked, since that keeps the object's place in line for it.
func (j job) obstacle(needs runner.Needs) (again time.Duration, err error) {
	for _, p := range j.call.Providers {
		need, needed := needs[p.Binding.Name]
		if !needed {
			continue
		}
		if o := j.Line.Obstacle(p.Provider, need); o.What != "" && (err == nil || o.Again < again) {
			again, err = o.Again, problem.New(v1alpha1.ReasonProgressing, "Waiting for %s, to use %s", o.What, p.Binding.Provider).Advise(problem.AdviceWait)
		}
	}
	return again, err
}
