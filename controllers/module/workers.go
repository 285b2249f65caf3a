package module

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/rollout"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
)

// gatherDelay lets one run of a LotaModule take in several pieces of news.
const gatherDelay = 100 * time.Millisecond

// editDelay lets an object's own edit go before its next trial.
const editDelay = 2 * time.Second

// triers is how many trials run at once. Each runs a CLI, and edits must still get the CPU.
const triers = 2

// workers is what one LotaModule's rollout has under way: its trials, and the tickets that it has given out. A restart only repeats them.
type workers struct {
	ctx     context.Context
	objects Objects
	// wake queues the LotaModule.
	wake func()

	mu sync.Mutex
	// serial is that of the rollout that the entries are for.
	serial  int
	entries map[object.Key]*entry
	// queue has the trials that are due, and running counts the goroutines that take from it.
	queue     []func()
	running   int
	withdrawn []object.Key
}

// entry is about one object.
type entry struct {
	// trial counts for as long as the object is as basis says, and if it has failed, until retryAt.
	trial   *rollout.Trial
	basis   basis
	retryAt time.Time
	// tries and worked are as in a rollout.Member, and setbacks counts the trials and the tickets that have come to nothing.
	tries, setbacks int
	worked, trying  bool

	ticket *catalog.Ticket
	// moved is the pin that a run has ended with. The cache may not have it yet.
	moved *state.Pin
}

// basis is what a trial is made again for.
type basis struct {
	object, module int64
	ready          bool
	request        string
}

// follow has the object tried again if its trial may be out of date. One that the revision has broken counts as broken until then.
func (e *entry) follow(now basis) {
	if e.ticket != nil { // its status is then about the new revision
		now.ready = e.basis.ready
	}
	retryAt := time.Now()
	e.worked = e.worked && now.object == e.basis.object && now.request == e.basis.request
	switch {
	case now == e.basis:
		return
	case now.module != e.basis.module || now.request != e.basis.request:
		e.tries = 0
	case now.object != e.basis.object:
		e.tries, retryAt = e.tries+1, retryAt.Add(editDelay)
	}
	if e.basis, e.retryAt = now, retryAt; e.trial != nil && e.trial.Finding != rollout.Breaks {
		e.trial = nil
	}
}

func newWorkers(ctx context.Context, objects Objects, wake func()) *workers {
	return &workers{ctx: ctx, objects: objects, wake: wake, entries: map[object.Key]*entry{}}
}

// inform returns the members with their trials and their tickets. Generation is the LotaModule's.
func (w *workers) inform(members []rollout.Member, objects map[object.Key]*object.Object, p rollout.Progress, generation int64) []rollout.Member {
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, e := range w.entries {
		if objects[key] == nil || w.serial != p.Serial {
			w.withdraw(key, e)
			delete(w.entries, key)
		}
	}
	w.serial, members = p.Serial, slices.Clone(members)
	for i := range members {
		m, o := &members[i], objects[members[i].Key]
		e := w.entries[m.Key]
		if e == nil && m.Pin.Revision == p.To {
			continue
		} else if e == nil {
			e = &entry{}
			w.entries[m.Key] = e
		}
		if e.moved != nil && (m.Pin.Revision != p.To || m.Pin.Arrival == state.ArrivalBegun) {
			m.Pin = *e.moved
		} else {
			e.moved = nil
		}
		e.follow(basis{o.Generation, generation, o.IsReady(), p.Request})
		if m.Trial, m.Tries, m.Worked, m.Ticket = e.trial, e.tries, e.worked, nil; e.ticket != nil {
			m.Ticket = &e.ticket.Ticket
		}
	}
	return members
}

func (w *workers) withdraw(key object.Key, e *entry) {
	if e.ticket != nil {
		e.ticket, w.withdrawn = nil, append(w.withdrawn, key)
	}
}

