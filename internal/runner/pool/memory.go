package pool

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// restTime is how long a process must have been unused before an object that can wait has it stopped. The next of its own may be on its way.
const restTime = time.Second

// firstSize is what a process is taken to need until one of its binary has been measured.
const firstSize = 256 << 20

// makeRoom retires the processes that have been unused for longest, and for at least so long, until one more fits. It reports whether that does.
// One always does if it would be alone. The lock is held.
func (p *Pool) makeRoom(r recipe, unusedFor time.Duration) bool {
	if p.options.MostMemory == 0 {
		return true
	}
	sizes, used := map[*process]int64{}, int64(0)
	for s := range p.alive {
		if !s.retired || s.wanted > 0 {
			sizes[s] = s.client.memory()
			used, p.sizes[s.recipe.Package.Binary] = used+sizes[s], max(sizes[s], p.sizes[s.recipe.Package.Binary]*7/8)
		}
	}
	needOf := func(r recipe) int64 {
		if size, measured := p.sizes[r.Package.Binary]; measured {
			return size
		}
		return firstSize
	}
	for _, s := range p.starting {
		used += needOf(s.recipe)
	}
	fits := func() bool { return used == 0 || used+needOf(r) <= p.options.MostMemory }
	for _, s := range slices.SortedFunc(maps.Keys(sizes), func(a, b *process) int { return a.lastUsed.Compare(b.lastUsed) }) {
		if !fits() && !s.retired && s.wanted == 0 && p.sessions[s.recipe.key] == 0 && time.Since(s.lastUsed) >= unusedFor {
			s.retire()
			used -= sizes[s]
		}
	}
	return fits()
}

// memory returns the bytes that a child does not share with others of its binary. Only Linux tells.
func (c *child) memory() int64 { return memoryOf(fmt.Sprint(c.cmd.Process.Pid)) }

// memoryOf counts a process with all that it has started.
func memoryOf(pid string) int64 {
	var size, resident, shared int64
	pages, _ := os.ReadFile(filepath.Join("/proc", pid, "statm")) // it may just have ended
	_, _ = fmt.Sscan(string(pages), &size, &resident, &shared)
	bytes := (resident - shared) * int64(os.Getpagesize())
	lists, _ := filepath.Glob(filepath.Join("/proc", pid, "task", "*", "children"))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			bytes += memoryOf(child)
		}
	}
	return bytes
}
