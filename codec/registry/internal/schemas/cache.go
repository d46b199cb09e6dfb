package schemas

import (
	"context"
	"errors"
	"fmt"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/braid-go/braid/ack"
)

// cache remembers the values that were used last, and loads a missing one once
// however many callers want it. Errors are not remembered.
//
// A load runs on the goroutine of its first caller, so none outlives a pipeline.
type cache[K comparable, V any] struct {
	load   func(context.Context, K) (V, error)
	values *lru.Cache[K, V]

	mu      sync.Mutex
	flights map[K]*flight[V]
}

type flight[V any] struct {
	done  chan struct{}
	value V
	err   error
}

// errAbandoned tells those who wait for a load to make their own: its caller gave
// up or panicked, which says nothing about the key.
var errAbandoned = errors.New("the load was abandoned")

func newCache[K comparable, V any](size int, load func(context.Context, K) (V, error)) *cache[K, V] {
	values, _ := lru.New[K, V](size) // fails only if size is not positive
	return &cache[K, V]{load: load, values: values, flights: map[K]*flight[V]{}}
}

func (c *cache[K, V]) get(ctx context.Context, key K) (value V, err error) {
	for {
		c.mu.Lock()
		if value, ok := c.values.Get(key); ok {
			c.mu.Unlock()
			return value, nil
		}
		f, flying := c.flights[key]
		if !flying {
			f = &flight[V]{done: make(chan struct{}), err: errAbandoned}
			c.flights[key] = f
		}
		c.mu.Unlock()
		if !flying {
			return c.lead(ctx, key, f)
		}
		select {
		case <-ctx.Done():
			return value, ack.Unavailable(fmt.Errorf("schema registry: %w", ctx.Err()))
		case <-f.done:
			if !errors.Is(f.err, errAbandoned) {
				return f.value, f.err
			}
		}
	}
}

func (c *cache[K, V]) lead(ctx context.Context, key K, f *flight[V]) (V, error) {
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if f.err == nil {
			c.values.Add(key, f.value)
		}
		delete(c.flights, key)
		close(f.done)
	}()
	value, err := c.load(ctx, key)
	if err == nil || ctx.Err() == nil {
		f.value, f.err = value, err
	}
	return value, err
}
