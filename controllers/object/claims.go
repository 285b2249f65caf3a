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
	byKey map[object.Key]string

	turns [64]sync.Mutex
}

var claimSeed = maphash.MakeSeed()

// lock lets one object at a time find out whether a resource of this name is free, and claim it.
func (c *claims) lock(name string) (unlock func()) {
	turn := &c.turns[maphash.String(claimSeed, name)%uint64(len(c.turns))]
	turn.Lock()
	return turn.Unlock
}

// add must come before the write.
func (c *claims) add(key object.Key, tag string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byKey == nil {
		c.byKey = map[object.Key]string{}
	}
	if c.byKey[key] = tag; tag == "" {
		delete(c.byKey, key)
	}
}

func (c *claims) drop(key object.Key) { c.add(key, "") }

// dropIfAmong drops a claim once the cache has it.
func (c *claims) dropIfAmong(key object.Key, cached []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.Contains(cached, c.byKey[key]) {
		delete(c.byKey, key)
	}
}

// holders must come before the cache is asked, or a claim could be in neither.
func (c *claims) holders(tag string) (keys []object.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, claimed := range c.byKey {
		if claimed == tag {
			keys = append(keys, key)
		}
	}
	return keys
}
