package rig

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/braid-go/braid/message"
)

// Seen collects the messages that a handler gets. It is safe for concurrent use.
type Seen struct {
	mu       sync.Mutex
	messages []message.Message[[]byte]
}

// Add is the handler.
func (s *Seen) Add(_ context.Context, m message.Message[[]byte]) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.messages = append(s.messages, m)
	return nil
}

// All returns the messages so far.
func (s *Seen) All() []message.Message[[]byte] {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// Values returns their payloads.
func (s *Seen) Values() (values []string) {
	for _, m := range s.All() {
		values = append(values, string(m.Payload))
	}
	return values
}

// Await waits until there are at least n.
func (s *Seen) Await(t *testing.T, n int) {
	t.Helper()
	Eventually(t, func() bool { return len(s.All()) >= n })
}

// Numbers returns the numbers in a half-open range, as text.
func Numbers(from, to int) (all []string) {
	for i := from; i < to; i++ {
		all = append(all, strconv.Itoa(i))
	}
	return all
}

// Firsts returns the first occurrence of each value.
func Firsts(values []string) (distinct []string) {
	seen := map[string]bool{}
	for _, v := range values {
		if !seen[v] {
			seen[v], distinct = true, append(distinct, v)
		}
	}
	return distinct
}
