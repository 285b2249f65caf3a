// Package pool keeps providers running and configured, and lends a process for each
// call to them. Both engines reach every provider through it.
package pool

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"

	"github.com/lota-operator/lota/internal/launch/supervisor"
	"github.com/lota-operator/lota/internal/runner"
)

const (
	// startTimeout covers configuring, which no one operation's deadline may cut short for the others.
	startTimeout = 5 * time.Minute
	// The wait before a restart doubles from firstDelay to longestDelay, and
	// starts over once nothing has gone wrong for forgiveAfter.
	firstDelay, longestDelay, forgiveAfter = 100 * time.Millisecond, 10 * time.Second, time.Minute
)

var errClosed = errors.New("the engine is shutting down")

// Options configure a Pool.
type Options struct {
	// Dir holds each process's working directory. Required.
	Dir string
	// Sandbox confines the providers.
	Sandbox bool
	// Log takes the log of each provider that has a LogLevel. Default: none.
	Log logr.Logger
	// MaxCalls is the number of calls after which a process is replaced, since providers leak memory. Default: 10,000.
	MaxCalls int64
	// MaxAgeAfterError is the age at which a process that has returned an error is replaced,
	// since the error may come from something that it has cached. Default: 1 minute.
	MaxAgeAfterError time.Duration
	// IdleTime is how long an unused process lives. Default: 5 minutes.
	IdleTime time.Duration
	// LongChange is the age from which a change is not waited for by those that its own process can make. Default: 2 seconds.
	LongChange time.Duration
	// MostMemory is the bytes that all processes together are kept within. Default: no limit.
	MostMemory int64
	// Patience is how long the first that waits for memory does so before a busy process has to give way. Default: 10 seconds.
	Patience time.Duration
	// StopGrace is how long an interrupted provider has to return what it has
	// done so far, before it is killed. Default: supervisor.InterruptGrace.
	StopGrace time.Duration
}

// Pool keeps one configured process for each recipe in use. It is safe for concurrent use.
type Pool struct {
	options Options
	// everything is the scope of the shared processes, and holds every other scope.
	everything *scope
	running    atomic.Int64

	// mu also guards every process and lease.
	mu sync.Mutex
	// serving takes new calls. starting will, once it is configured.
	serving, starting map[key]*process
	turns             turns
	setbacks          map[key]setback
	// sessions counts those that are open. With retiring, the process ends when the last is closed.
	sessions map[key]int
	retiring map[key]bool
	// traits are kept by binary.
	traits map[string]*Traits
	// alive has the processes that are configured, and sizes the memory that one of each binary has last had.
	alive map[*process]bool
	sizes map[string]int64
	// line has those that wait for memory, in the order in which they came.
	line []*waiter
}

// scope is what some processes live for: the whole pool, or one operation.
type scope struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	lives  sync.WaitGroup
	// dir, if set, is their working directory.
	dir string
}

func newScope(parent context.Context, dir string) *scope {
	s := &scope{dir: dir}
	s.ctx, s.cancel = context.WithCancelCause(parent)
	return s
}

// setback is a recipe's latest crash or failed start.
type setback struct {
	delay time.Duration
	until time.Time
	// err is nil after a crash.
	err error
}

// New returns a pool, which starts providers as they are needed. It must be closed.
func New(options Options) *Pool {
	options.MaxCalls = cmp.Or(options.MaxCalls, 10_000)
	options.MaxAgeAfterError = cmp.Or(options.MaxAgeAfterError, time.Minute)
	options.IdleTime = cmp.Or(options.IdleTime, 5*time.Minute)
	options.LongChange = cmp.Or(options.LongChange, 2*time.Second)
	options.Patience = cmp.Or(options.Patience, 10*time.Second)
	options.StopGrace = cmp.Or(options.StopGrace, supervisor.InterruptGrace)
	return &Pool{
		options: options, everything: newScope(context.Background(), ""),
		serving: map[key]*process{}, starting: map[key]*process{}, turns: turns{long: options.LongChange, moved: make(chan struct{})},
		setbacks: map[key]setback{}, sessions: map[key]int{}, retiring: map[key]bool{}, traits: map[string]*Traits{},
		alive: map[*process]bool{}, sizes: map[string]int64{},
	}
}

