package memstore

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/braid-go/braid/event/store"
)

type lease struct {
	holder string
	until  time.Time
}

// Lease implements [store.Outbox].
func (s *Store) Lease(ctx context.Context, route, holder string, now, until time.Time) (held bool, err error) {
	err = s.do(ctx, func() {
		l := s.leases[route]
		if held = l.holder == holder || !l.until.After(now); held {
			set(s, s.leases, route, lease{holder, rounded(until)})
		}
	})
	return held, err
}

// find returns the first limit deliveries that match.
func (s *Store) find(limit int, match func(store.Delivery) bool) (found []store.Delivery) {
	for _, d := range s.deliveries {
		if match(d) {
			found = append(found, d)
		}
	}
	return first(found, limit, func(a, b store.Delivery) int { return cmp.Compare(a.Seq, b.Seq) })
}

// Pending implements [store.Outbox].
func (s *Store) Pending(ctx context.Context, route string, limit int, yield func(store.Parcel) bool) error {
	return s.do(ctx, func() {
		blocked := map[string]bool{}
		for _, d := range s.deliveries {
			if d.Route == route && d.State == store.Retrying {
				blocked[s.events[d.EventID].Key] = true
			}
		}
		delete(blocked, "")
		for _, d := range s.find(limit, func(d store.Delivery) bool {
			return d.Route == route && d.State == store.Pending && !blocked[s.events[d.EventID].Key]
		}) {
			if !yield(store.Parcel{Seq: d.Seq, Attempts: d.Attempts, Record: s.events[d.EventID].Record}) {
				return
			}
		}
	})
}

// Due implements [store.Outbox].
func (s *Store) Due(ctx context.Context, route string, now time.Time, limit int) (due []store.Delivery, err error) {
	err = s.do(ctx, func() {
		due = s.find(limit, func(d store.Delivery) bool {
			return d.Route == route && (d.State == store.Retrying || d.State == store.Awaiting) && !d.Due.After(now)
		})
	})
	return due, err
}

// Deliveries implements [store.Outbox].
func (s *Store) Deliveries(ctx context.Context, state store.State, above int64, limit int) (found []store.Delivery, err error) {
	err = s.do(ctx, func() {
		found = s.find(limit, func(d store.Delivery) bool { return d.State == state && d.Seq > above })
	})
	return found, err
}

// Move implements [store.Outbox].
func (s *Store) Move(ctx context.Context, from, to store.Progress, seqs ...int64) (moved int, err error) {
	to.Due = rounded(to.Due)
	err = s.do(ctx, func() {
		for _, seq := range seqs {
			if d, ok := s.deliveries[seq]; ok && d.State == from.State && d.Attempts == from.Attempts {
				d.Progress = to
				set(s, s.deliveries, seq, d)
				moved++
			}
		}
	})
	return moved, err
}

// Finish implements [store.Outbox].
func (s *Store) Finish(ctx context.Context, seqs ...int64) error {
	return s.do(ctx, func() {
		for _, seq := range seqs {
			remove(s, s.deliveries, seq)
		}
	})
}

// Backlog implements [store.Outbox].
func (s *Store) Backlog(ctx context.Context) (tallies []store.Tally, err error) {
	err = s.do(ctx, func() {
		for _, d := range s.deliveries {
			stored := s.events[d.EventID].Stored
			i := slices.IndexFunc(tallies, func(t store.Tally) bool { return t.Route == d.Route && t.State == d.State })
			if i < 0 {
				i, tallies = len(tallies), append(tallies, store.Tally{Route: d.Route, State: d.State, Oldest: stored})
			}
			if tallies[i].Count++; stored.Before(tallies[i].Oldest) {
				tallies[i].Oldest = stored
			}
		}
	})
	return tallies, err
}
