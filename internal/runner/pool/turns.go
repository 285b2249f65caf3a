package pool

import (
	"slices"
	"time"
)

// turns keeps two processes of one provider from applying changes at once. Providers guard a shared
// parent with locks in their own memory, which a second process would pass. It needs the pool's lock held.
type turns struct {
	// long is the time after which others no longer wait for a change to end, if they can be made beside it.
	long time.Duration
	// line has the changes that wait, in the order in which they came.
	line, applying []*turn
	// moved is closed and replaced whenever a change that waits should look again.
	moved chan struct{}
}

// turn is one call that applies a change.
type turn struct {
	recipe recipe
	// came is when it was put in line.
	came time.Time
	// reservedUntil is set if it only keeps a place for an object that waits outside, and letIn once that has begun its apply.
	reservedUntil time.Time
	letIn         bool
	// process and began are set once it has begun.
	process *process
	began   time.Time
	// called says that its process has been given the turn, so that it need not keep its place in line.
	called bool
}

// begin starts a change, and returns the process to make it in: the given one, or a predecessor
// that is in a long change. Or it puts the change in line and returns nil. Either way, end must follow.
func (all *turns) begin(t *turn, in *process) *process {
	if i := all.placeFor(t.recipe); i >= 0 && !slices.Contains(all.line, t) {
		t.came, t.called, all.line[i] = all.line[i].came, all.line[i].called, t
	}
	if busy := all.taker(t.recipe); busy != nil {
		in = busy
	} else if all.heldUp(t, in) || all.behind(t) {
		if !slices.Contains(all.line, t) {
			t.came, all.line = time.Now(), append(all.line, t)
		}
		return nil
	}
	// One process can take all its changes at once, or two busy ones would get through only one at a time.
	for _, other := range all.line {
		other.called = other.called || !t.called && other != t && other.recipe.key == t.recipe.key
	}
	all.end(t)
	t.process, t.began, all.applying = in, time.Now(), append(all.applying, t)
	return in
}

// A place is kept for reservedFor after each time that it is asked for. While its object plans again, it is kept for twice
// as long as that has taken, up to longestReserved. The apply then has handOver to take it: its first changes may not need it.
const reservedFor, longestReserved, handOver = 15 * time.Second, 2 * time.Minute, 3 * time.Second

// reserve keeps a place in line for a change that has been turned away.
func (all *turns) reserve(r recipe) {
	i := all.reserved(r.key)
	if i < 0 {
		i, all.line = len(all.line), append(all.line, &turn{recipe: r, came: time.Now()})
	}
	all.line[i].reservedUntil = time.Now().Add(reservedFor)
}

// expect keeps the place of a change that comes after a plan which takes so long.
func (all *turns) expect(r recipe, planTakes time.Duration) {
	if i := all.reserved(r.key); i >= 0 {
		place := all.line[i]
		place.reservedUntil, place.letIn = time.Now().Add(min(2*planTakes+handOver, longestReserved)), place.letIn || planTakes == 0
	}
}

// reserved returns the place that is kept under a key, or -1. It gives up those that have not been taken in time.
func (all *turns) reserved(k key) int {
	all.line = slices.DeleteFunc(all.line, func(t *turn) bool { return !t.reservedUntil.IsZero() && time.Now().After(t.reservedUntil) })
	return slices.IndexFunc(all.line, func(t *turn) bool { return !t.reservedUntil.IsZero() && t.recipe.key == k })
}

// placeFor returns the kept place that a change may take, or -1. A module that is at work must not take that of one which waits.
func (all *turns) placeFor(r recipe) int {
	if r.key.scope.dir != "" {
		if i := all.reserved(r.key.ofAnyDirectory()); i >= 0 && all.line[i].letIn {
			return i
		}
	}
	return all.reserved(r.key)
}

// end takes out a change, whether it has begun or not.
func (all *turns) end(t *turn) {
	is := func(other *turn) bool { return other == t }
	if all.line, all.applying = slices.DeleteFunc(all.line, is), slices.DeleteFunc(all.applying, is); len(all.line) > 0 {
		close(all.moved)
		all.moved = make(chan struct{})
	}
}

// inALongChange returns the process that a recipe takes turns with, if one is in a long change.
func (all *turns) inALongChange(r recipe) *process {
	for _, other := range all.applying {
		if other.recipe.takesTurnsWith(r) && time.Since(other.began) >= all.long {
			return other.process
		}
	}
	return nil
}

// taker returns the process that is in a long change, if it can make a recipe's changes too. Where another process
// waits, it takes them only until those that it was in by then have ended. Or the other could wait for ever.
func (all *turns) taker(r recipe) *process {
	busy := all.inALongChange(r)
	if busy == nil || !busy.takesChangesOf(r) {
		return nil
	}
	first := slices.IndexFunc(all.line, func(t *turn) bool { return t.recipe.key != r.key && t.recipe.takesTurnsWith(r) })
	if first >= 0 && !slices.ContainsFunc(all.applying, func(t *turn) bool { return t.process == busy && t.began.Before(all.line[first].came) }) {
		return nil
	}
	return busy
}

// heldUp reports whether another process is in a change.
func (all *turns) heldUp(t *turn, in *process) bool {
	return slices.ContainsFunc(all.applying, func(other *turn) bool { return other.process != in && other.recipe.takesTurnsWith(t.recipe) })
}

// behind reports whether another process has waited for longer. Without that, a busy one would never give way.
func (all *turns) behind(t *turn) bool {
	for _, other := range all.line {
		if other == t || t.called {
			break
		}
		if other.recipe.key != t.recipe.key && other.recipe.takesTurnsWith(t.recipe) {
			return true
		}
	}
	return false
}

// takesTurnsWith is true for equal settings, and for one account of one provider before and after an edit.
// Operations that were asked not to share a process do not wait for others either. Nor do those that can reach no server.
func (r recipe) takesTurnsWith(other recipe) bool {
	if r.key.scope != other.key.scope && (r.Process.Private || other.Process.Private) || r.key != other.key && r.bare && other.bare {
		return false
	}
	return r.key.digest == other.key.digest || r.Name != "" && r.Name == other.Name && r.Account == other.Account
}
