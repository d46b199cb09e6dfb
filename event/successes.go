package event

import (
	"context"
	"slices"
	"sync"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/message"
)

// maxSuccesses is above the number of deliveries that a relay holds.
const maxSuccesses = 1 << 16

// successes remembers which handlers have succeeded on the internal route's unfinished
// deliveries, so that the next attempt at one calls only the others. To forget is safe.
type successes struct {
	mu    sync.Mutex
	bySeq map[int64][]success
}

// success names the event too, since a database that has lost commits gives their Seq to others.
type success struct{ eventID, handler string }

// of returns what calls the handler of a message, unless that has succeeded on its delivery.
func (s *successes) of(handle handleFunc) handleFunc {
	return func(ctx context.Context, m message.Message[Dispatch]) error {
		if len(*m.Payload.parcel.kind.handlers.Load()) < 2 {
			return handle(ctx, m)
		}
		seq, this := m.Origin().Offset, success{m.Payload.ID, m.Payload.handler.name}
		s.mu.Lock()
		done := slices.Contains(s.bySeq[seq], this)
		s.mu.Unlock()
		if done {
			return nil
		}
		err := handle(ctx, m)
		if err == nil { // An event that it has published may still fail.
			m.OnSettled(func(o ack.Outcome) {
				if o.Status == ack.Succeeded {
					s.add(seq, this)
				}
			})
		}
		return err
	}
}

func (s *successes) add(seq int64, this success) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bySeq == nil || len(s.bySeq) >= maxSuccesses {
		s.bySeq = map[int64][]success{}
	}
	s.bySeq[seq] = append(s.bySeq[seq], this)
}

// forget drops a delivery on which every handler has succeeded.
func (s *successes) forget(seq int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.bySeq, seq)
}
