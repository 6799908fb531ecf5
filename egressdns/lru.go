package egressdns

import (
	"container/list"
	"iter"
)

// lru is a map that forgets its least recently used key when it is full.
type lru[K comparable, V any] struct {
	limit int
	order list.List // of lruItem, newest first
	index map[K]*list.Element
}

type lruItem[K comparable, V any] struct {
	key   K
	value V
}

func newLRU[K comparable, V any](limit int) *lru[K, V] {
	return &lru[K, V]{limit: limit, index: map[K]*list.Element{}}
}

// get counts as a use.
func (c *lru[K, V]) get(key K) (value V, ok bool) {
	element, ok := c.index[key]
	if !ok {
		return value, false
	}
	c.order.MoveToFront(element)
	return element.Value.(lruItem[K, V]).value, true
}

// add stores a new key and returns the value that made way for it, if any.
func (c *lru[K, V]) add(key K, value V) (evicted V) {
	c.index[key] = c.order.PushFront(lruItem[K, V]{key, value})
	if len(c.index) <= c.limit {
		return evicted
	}
	oldest := c.order.Remove(c.order.Back()).(lruItem[K, V])
	delete(c.index, oldest.key)
	return oldest.value
}

func (c *lru[K, V]) newestFirst() iter.Seq[V] {
	return func(yield func(V) bool) {
		for e := c.order.Front(); e != nil && yield(e.Value.(lruItem[K, V]).value); {
			e = e.Next()
		}
	}
}
