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
	// change is set if the call applies one.
	change *turn

	wanted   bool
	unwatch  func() bool
	released chan struct{}
}

// obstacle is what a call waits for: a process that is starting, or its turn.
type obstacle struct {
	starting *process
	turn     <-chan struct{}
}

// acquireTurn is acquire for a call that applies a change.
func (s *Session) acquireTurn(ctx context.Context) (*lease, error) {
	change := &turn{recipe: s.recipe}
	l, err := s.acquire(ctx, change)
	if err != nil {
		s.pool.mu.Lock()
		defer s.pool.mu.Unlock()
		s.pool.turns.end(change)
	}
	return l, err
}

// acquire waits for a configured process that may take the call. The lease must be released.
func (s *Session) acquire(ctx context.Context, change *turn) (*lease, error) {
	var awaited *process
	for ctx.Err() == nil {
		l, blocked, err := s.tryAcquire(ctx, change, awaited)
		switch awaited = blocked.starting; {
		case l != nil || err != nil:
			return l, err
		case awaited == nil:
			select {
			case <-blocked.turn:
			case <-time.After(s.pool.options.LongChange / 4): // one that it waits for may be long by then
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
func (s *Session) tryAcquire(ctx context.Context, change *turn, awaited *process) (*lease, obstacle, error) {
	p, r := s.pool, s.recipe
	p.mu.Lock()
	defer p.mu.Unlock()
	switch old := p.serving[r.key]; {
	case old == nil:
	case old.client.lost.Load():
		old.crashed()
	case old != awaited && (time.Since(old.born) >= r.maxAge() || old.client.files.Replaced()):
		old.retire()
	}
	serving := p.serving[r.key]
	switch last := p.setbacks[r.key]; {
	case r.key.scope.ctx.Err() != nil:
		return nil, obstacle{}, errClosed
	case serving == nil && last.err != nil && time.Now().Before(last.until):
		return nil, obstacle{}, last.err
	case serving == nil:
		return nil, obstacle{starting: p.start(r)}, nil
	}
	if change != nil {
		if serving = p.turns.begin(change, serving); serving == nil {
			return nil, obstacle{turn: p.turns.moved}, nil
		}
	}
	l := &lease{process: serving, session: s, change: change, wanted: true, released: make(chan struct{})}
	serving.wanted++
	serving.leases[l] = struct{}{}
	l.unwatch = context.AfterFunc(ctx, func() { l.abandon(ctx) })
	return l, obstacle{}, nil
}

// letGo needs the pool's lock held.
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
	if l.change != nil || errors.Is(errors.Join(ctx.Err(), context.Cause(ctx)), context.DeadlineExceeded) {
		l.process.mustStop = true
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
	if l.change != nil {
		p.turns.end(l.change)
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
