package pool

import (
	"context"
	"sync/atomic"
	"time"
)

// process is one provider's life in the pool: it starts, serves, and is then
// retired, which means that it finishes what it has and takes nothing new.
type process struct {
	pool   *Pool
	recipe recipe

	// ready is closed once client or startErr is set.
	ready    chan struct{}
	client   *client
	startErr error
	// drained is closed once it is retired and nobody waits for an answer.
	drained chan struct{}
	// stopped says that it has been told to cancel its calls.
	stopped atomic.Bool

	// born is just before it was configured, which is when providers make their credentials.
	born time.Time

	// The rest is guarded by the pool's lock.
	lastUsed time.Time
	// wanted counts the leases whose context has not ended.
	wanted  int
	leases  map[*lease]struct{}
	retired bool
	erred   bool
	// mustStop says that it has a call which has to be interrupted.
	mustStop bool
	// unwanted says that it is to be retired as soon as it has started.
	unwanted bool
	// givesWay says that others have waited long for its memory.
	givesWay bool
}

func (s *process) scope() *scope { return s.recipe.key.scope }

func (s *process) live(delay time.Duration) {
	s.client, s.startErr = s.configure(delay)
	s.takeOver()
	if s.startErr != nil {
		return
	}
	defer s.pool.end(s.client)
	defer s.leave()
	s.serve()
	s.interrupt()
}

func (s *process) configure(delay time.Duration) (*client, error) {
	select {
	case <-time.After(delay):
	case <-s.scope().ctx.Done():
		return nil, errClosed
	}
	ctx, cancel := context.WithTimeout(s.scope().ctx, startTimeout)
	defer cancel()
	c, err := s.pool.open(ctx, s.recipe)
	if err != nil {
		return nil, err
	}
	if s.born = time.Now(); s.recipe.Unconfigured {
		return c, nil
	}
	if err := c.configure(ctx, s.recipe.settings); err != nil {
		s.pool.end(c)
		return nil, startError{err, c.warnings}
	}
	return c, nil
}

// takeOver retires the process before it, which goes on serving if this one failed to start.
func (s *process) takeOver() {
	p, k := s.pool, s.recipe.key
	p.mu.Lock()
	defer p.mu.Unlock()
	defer close(s.ready)
	delete(p.starting, k)
	if s.startErr != nil {
		p.setBack(k, s.startErr)
		return
	}
	if old := p.serving[k]; old != nil {
		old.retire()
	}
	s.lastUsed, s.leases = time.Now(), map[*lease]struct{}{}
	if p.serving[k], p.alive[s] = s, true; s.unwanted {
		s.retire()
	}
}

func (s *process) leave() {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	delete(s.pool.alive, s)
}

// serve returns when the process is drained or dead, or its scope is closed.
func (s *process) serve() {
	idle := time.NewTimer(s.pool.options.IdleTime)
	defer idle.Stop()
	for {
		select {
		case <-idle.C:
			idle.Reset(s.retireIfIdle())
		case <-s.client.exited:
			s.pool.mu.Lock()
			defer s.pool.mu.Unlock()
			s.crashed()
			return
		case <-s.drained:
			return
		case <-s.scope().ctx.Done():
			return
		}
	}
}

// retireIfIdle returns when to look again.
func (s *process) retireIfIdle() time.Duration {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if s.wanted == 0 {
		if left := s.pool.options.IdleTime - time.Since(s.lastUsed); left > 0 {
			return left
		}
		s.retire()
	}
	return s.pool.options.IdleTime
}

// interrupt stops the calls that are left, and waits a while for their partial results.
func (s *process) interrupt() {
	var unfinished []*lease
	s.pool.mu.Lock()
	s.retire()
	for l := range s.leases {
		unfinished = append(unfinished, l)
	}
	s.pool.mu.Unlock()
	if len(unfinished) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.pool.options.StopGrace)
	defer cancel()
	s.stopped.Store(true)
	_ = s.client.stop(ctx) // a provider that cannot be told is killed all the same
	for _, l := range unfinished {
		select {
		case <-l.released:
		case <-ctx.Done():
		}
	}
}

// All that follows needs the pool's lock held.

// takesChangesOf reports whether it can make a recipe's changes, retired or not.
func (s *process) takesChangesOf(r recipe) bool {
	return s.recipe.key == r.key && s.wanted > 0 && !s.mustStop && !s.client.lost.Load()
}

func (s *process) crashed() {
	if !s.retired {
		s.pool.setBack(s.recipe.key, nil)
		s.retire()
	}
}

func (s *process) retire() {
	if !s.retired {
		s.retired = true
		delete(s.pool.serving, s.recipe.key)
		s.settle()
	}
}

// settle is called when retired or wanted has changed. A retired process is wanted anew only while it still is.
func (s *process) settle() {
	if s.retired && s.wanted == 0 {
		close(s.drained)
	}
}

// worn reports whether a successor should start. That is a little before maxAge, so that no call has to wait for one.
func (s *process) worn(maxAge time.Duration) bool {
	options, age := s.pool.options, time.Since(s.born)
	return age > maxAge-maxAge/10 || s.erred && age > options.MaxAgeAfterError || s.client.calls.Load() >= options.MaxCalls
}