// takeWithdrawn returns the objects that have lost a ticket without moving, and so have a status about the wrong revision.
func (w *workers) takeWithdrawn() (keys []object.Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	keys, w.withdrawn = w.withdrawn, nil
	return keys
}

// issue gives out just these tickets. One that is as it was stays the same one.
func (w *workers) issue(wanted map[object.Key]rollout.Ticket) map[object.Key]*catalog.Ticket {
	w.mu.Lock()
	defer w.mu.Unlock()
	issued := map[object.Key]*catalog.Ticket{}
	for key, e := range w.entries {
		switch ticket, has := wanted[key]; {
		case !has:
			w.withdraw(key, e)
			continue
		case e.ticket == nil && (e.moved != nil || e.trial == nil): // it has been answered since the decision
			continue
		case e.ticket == nil || e.ticket.Ticket != ticket:
			e.ticket = w.newTicket(key, e, ticket)
		}
		issued[key] = e.ticket
	}
	return issued
}

func (w *workers) newTicket(key object.Key, e *entry, terms rollout.Ticket) *catalog.Ticket {
	ticket := &catalog.Ticket{Ticket: terms}
	ticket.Answer = func(pin state.Pin) {
		w.mu.Lock()
		defer w.mu.Unlock()
		defer w.wake()
		switch {
		case pin.Rollout == terms.Rollout:
			e.moved, e.ticket = &pin, nil
		case e.ticket == ticket:
			w.withdraw(key, e)
			e.tries, e.setbacks = e.tries+1, e.setbacks+1
			e.trial, e.retryAt = nil, time.Now().Add(schedule.Retry(e.setbacks))
		}
	}
	return ticket
}

// try starts the trials that are due. It returns the time until the next one is, or 0.
func (w *workers) try(members []rollout.Member, objects map[object.Key]*object.Object, served *catalog.Module) (again time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range members {
		e := w.entries[m.Key]
		switch {
		case e == nil || e.trying || m.Resting || m.Pin.Revision == served.Revisions.To || e.trial != nil && e.retryAt.IsZero():
		case time.Until(e.retryAt) > 0:
			again = soonest(again, time.Until(e.retryAt))
		default:
			o, asked := objects[m.Key], e.basis
			e.trying, w.queue = true, append(w.queue, func() { w.tryOne(e, asked, o, served, m.Pin) })
		}
	}
	for ; w.running < min(triers, len(w.queue)); w.running++ {
		go w.work()
	}
	return again
}

func (w *workers) work() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.queue) > 0 {
		next := w.queue[0]
		w.queue = w.queue[1:]
		w.mu.Unlock()
		next()
		w.mu.Lock()
	}
	w.running--
}

func (w *workers) isWanted(key object.Key, e *entry, asked basis) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.entries[key] == e && e.basis == asked
}

func (w *workers) tryOne(e *entry, asked basis, o *object.Object, served *catalog.Module, pin state.Pin) {
	var trial rollout.Trial
	if w.isWanted(o.Key(), e, asked) {
		trial = w.compare(o, served, pin)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.wake()
	if e.trying = false; e.basis != asked {
		return
	}
	if e.trial, e.tries, e.retryAt = &trial, max(e.tries, 1), (time.Time{}); trial.Works() {
		e.worked = true
	} else {
		e.setbacks++
		e.retryAt = time.Now().Add(schedule.Retry(e.setbacks + 3))
	}
}

// compare blames the new revision for a failure only if the object can be planned on its own, and the failure then comes again.
func (w *workers) compare(o *object.Object, served *catalog.Module, pin state.Pin) rollout.Trial {
	next, own := served.At(served.Revisions.Versions[served.Revisions.To]), served.Revisions.Versions[pin.Revision]
	trial := w.objects.Try(w.ctx, o, next)
	if trial.Finding != rollout.Breaks {
		return trial
	}
	if own == nil || !new(w.objects.Try(w.ctx, o, served.At(own))).Works() {
		trial.Finding = rollout.Unfit
		return trial
	}
	return w.objects.Try(w.ctx, o, next)
}
