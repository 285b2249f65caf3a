package pool

import (
	"slices"
	"time"

	"github.com/lota-operator/lota/internal/runner"
)

const (
	// The first few in the line for memory ask again after lookAgain, and each further few after that much more, up to longestWait.
	few, lookAgain, longestWait = 4, time.Second, 30 * time.Second
	// One that is lateBy holds up nobody. It keeps its place for keptFor, since its objects need a turn to ask.
	lateBy, keptFor = 5 * time.Second, 5 * time.Minute
	// A process is not waited for to give way once it has been in a change for so many times the Patience.
	patiences = 6
)

// waiter is a process that is wanted, and for which there has been no memory. Its objects ask again and again, and hold nothing meanwhile.
type waiter struct {
	key key
	// due is when it should have been asked for again.
	due time.Time
	// firstSince is when it came to be the first in line, or has last made another process give way.
	firstSince time.Time
	// admitted lasts until it starts, since an object with several providers may have to wait for another.
	admitted bool
}

// recipeToWaitFor returns that of the process which a need is for, and false if that waits for no other.
func (p *Pool) recipeToWaitFor(provider *runner.Provider, need runner.Need) (recipe, bool) {
	r, err := recipeOf(provider, p.everything)
	if need == runner.ToChangeBesideFiles {
		r.key = r.key.ofAnyDirectory()
	}
	return r, err == nil && !provider.Process.Private
}

// Obstacle implements runner.Line. An operation that has begun is never refused.
func (p *Pool) Obstacle(provider *runner.Provider, need runner.Need) runner.Obstacle {
	r, mayWait := p.recipeToWaitFor(provider, need)
	if !mayWait {
		return runner.Obstacle{}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if need == runner.ToPlan {
		if wait := p.waitForMemory(r); wait > 0 {
			return runner.Obstacle{What: "memory, since the processes of other providers or accounts take all of the operator's --provider-memory", Again: wait}
		}
		return runner.Obstacle{}
	}
	busy := p.turns.inALongChange(r)
	if busy == nil || p.turns.taker(r) != nil {
		return runner.Obstacle{}
	}
	p.turns.reserve(r)
	what := "the end of a change that another of its processes is making, such as one with earlier settings"
	if need == runner.ToChangeBesideFiles {
		what = "the end of a change that another of its processes is making, since the module's files need one of their own"
	} else if busy.takesChangesOf(r) {
		what = "the end of a long change, and then for an object that was first in line and needs another of its processes"
	}
	return runner.Obstacle{What: what, Again: 2 * lookAgain}
}

// Expect implements runner.Line.
func (p *Pool) Expect(provider *runner.Provider, need runner.Need, planTakes time.Duration) {
	if r, mayWait := p.recipeToWaitFor(provider, need); mayWait {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.turns.expect(r, planTakes)
	}
}

// waitForMemory returns when to ask again for a recipe's process, or 0 if that may be used. First come is first served. The lock is held.
func (p *Pool) waitForMemory(r recipe) time.Duration {
	running := p.serving[r.key]
	if running != nil && (!running.givesWay || p.isStuck(running)) || p.starting[r.key] != nil {
		return 0
	}
	now := time.Now()
	w, ahead := p.placeInLine(r.key, now)
	switch wait := min(lookAgain*time.Duration(1+ahead/few), longestWait); {
	case running != nil && ahead == 0:
		running.givesWay = false
		p.leaveLine(r.key)
		return 0
	case w.admitted || running == nil && ahead < few && p.makeRoom(r, restTime):
		w.admitted, w.due = true, now
		return 0
	default:
		if w.due = now.Add(wait); ahead > 0 || w.firstSince.IsZero() {
			w.firstSince = now
		} else if now.Sub(w.firstSince) >= p.options.Patience {
			w.firstSince = now
			p.askToGiveWay()
		}
		return wait
	}
}

// placeInLine returns a key's waiter, which it adds if need be, and how many wait ahead of it.
func (p *Pool) placeInLine(k key, now time.Time) (_ *waiter, ahead int) {
	p.line = slices.DeleteFunc(p.line, func(w *waiter) bool { return now.Sub(w.due) > keptFor })
	for _, w := range p.line {
		if w.key == k {
			return w, ahead
		} else if !w.admitted && now.Sub(w.due) < lateBy {
			ahead++
		}
	}
	p.line = append(p.line, &waiter{key: k})
	return p.line[len(p.line)-1], ahead
}

func (p *Pool) leaveLine(k key) {
	p.line = slices.DeleteFunc(p.line, func(w *waiter) bool { return w.key == k })
}

// askToGiveWay sends the new work of the oldest shared process to the end of the line, so that it falls idle. A busy one never would.
func (p *Pool) askToGiveWay() {
	var oldest *process
	for k, s := range p.serving {
		if k.scope == p.everything && !s.givesWay && !p.isStuck(s) && (oldest == nil || s.born.Before(oldest.born)) {
			oldest = s
		}
	}
	if oldest != nil {
		oldest.givesWay = true
	}
}

// isStuck reports whether a process is in a change that may go on for long. Keeping work from it would free nothing.
func (p *Pool) isStuck(s *process) bool {
	return slices.ContainsFunc(p.turns.applying, func(t *turn) bool { return t.process == s && time.Since(t.began) >= patiences*p.options.Patience })
}
