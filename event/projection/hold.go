package projection

import (
	"sync"

	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/syncx"
)

// hold is the due subscriptions that a reader has read and that have not had their turn. It
// lets out one for each subscriber at a time, so that a slow subscriber takes one worker and
// no room in the pipeline's queue, however many subscriptions it has.
type hold struct {
	changed syncx.Bell

	mu         sync.Mutex
	held       map[store.SubscriptionID]bool
	waiting    map[string][]store.SubscriptionID // for each subscriber that has one out, its others
	ready      []store.SubscriptionID
	progressed bool
}

func newHold() *hold {
	return &hold{changed: syncx.NewBell(), held: map[store.SubscriptionID]bool{}, waiting: map[string][]store.SubscriptionID{}}
}

func (h *hold) size() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.held)
}

func (h *hold) add(due []store.Subscription) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range due {
		id := s.SubscriptionID
		if h.held[id] {
			continue
		}
		h.held[id] = true
		if others, busy := h.waiting[id.Subscriber]; busy {
			h.waiting[id.Subscriber] = append(others, id)
		} else {
			h.waiting[id.Subscriber], h.ready = nil, append(h.ready, id)
		}
	}
}

// take returns the subscriptions to deliver, the number of subscribers that have one out, and
// whether a turn has ended well since the last call, which may have left its subscription due.
func (h *hold) take() (ready []store.SubscriptionID, subscribers int, progressed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	ready, progressed = h.ready, h.progressed
	h.ready, h.progressed = nil, false
	return ready, len(h.waiting), progressed
}

// finish ends a subscription's turn, and lets out its subscriber's next.
func (h *hold) finish(id store.SubscriptionID, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.held, id)
	if others := h.waiting[id.Subscriber]; len(others) > 0 {
		h.waiting[id.Subscriber], h.ready = others[1:], append(h.ready, others[0])
	} else {
		delete(h.waiting, id.Subscriber)
	}
	h.progressed = h.progressed || ok
	h.changed.Ring()
}
