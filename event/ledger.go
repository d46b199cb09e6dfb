package event

import (
	"context"
	"fmt"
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
}

func (c *changes) move(seq int64, from, to store.Progress) {
	if c.moves == nil {
		c.moves = map[[2]store.Progress][]int64{}
	}
	way := [2]store.Progress{{State: from.State, Attempts: from.Attempts}, to}
	c.moves[way] = append(c.moves[way], seq)
}

func (c *changes) apply(ctx context.Context, s store.Store) error {
	if len(c.moves)+len(c.parks) == 0 {
		return nil
	}
	return s.Transact(ctx, func(ctx context.Context) error {
		for way, seqs := range c.moves {
			if _, err := s.Move(ctx, way[0], way[1], seqs...); err != nil {
				return err
			}
		}
		steps := slices.Clip(c.steps)
		for _, p := range c.parks {
			moved, err := s.Move(ctx, p.from, p.to, p.seq)
			if err != nil {
				return err
			}
			if moved > 0 && p.step.EventID != "" {
				steps = append(steps, p.step)
			}
		}
		return s.Note(ctx, steps...)
	})
}

// noted keeps the history of a delivery that fails for ever small: from the
// seventeenth attempt on, only powers of two are noted.
func noted(attempts int) bool { return attempts <= 16 || attempts&(attempts-1) == 0 }

// record writes the outcomes of sends.
func (l ledger) record(ctx context.Context, ended []*parcel) error {
	var c changes
	now, finished := time.Now(), make([]int64, 0, len(ended))
	for _, p := range ended {
		if p.err == nil && (!p.handled || l.route == Internal) {
			finished = append(finished, p.seq)
			continue
		}
		to, what := l.after(p, now)
		from := store.Progress{Attempts: p.attempts}
		step := store.Step{EventID: header(p.record().Headers, headerID), At: now, What: what, Route: l.route, Err: to.Err}
		if to.State == store.Parked {
			c.parks = append(c.parks, parking{p.seq, from, to, step})
			continue
		}
		if c.move(p.seq, from, to); step.EventID != "" && noted(to.Attempts) {
			c.steps = append(c.steps, step)
		}
	}
	err := l.Finish(ctx, finished...)
	if err == nil {
		err = c.apply(ctx, l.Store)
	}
	if err != nil {
		return fmt.Errorf("record deliveries: %w", err)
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
	var c changes
	for _, d := range due {
		to := store.Progress{State: store.Pending, Attempts: d.Attempts, Err: d.Err}
		if d.State == store.Awaiting && d.Attempts >= l.config.Retry.Attempts {
			to.State, to.Err = store.Parked, "not every consumer has reported success"
			step := store.Step{EventID: d.EventID, At: now, What: stepParked, Route: l.route, Err: to.Err}
			c.parks = append(c.parks, parking{d.Seq, d.Progress, to, step})
		} else {
			c.move(d.Seq, d.Progress, to)
		}
	}
	return len(due) == reviveBatch, c.apply(ctx, l.Store)
}
