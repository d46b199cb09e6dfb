package observe

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
)

const (
	window = time.Second
	quota  = 1000

	// spread is 2^32 over the golden ratio. Its multiples fall evenly over the
	// range, so the sample does not keep step with batches of any size.
	spread = 0x9E3779B9
)

// Sampler chooses the messages of one stage that are worth reading the clock for,
// which takes longer than a trivial stage does. In each second it takes the first
// thousand, and halves its rate with every thousand that it has taken.
//
// The zero value is ready, and is safe for concurrent use.
type Sampler struct {
	floor atomic.Uint32 // a message is left out if its number spreads to less

	mu    sync.Mutex
	taken int
	timer *time.Timer // ends the window, since a message that is left out reads no clock
}

// Take reports whether to time the message that has this number at its worker.
func (s *Sampler) Take(number int) bool {
	if uint32(number)*spread < s.floor.Load() {
		return false
	}
	s.count()
	return true
}

func (s *Sampler) count() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer == nil {
		s.timer = time.AfterFunc(window, s.Reset)
	}
	if s.taken++; s.taken%quota == 0 {
		s.floor.Store(math.MaxUint32 - (math.MaxUint32-s.floor.Load())/2)
	}
}

// Reset goes back to taking every message, and leaves no timer running.
func (s *Sampler) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer != nil {
		s.timer.Stop()
	}
	s.timer, s.taken = nil, 0
	s.floor.Store(0)
}
