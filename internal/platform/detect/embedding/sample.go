package embedding

import (
	"bytes"
	"math/rand/v2"
	"sync"

	"github.com/braid-go/braid/internal/platform/envelope"
)

// The bounds of what waits for a check. Events beyond them are not sampled.
const (
	maxTypes   = 200
	maxPayload = 256 << 10
	maxBytes   = 32 << 20
)

// sampler keeps a uniform sample of each type's events. It is safe for concurrent use.
type sampler struct {
	size int

	mu    sync.Mutex
	types map[string]*reservoir
	bytes int
}

type reservoir struct {
	seen   int
	events []envelope.Event
}

func (s *sampler) add(e envelope.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.types[e.Type]
	if sizeOf(e) > maxPayload || s.bytes+sizeOf(e) > maxBytes || r == nil && len(s.types) == maxTypes {
		return
	}
	if r == nil {
		r = new(reservoir)
		s.types[e.Type] = r
	}
	r.seen++
	place := len(r.events)
	if place < s.size {
		r.events = append(r.events, envelope.Event{})
	} else if place = rand.IntN(r.seen); place >= s.size {
		return
	}
	s.bytes += sizeOf(e) - sizeOf(r.events[place])
	// A copy, since the payload may be a small part of a large buffer.
	r.events[place] = envelope.Event{ID: e.ID, Type: e.Type, Source: e.Source, Payload: bytes.Clone(e.Payload)}
}

func sizeOf(e envelope.Event) int { return len(e.ID) + len(e.Type) + len(e.Source) + len(e.Payload) }

// take returns the samples by type, and starts anew.
func (s *sampler) take() map[string]*reservoir {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.types
	s.types, s.bytes = map[string]*reservoir{}, 0
	return taken
}
