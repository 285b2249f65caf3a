package object

import (
	"hash/maphash"
	"slices"
	"sync"

	"github.com/lota-operator/lota/internal/object"
)

// claims bridges the moment between writing a record's claim on a resource and finding
// that in the cache. Asking the API server instead would have it go through every record.
type claims struct {
	mu    sync.Mutex
	byKey map[object.Key][]string

	turns [64]sync.Mutex
}

var claimSeed = maphash.MakeSeed()

// lock lets one object at a time find out whether resources of these names are free, and claim them.
func (c *claims) lock(names ...string) (unlock func()) {
	var turns []uint64
	for _, name := range names {
		turns = append(turns, maphash.String(claimSeed, name)%uint64(len(c.turns)))
	}
	turns = slices.Compact(slices.Sorted(slices.Values(turns))) // in one order, or two could wait for each other
	for _, turn := range turns {
		c.turns[turn].Lock()
	}
	return func() {
		for _, turn := range turns {
			c.turns[turn].Unlock()
		}
	}
}

// add must come before the write.
func (c *claims) add(key object.Key, tags ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byKey == nil {
		c.byKey = map[object.Key][]string{}
	}
	if c.byKey[key] = slices.DeleteFunc(tags, func(tag string) bool { return tag == "" }); len(c.byKey[key]) == 0 {
		delete(c.byKey, key)
	}
}

func (c *claims) drop(key object.Key) { c.add(key) }

// dropIfAmong drops an object's claims once the cache has them all.
func (c *claims) dropIfAmong(key object.Key, cached []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.ContainsFunc(c.byKey[key], func(tag string) bool { return !slices.Contains(cached, tag) }) {
		delete(c.byKey, key)
	}
}

// holders must come before the cache is asked, or a claim could be in neither.
func (c *claims) holders(tag string) (keys []object.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, claimed := range c.byKey {
		if slices.Contains(claimed, tag) {
			keys = append(keys, key)
		}
	}
	return keys
}
