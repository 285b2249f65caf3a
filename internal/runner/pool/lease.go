package pool

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// lease is one call's hold on a process.
type lease struct {
	process *process
	session *Session
	// changes says that the call applies a change.
	changes bool

	wanted   bool
	unwatch  func() bool
	released chan struct{}
}

// changes are the applies that one process is in.
type changes struct {
	count int
	// names are those of the providers that asked for them.
	names map[string]bool
	// ended is closed when the last has ended.
	ended chan struct{}
	// outwaited are the processes that have waited long enough for that.
	outwaited map[*process]bool
}

// obstacle is what a call waits for: a process that is starting, or another one's changes.
type obstacle struct {
	starting *process
	changes  <-chan struct{}
}

// acquire waits for a configured process that may take the call. The lease must be released.
func (s *Session) acquire(ctx context.Context, changes bool) (*lease, error) {
	var awaited *process
	var patience <-chan time.Time
	for patient := true; ctx.Err() == nil; {
		l, blocked, err := s.tryAcquire(ctx, changes, patient, awaited)
		switch awaited = blocked.starting; {
		case l != nil || err != nil:
			return l, err
		case awaited == nil:
			if patience == nil {
				patience = time.After(s.pool.options.HandoverTime)
			}
			select {
			case <-blocked.changes:
			case <-patience:
				patient = false
			case <-ctx.Done():
			}
		default:
			select {
			case <-awaited.ready:
				if awaited.startErr != nil {
					return nil, awaited.startErr
				}
			case <-ctx.Done():
			}
		}
	}
	return nil, fmt.Errorf("waiting for the provider: %w", context.Cause(ctx))
}

// tryAcquire takes the process that the caller has just waited for at any age: no younger one can be had.
func (s *Session) tryAcquire(ctx context.Context, changes, patient bool, awaited *process) (*lease, obstacle, error) {
	p, r := s.pool, s.recipe
	p.mu.Lock()
	defer p.mu.Unlock()
	serving := p.serving[r.key]
	if serving != nil && serving != awaited && time.Since(serving.born) >= r.maxAge() {
		serving.retire()
		serving = nil
	}
	switch last := p.setbacks[r.key]; {
	case r.key.scope.ctx.Err() != nil:
		return nil, obstacle{}, errClosed
	case serving == nil && last.err != nil && time.Now().Before(last.until):
		return nil, obstacle{}, last.err
	case serving == nil:
		return nil, obstacle{starting: p.start(r)}, nil
	}
	l := &lease{process: serving, session: s, changes: changes, wanted: true, released: make(chan struct{})}
	if l.takesTurns() {
		if earlier := l.earlierChanges(patient); earlier != nil {
			return nil, obstacle{changes: earlier.ended}, nil
		}
		l.beginChange()
	}
	serving.wanted++
	serving.leases[l] = struct{}{}
	l.unwatch = context.AfterFunc(ctx, func() { l.abandon(ctx) })
	return l, obstacle{}, nil
}

// takesTurns, earlierChanges, beginChange, endChange and letGo need the pool's lock held.

func (l *lease) takesTurns() bool { return l.changes && !l.session.recipe.Process.Private }

// earlierChanges returns what another process of this provider is applying, unless that has been waited for
// long enough. Providers guard a shared parent with locks in their own memory, which a second process would pass.
func (l *lease) earlierChanges(patient bool) *changes {
	p, r := l.process.pool, l.session.recipe
	for other, c := range p.changing {
		if other == l.process || other.recipe.key.digest != r.key.digest && (r.Name == "" || !c.names[r.Name]) {
			continue
		}
		if !patient {
			c.outwaited[l.process] = true
		}
		if !c.outwaited[l.process] {
			return c
		}
	}
	return nil
}

func (l *lease) beginChange() {
	changing := l.process.pool.changing
	if changing[l.process] == nil {
		changing[l.process] = &changes{names: map[string]bool{}, outwaited: map[*process]bool{}, ended: make(chan struct{})}
	}
	changing[l.process].count++
	changing[l.process].names[l.session.recipe.Name] = true
}

func (l *lease) endChange() {
	changing := l.process.pool.changing
	c := changing[l.process]
	if c.count--; c.count == 0 {
		close(c.ended)
		delete(changing, l.process)
	}
}

func (l *lease) letGo() {
	if l.wanted {
		l.wanted = false
		l.process.wanted--
		l.process.settle()
	}
}

// abandon is for a call whose context has ended. A change, or a call that hangs, has to be stopped.
// The protocol can only stop all calls at once, so that waits until the others have finished or ended too.
func (l *lease) abandon(ctx context.Context) {
	l.process.pool.mu.Lock()
	defer l.process.pool.mu.Unlock()
	if l.changes || errors.Is(ctx.Err(), context.DeadlineExceeded) {
		l.process.retire()
	}
	l.letGo()
}

// release ends the call.
func (l *lease) release(failed bool) {
	s, p, r := l.process, l.process.pool, l.session.recipe
	l.unwatch()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(s.leases, l)
	close(l.released)
	if l.takesTurns() {
		l.endChange()
	}
	s.lastUsed, s.erred = time.Now(), s.erred || failed
	switch {
	case s.client.lost.Load():
		s.crashed()
	case !s.retired && s.worn(r.maxAge()) && r.key.scope.ctx.Err() == nil:
		p.start(r)
	}
	l.letGo()
}