// Close interrupts what is still running, and returns once every process has ended.
func (p *Pool) Close() { p.closeScope(p.everything) }

func (p *Pool) closeScope(s *scope) {
	p.mu.Lock()
	s.cancel(errClosed)
	p.mu.Unlock()
	s.lives.Wait()
}

// Processes returns how many providers are running, those that start or drain included.
func (p *Pool) Processes() int { return int(p.running.Load()) }

// Retire lets the provider's shared process serve the sessions that are open, and end.
func (p *Pool) Retire(provider *runner.Provider) {
	if r, err := recipeOf(provider, p.everything); err == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.retiring[r.key] = true
		p.countSession(r.key, 0)
	}
}

// countSession needs the lock held.
func (p *Pool) countSession(k key, change int) {
	if p.sessions[k] += change; p.sessions[k] > 0 {
		return
	}
	if s := p.serving[k]; s != nil && p.retiring[k] {
		s.retire()
	}
	if s := p.starting[k]; s != nil && p.retiring[k] {
		s.unwanted = true
	}
	delete(p.sessions, k)
	delete(p.retiring, k)
}

// Validate has the provider check its settings. It uses a process of its own, so
// that a provider which no object needs holds no memory.
func (p *Pool) Validate(ctx context.Context, provider *runner.Provider) (warnings runner.Diagnostics, err error) {
	r, err := recipeOf(provider, p.everything)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	if p.everything.ctx.Err() != nil {
		p.mu.Unlock()
		return nil, errClosed
	}
	p.everything.lives.Add(1)
	p.mu.Unlock()
	defer p.everything.lives.Done()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.everything.ctx, cancel)()
	c, err := p.open(ctx, r)
	if err != nil {
		return warningsIn(err), err
	}
	p.end(c)
	return c.warnings, nil
}

// start returns the process that will serve r next. The lock is held.
func (p *Pool) start(r recipe) *process {
	if p.starting[r.key] == nil {
		p.makeRoom(r, 0)
		p.leaveLine(r.key)
		next := &process{pool: p, recipe: r, ready: make(chan struct{}), drained: make(chan struct{})}
		p.starting[r.key] = next
		delay := time.Until(p.setbacks[r.key].until)
		r.key.scope.lives.Add(1)
		p.everything.lives.Go(func() {
			defer r.key.scope.lives.Done()
			next.live(delay)
		})
	}
	p.starting[r.key].unwanted = false
	return p.starting[r.key]
}

// setBack delays the next start for k. The lock is held.
func (p *Pool) setBack(k key, err error) {
	maps.DeleteFunc(p.setbacks, func(_ key, s setback) bool { return time.Since(s.until) > forgiveAfter })
	delay := min(max(2*p.setbacks[k].delay, firstDelay), longestDelay)
	p.setbacks[k] = setback{delay: delay, until: time.Now().Add(delay), err: err}
}

// open starts a provider and has it check its settings.
func (p *Pool) open(ctx context.Context, r recipe) (*client, error) {
	started, err := startChild(p.options, r)
	if err != nil {
		return nil, err
	}
	p.running.Add(1)
	c := &client{child: started, settings: r.Package.Settings}
	p.mu.Lock()
	known := p.traits[r.Package.Binary]
	p.mu.Unlock()
	if err = c.introduce(ctx, known); err == nil {
		p.mu.Lock()
		p.traits[r.Package.Binary] = c.traits
		p.mu.Unlock()
	}
	if err == nil && !r.Unconfigured {
		err = c.validateSettings(ctx, r.settings)
	}
	if err != nil {
		p.end(c)
		return nil, startError{err, c.warnings}
	}
	return c, nil
}

// startError is a provider's refusal of its settings, with the warnings that came beside it.
type startError struct {
	error
	warnings runner.Diagnostics
}

func (e startError) Unwrap() error { return e.error }

func warningsIn(err error) runner.Diagnostics {
	failed, _ := errors.AsType[startError](err)
	return failed.warnings
}

func (p *Pool) end(c *client) {
	c.kill()
	p.running.Add(-1)
}
