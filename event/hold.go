package event

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/message"
)

// parcel is a delivery that a relay has read.
type parcel struct {
	packed
	seq            int64
	attempts, size int
	err            error // why it has failed
	damaged        bool  // its record cannot be read, so its key is unknown

	line uint64  // the hash of its key
	next *parcel // in its line
}

// parcels is a connector.Records.
type parcels struct {
	route string
	all   []*parcel
}

func (p parcels) Len() int { return len(p.all) }

func (p parcels) Value(i int) ([]byte, int) { return p.all[i].value, p.all[i].size }

func (p parcels) Attributes(i int) ([]byte, message.Headers, time.Time) {
	r := p.all[i].record()
	return r.Key, r.Headers, r.Time
}

func (p parcels) Origin(i int) message.Origin {
	return message.Origin{System: "outbox", Topic: p.route, Offset: p.all[i].seq}
}

// hold is the deliveries that a relay has read and the store may still call pending.
//
// Those of a key stand in a line, and each is sent only when the one before has succeeded.
// A failure ends the line, whose rows the store then holds back. Rows are forgotten only
// between queries, since a query that began before their outcome was recorded still shows them.
type hold struct {
	changed syncx.Bell // rows are ready, or can be forgotten
	settled syncx.Bell // there are outcomes to record
	seed    maphash.Seed

	// Only the reader uses these.
	seqs           map[int64]struct{}
	bytes, damaged int

	mu                     sync.Mutex
	lines                  map[uint64]*parcel // the last of each
	ready, ended, recorded []*parcel
}

func newHold() *hold {
	return &hold{changed: syncx.NewBell(), settled: syncx.NewBell(), seed: maphash.MakeSeed(), seqs: map[int64]struct{}{}, lines: map[uint64]*parcel{}}
}

func (h *hold) has(seq int64) bool {
	_, ok := h.seqs[seq]
	return ok
}

func (h *hold) size() (rows, bytes int) { return len(h.seqs), h.bytes }

// hasRoom reports whether more rows may be read. None may while a damaged one is held,
// since only the store knows which rows must wait behind that.
func (h *hold) hasRoom() bool {
	return len(h.seqs) < maxQuery && h.bytes < maxHeldBytes && h.damaged == 0
}

func (h *hold) admit(batch []parcel) {
	for i := range batch {
		p := &batch[i]
		h.seqs[p.seq], h.bytes, p.line = struct{}{}, h.bytes+p.size, maphash.Bytes(h.seed, p.key)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := range batch {
		switch p := &batch[i]; {
		case p.damaged:
			h.damaged++
			h.ended = append(h.ended, p)
			h.settled.Ring()
		case p.key == nil:
			h.ready = append(h.ready, p)
		default:
			if last := h.lines[p.line]; last != nil {
				last.next = p
			} else {
				h.ready = append(h.ready, p)
			}
			h.lines[p.line] = p
		}
	}
}

func (h *hold) takeReady() (ready []*parcel) {
	h.mu.Lock()
	defer h.mu.Unlock()
	ready, h.ready = h.ready, nil
	return ready
}

// settle takes the outcome of a send.
func (h *hold) settle(p *parcel, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if p.err, h.ended = err, append(h.ended, p); len(h.ended) == 1 {
		h.settled.Ring()
	}
	switch {
	case err != nil || p.key == nil:
	case p.next == nil:
		delete(h.lines, p.line)
	default:
		if h.ready, p.next = append(h.ready, p.next), nil; len(h.ready) == 1 {
			h.changed.Ring()
		}
	}
}

// flush records the outcomes, and keeps them for another try if that fails.
func (h *hold) flush(ctx context.Context, record func(context.Context, []*parcel) error) error {
	h.mu.Lock()
	ended := h.ended
	h.ended = nil
	h.mu.Unlock()
	if len(ended) == 0 {
		return nil
	}
	err := record(ctx, ended)
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		h.ended = append(ended, h.ended...)
	} else {
		h.recorded = append(h.recorded, ended...)
		h.changed.Ring()
	}
	return err
}

// release forgets the rows whose outcome is recorded, and those in line behind a failure.
// It returns how many are left.
func (h *hold) release() (rows int) {
	h.mu.Lock()
	recorded := h.recorded
	h.recorded = nil
	for _, p := range recorded {
		if p.err != nil && p.key != nil {
			delete(h.lines, p.line)
		}
	}
	h.mu.Unlock()
	for _, p := range recorded {
		if p.damaged {
			h.damaged--
		}
		for ; p != nil; p = p.next {
			delete(h.seqs, p.seq)
			h.bytes -= p.size
		}
	}
	return len(h.seqs)
}
