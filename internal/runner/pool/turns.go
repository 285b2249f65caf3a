package pool

import (
	"slices"
	"time"
)

// turns keeps two processes of one provider from applying changes at once. Providers guard a shared
// parent with locks in their own memory, which a second process would pass. It needs the pool's lock held.
type turns struct {
	// patience is how long one change may hold up others.
	patience time.Duration
	// line has the changes that wait, in the order in which they came.
	line, applying []*turn
	// moved is closed and replaced whenever a change that waits should look again.
	moved chan struct{}
}

// turn is one call that applies a change.
type turn struct {
	recipe recipe
	// process is set once it has begun, and awaited once another has had to wait for it.
	process *process
	awaited time.Time
	// called says that its process has been given the turn, so that it need not keep its place in line.
	called bool
}

// begin starts a change in a process, or puts it in line and returns when to try again. Either way, end must follow.
func (all *turns) begin(t *turn, in *process, patient bool) (moved <-chan struct{}) {
	if patient && (all.heldUp(t, in) || all.behind(t)) {
		if !slices.Contains(all.line, t) {
			all.line = append(all.line, t)
		}
		return all.moved
	}
	// One process can take all its changes at once, or two busy ones would get through only one at a time.
	for _, other := range all.line {
		other.called = other.called || !t.called && other != t && other.recipe.key == t.recipe.key
	}
	all.end(t)
	t.process, all.applying = in, append(all.applying, t)
	return nil
}

// end takes out a change, whether it has begun or not.
func (all *turns) end(t *turn) {
	is := func(other *turn) bool { return other == t }
	if all.line, all.applying = slices.DeleteFunc(all.line, is), slices.DeleteFunc(all.applying, is); len(all.line) > 0 {
		close(all.moved)
		all.moved = make(chan struct{})
	}
}

// heldUp reports whether another process is in a change that has not been waited for long enough.
func (all *turns) heldUp(t *turn, in *process) (held bool) {
	for _, other := range all.applying {
		if other.process == in || !other.recipe.takesTurnsWith(t.recipe) {
			continue
		}
		if other.awaited.IsZero() {
			other.awaited = time.Now()
		}
		held = held || time.Since(other.awaited) < all.patience
	}
	return held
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

// takesTurnsWith is true for equal settings, and for one provider before and after an edit.
// Operations that were asked not to share a process do not wait for others either.
func (r recipe) takesTurnsWith(other recipe) bool {
	if r.key.scope != other.key.scope && (r.Process.Private || other.Process.Private) {
		return false
	}
	return r.key.digest == other.key.digest || r.Name != "" && r.Name == other.Name
}
