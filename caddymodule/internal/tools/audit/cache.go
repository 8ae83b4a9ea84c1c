package audit

import "sync"

// A cache is for several goroutines. Its keys come from clients, so it is emptied when it is full.
type cache[V any] struct {
	// maxBytes bounds the sizes of its entries, added up.
	maxBytes int

	lock    sync.RWMutex
	entries map[string]*V
	bytes   int
}

// get returns nil for a key that it lacks.
func (c *cache[V]) get(key []byte) *V {
	c.lock.RLock()
	defer c.lock.RUnlock()
	return c.entries[string(key)]
}

// put takes about how many bytes the value holds.
func (c *cache[V]) put(key []byte, value *V, size int) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.entries == nil || c.bytes > c.maxBytes {
		c.entries = map[string]*V{}
		c.bytes = 0
	}
	c.entries[string(key)] = value
	c.bytes += len(key) + size
}
