package event

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/engine"
)

// What a step of an event's history says. These words are stored.
const (
	stepStored    = "stored"
	stepSent      = "sent"
	stepFailed    = "failed"
	stepHandled   = "handled"
	stepParked    = "parked"
	stepRetried   = "retried"
	stepDiscarded = "discarded"
)

// ledger is the state machine of one route's deliveries. Every change is conditional on
// the state that it starts from, so none undoes a receipt that came in between.
//
//	Pending ── sent ──────────▶ finished, or if it needs receipts, Awaiting
//	Pending ── failed ────────▶ Retrying, or if it is Handled and out of attempts, Parked
//	Retrying, Awaiting ── due ▶ Pending, or if it is Awaiting and out of attempts, Parked
type ledger struct {
	store.Store
	config Outbox
	route  string
	log    *slog.Logger
}

// changes gathers moves, so that those that are alike take one statement.
type changes struct {
	moves map[[2]store.Progress][]int64
	parks []parking
	steps []store.Step
}

// parking is a move whose step is noted only if it happens, since a receipt may have come first.
type parking struct {
	seq      int64
	from, to store.Progress
	step     store.Step
	event    Attributes
}

func (c *changes) move(seq int64, from, to store.Progress) {
	if c.moves == nil {
		c.moves = map[[2]store.Progress][]int64{}
	}
	way := [2]store.Progress{{State: from.State, Attempts: from.Attempts}, to}
	c.moves[way] = append(c.moves[way], seq)
}

// apply makes the changes, and logs the deliveries that they have parked.
func (l ledger) apply(ctx context.Context, c changes) error {
	if len(c.moves)+len(c.parks) == 0 {
		return nil
	}
	var parked []parking
	err := l.Transact(ctx, func(ctx context.Context) error {
		for way, seqs := range c.moves {
			if _, err := l.Move(ctx, way[0], way[1], seqs...); err != nil {
				return err
			}
		}
		steps := slices.Clip(c.steps)
		for _, p := range c.parks {
			moved, err := l.Move(ctx, p.from, p.to, p.seq)
			if err != nil {
				return err
			}
			if moved > 0 && p.step.EventID != "" {
				steps, parked = append(steps, p.step), append(parked, p)
			}
		}
		return l.Note(ctx, steps...)
	})
	if err != nil {
		return err
	}
	for _, p := range parked {
		l.warn(ctx, "a delivery is parked", p.event, p.to)
	}
	return nil
}

// warn logs where a failure has left a delivery.
func (l ledger) warn(ctx context.Context, what string, event Attributes, to store.Progress) {
	attrs := append(event.logAttrs(), slog.String("route", l.route), slog.Int("attempts", to.Attempts))
	if to.State == store.Retrying {
		attrs = append(attrs, slog.Time("due", to.Due))
	}
	l.log.LogAttrs(ctx, slog.LevelWarn, what, append(attrs, slog.String("error", to.Err))...)
}

// identify returns enough of an event to log it. For a damaged record it asks the store.
func (l ledger) identify(ctx context.Context, p *parcel) (Attributes, error) {
	if !p.damaged {
		return identify(p.record().Headers), nil
	}
	rows, err := l.Deliveries(ctx, store.Pending, p.seq-1, 1)
	if err != nil || len(rows) == 0 || rows[0].Seq != p.seq {
		return Attributes{}, err
	}
	return Attributes{ID: rows[0].EventID}, nil
}

// noted keeps the history of a delivery that fails for ever small: from the
// seventeenth attempt on, only powers of two are noted.
func noted(attempts int) bool { return attempts <= 16 || attempts&(attempts-1) == 0 }

// record writes the outcomes of sends.
func (l ledger) record(ctx context.Context, ended []*parcel) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("record deliveries: %w", err)
		}
	}()
	type failure struct {
		event Attributes
		to    store.Progress
	}
	var (
		c        changes
		failures []failure
	)
	now, finished := time.Now(), make([]int64, 0, len(ended))
	for _, p := range ended {
		if p.err == nil && (!p.handled || l.route == Internal) {
			finished = append(finished, p.seq)
			continue
		}
		event, err := l.identify(ctx, p)
		if err != nil {
			return err
		}
		to, what := l.after(p, now)
		from := store.Progress{Attempts: p.attempts}
		step := store.Step{EventID: event.ID, At: now, What: what, Route: l.route, Err: to.Err}
		if to.State == store.Parked {
			c.parks = append(c.parks, parking{p.seq, from, to, step, event})
			continue
		}
		if c.move(p.seq, from, to); step.EventID != "" && noted(to.Attempts) {
			c.steps = append(c.steps, step)
		}
		if p.err != nil {
			failures = append(failures, failure{event, to})
		}
	}
	if err := l.Finish(ctx, finished...); err != nil {
		return err
	}
	if err := l.apply(ctx, c); err != nil {
		return err
	}
	for _, f := range failures {
		l.warn(ctx, "a delivery has failed", f.event, f.to)
	}
	return nil
}

// after returns where a send leaves a delivery that has not finished.
func (l ledger) after(p *parcel, now time.Time) (to store.Progress, step string) {
	if to.Attempts = p.attempts + 1; p.err == nil {
		to.State, to.Due = store.Awaiting, now.Add(l.config.ReceiptTimeout<<min(p.attempts, 6))
		return to, stepSent
	}
	if to.Err = reason(p.err); p.handled && to.Attempts >= l.config.Retry.Attempts {
		to.State = store.Parked
		return to, stepParked
	}
	to.State, to.Due = store.Retrying, now.Add(engine.Backoff(l.config.Retry).Delay(to.Attempts))
	return to, stepFailed
}

// reviveBatch is how many due deliveries are moved at a time.
const reviveBatch = 1000

// revive makes the deliveries that are due pending again, or parks them.
func (l ledger) revive(ctx context.Context, now time.Time) (more bool, err error) {
	due, err := l.Due(ctx, l.route, now, reviveBatch)
	if err != nil {
		return false, err
	}
	var (
		c     changes
		spent []store.Delivery
	)
	for _, d := range due {
		if d.State == store.Awaiting && d.Attempts >= l.config.Retry.Attempts {
			spent = append(spent, d)
		} else {
			c.move(d.Seq, d.Progress, store.Progress{State: store.Pending, Attempts: d.Attempts, Err: d.Err})
		}
	}
	for page := range slices.Chunk(spent, loadPage) {
		entries, err := entriesOf(ctx, l.Store, page, eventOf)
		if err != nil {
			return false, err
		}
		for _, d := range page {
			e := entries[d.EventID]
			to := store.Progress{State: store.Parked, Attempts: d.Attempts, Err: store.ErrText(withRefusals(lacksReceipts, l.route, e))}
			step := store.Step{EventID: d.EventID, At: now, What: stepParked, Route: l.route, Err: to.Err}
			event := Attributes{ID: d.EventID, Type: e.Type}
			if p, err := unpack(e.Record); err == nil {
				event = identify(p.record().Headers)
			}
			c.parks = append(c.parks, parking{d.Seq, d.Progress, to, step, event})
		}
	}
	return len(due) == reviveBatch, l.apply(ctx, c)
}
