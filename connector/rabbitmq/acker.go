package rabbitmq

import (
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/braid-go/braid/internal/syncx"
)

// acker turns the engine's commits into one channel's acknowledgements. The channel
// has one consumer, so its tags count up from 1 with no gap.
//
// commit and fail may be called from anywhere, and do not block. The rest is for
// one goroutine, which calls flush when work rings or due fires.
type acker struct {
	channel amqp.Acknowledger
	delay   time.Duration
	work    syncx.Bell

	mu        sync.Mutex
	committed uint64
	failed    map[uint64]bool // those beyond handled

	handled uint64    // each tag up to this is acknowledged, requeued or waiting
	waiting []requeue // the earliest first
	timer   *time.Timer
}

type requeue struct {
	tag uint64
	at  time.Time
}

func newAcker(channel amqp.Acknowledger, delay time.Duration) *acker {
	return &acker{channel: channel, delay: delay, work: syncx.NewBell(), failed: map[uint64]bool{}}
}

// fail marks a delivery to be requeued, once a commit covers it.
func (a *acker) fail(tag uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.failed[tag] = true
}

// commit says that the deliveries up to tag are finished.
func (a *acker) commit(tag uint64) {
	a.mu.Lock()
	a.committed = tag
	a.mu.Unlock()
	a.work.Ring()
}

// take returns the newest commit, and the failures that it covers.
func (a *acker) take() (committed uint64, failed map[uint64]bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for tag := a.handled + 1; tag <= a.committed && len(a.failed) > 0; tag++ {
		if a.failed[tag] {
			if failed == nil {
				failed = map[uint64]bool{}
			}
			failed[tag] = true
			delete(a.failed, tag)
		}
	}
	return a.committed, failed
}

// flush acknowledges what is committed, and requeues what has waited long enough.
// A call fails only with its channel, and then so do all later ones, so none can
// cover a delivery that was to be requeued.
func (a *acker) flush(now time.Time) {
	committed, failed := a.take()
	for a.handled < committed {
		a.handled++
		switch tag := a.handled; {
		case failed[tag]:
			a.waiting = append(a.waiting, requeue{tag, now.Add(a.delay)})
		case len(a.waiting) > 0: // A multiple acknowledgement would cover those too.
			_ = a.channel.Ack(tag, false)
		case tag == committed || failed[tag+1]:
			_ = a.channel.Ack(tag, true)
		}
	}
	for len(a.waiting) > 0 && !a.waiting[0].at.After(now) {
		// From RabbitMQ 4.3 a reject counts toward a queue's delivery limit, and a nack does not.
		_ = a.channel.Nack(a.waiting[0].tag, false, true)
		a.waiting = a.waiting[1:]
	}
}

// due returns what fires when the next delivery is to be requeued, or nil.
func (a *acker) due() <-chan time.Time {
	if len(a.waiting) == 0 {
		return nil
	}
	if wait := time.Until(a.waiting[0].at); a.timer == nil {
		a.timer = time.NewTimer(wait)
	} else {
		a.timer.Reset(wait)
	}
	return a.timer.C
}
