package event

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/internal/tick"
)

const (
	// The clean-up deletes a batch at a time, and rests as long as each took.
	cleanBatch = 1000
	// cleanEvery is the pause once nothing is left to delete.
	cleanEvery = time.Minute
)

// chores are the clean-up, and the wake-ups between instances. Their errors are
// permanent, since a chore that waited out an outage would delay a stop.
func (b *Bus) chores() (all stages) {
	if b.config.Outbox.Retention > 0 {
		all = b.cleanUp()
	}
	wakeups := b.config.Outbox.Wakeups
	if wakeups == nil {
		return all
	}
	all = append(all, tick.Chore("notify", func(ctx context.Context) error {
		select {
		case <-b.notify:
		case <-ctx.Done():
		}
		return ctx.Err()
	}, func(ctx context.Context) error { return ack.Permanent(wakeups.Notify(ctx)) })...)
	return append(all, tick.Chore("wake", func(ctx context.Context) error {
		return ack.Unavailable(wakeups.Wait(ctx))
	}, func(context.Context) error {
		b.wakeRelays()
		return nil
	})...)
}

func (b *Bus) cleanUp() stages {
	rest := make(chan time.Duration, 1)
	return tick.Chore("clean-up", func(ctx context.Context) error {
		select {
		case d := <-rest:
			syncx.Sleep(ctx, d)
		case <-time.After(cleanEvery/2 + rand.N(cleanEvery)): // Instances do not clean in step.
		case <-ctx.Done():
		}
		return ctx.Err()
	}, func(ctx context.Context) error {
		began := time.Now()
		more, err := b.config.Store.Purge(ctx, began.Add(-b.config.Outbox.Retention), cleanBatch)
		if more && len(rest) == 0 {
			rest <- time.Since(began)
		}
		return ack.Permanent(err)
	})
}
