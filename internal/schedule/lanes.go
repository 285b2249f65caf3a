package schedule

import (
	"container/list"
	"sync"
	"time"

	"github.com/lota-operator/lota/internal/object"
)

// Lanes gives each provider a number of turns. An object without a turn is parked, and holds no worker, so a slow provider
// cannot starve another. Urgent work goes first, to the namespace that has the fewest turns. Routine work goes in
// the order in which it came, and never takes more than half of the turns. It is safe for concurrent use.
type Lanes struct {
	wake func(object.Key)

	mu    sync.Mutex
	lanes map[object.Key]*lane
	turns map[object.Key]*turn
	// arrivals counts all that have joined a queue, or have gone to its end.
	arrivals int
}

// Limit is the turns of a provider.
type Limit struct {
	Turns int
	// Shared says that it serves several namespaces.
	Shared bool
}

// OfANamespace returns how many one may hold. Of shared turns, a quarter is left for the others.
func (l Limit) OfANamespace() int {
	if !l.Shared {
		return l.Turns
	}
	return max(l.Turns-max(l.Turns/4, 1), 1)
}

type lane struct {
	provider         object.Key
	limit            Limit
	running, routine int
	teams            map[string]*team
}

// team is the objects of one namespace that have a turn in a lane, or wait for one.
type team struct {
	running           int
	urgentQ, routineQ list.List
	// place is its own in the line for urgent turns, and since is when it first got one in that place.
	place int
	since time.Time
}

// keepPlace is how long a team goes before others that hold as many turns. Each may need a process of its own, which takes seconds to start.
const keepPlace = 10 * time.Second

// turn is held by an object, or waited for while parked is set.
type turn struct {
	key     object.Key
	lane    *lane
	team    *team
	urgent  bool
	arrival int
	parked  *list.Element
}

// NewLanes returns Lanes that call wake, which must not block, when a parked object gets its turn.
func NewLanes(wake func(object.Key)) *Lanes {
	return &Lanes{wake: wake, lanes: map[object.Key]*lane{}, turns: map[object.Key]*turn{}}
}

// Acquire reports whether the object has a turn in its provider's lane, and parks it if not.
func (l *Lanes) Acquire(key, provider object.Key, limit Limit, urgent bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.turns[key]
	if t != nil && (t.lane.provider != provider || t.parked != nil && urgent && !t.urgent) {
		l.drop(t)
		t = nil
	}
	if t == nil {
		t = l.park(key, provider, urgent)
	}
	t.lane.limit = limit
	l.advance(t.lane, t)
	return t.parked == nil
}

func (l *Lanes) park(key, provider object.Key, urgent bool) *turn {
	if l.arrivals++; l.lanes[provider] == nil {
		l.lanes[provider] = &lane{provider: provider, teams: map[string]*team{}}
	}
	lane := l.lanes[provider]
	if lane.teams[key.Namespace] == nil {
		lane.teams[key.Namespace] = &team{place: l.arrivals}
	}
	t := &turn{key: key, lane: lane, team: lane.teams[key.Namespace], urgent: urgent, arrival: l.arrivals}
	t.parked, l.turns[key] = t.queue().PushBack(t), t
	return t
}

// Release gives up the object's turn, or its place in the queue.
func (l *Lanes) Release(key object.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t := l.turns[key]; t != nil {
		l.drop(t)
	}
}

// Busy reports whether any object of the provider has a turn.
func (l *Lanes) Busy(provider object.Key) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lanes[provider] != nil
}

func (t *turn) queue() *list.List {
	if t.urgent {
		return &t.team.urgentQ
	}
	return &t.team.routineQ
}

func (t *turn) count(n int) {
	if t.lane.running, t.team.running = t.lane.running+n, t.team.running+n; !t.urgent {
		t.lane.routine += n
	}
}

func (l *Lanes) drop(t *turn) {
	delete(l.turns, t.key)
	if t.parked != nil {
		t.queue().Remove(t.parked)
	} else {
		t.count(-1)
	}
	if own := t.team; own.running+own.urgentQ.Len()+own.routineQ.Len() == 0 {
		delete(t.lane.teams, t.key.Namespace)
	} else if !own.since.IsZero() && time.Since(own.since) > keepPlace {
		l.arrivals++
		own.place, own.since = l.arrivals, time.Time{}
	}
	if l.advance(t.lane, nil); t.lane.running == 0 {
		delete(l.lanes, t.lane.provider)
	}
}

// advance hands out free turns, and wakes who gets one unless that is the caller.
func (l *Lanes) advance(lane *lane, caller *turn) {
	for lane.running < lane.limit.Turns {
		t := lane.next()
		if t == nil {
			return
		}
		if t.queue().Remove(t.parked); t.team.since.IsZero() {
			t.team.since = time.Now()
		}
		t.parked = nil
		if t.count(1); t != caller {
			l.wake(t.key)
		}
	}
}

// next returns who gets a free turn, or nil.
func (l *lane) next() *turn {
	var urgent, routine *turn
	for _, team := range l.teams {
		if team.running >= l.limit.OfANamespace() {
			continue
		}
		if first := team.urgentQ.Front(); first != nil && (urgent == nil || team.goesBefore(urgent.team)) {
			urgent = first.Value.(*turn)
		}
		if first := team.routineQ.Front(); first != nil && (routine == nil || first.Value.(*turn).arrival < routine.arrival) {
			routine = first.Value.(*turn)
		}
	}
	if urgent != nil || l.routine >= max(1, l.limit.Turns/2) {
		return urgent
	}
	return routine
}

func (t *team) goesBefore(other *team) bool {
	return t.running < other.running || t.running == other.running && t.place < other.place
}
