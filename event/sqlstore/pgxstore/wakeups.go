package pgxstore

import (
	"context"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/sqlx"
)

// Wakeups returns wake-ups on a channel of LISTEN and NOTIFY, for one bus. While that waits it
// has a connection of its own, which does not count against the pool's limit.
//
// A notification is never part of the caller's transaction, where it would make commits take turns.
func Wakeups(pool *pgxpool.Pool, channel string) store.Wakeups {
	return &wakeups{pool: pool, channel: channel}
}

type wakeups struct {
	pool    *pgxpool.Pool
	channel string

	mu       sync.Mutex // Wait holds it, so that the connection is not closed under it
	listener *pgx.Conn
	unwatch  func() bool
}

func (w *wakeups) Notify(ctx context.Context) error {
	_, err := w.pool.Exec(ctx, "SELECT pg_notify($1, '')", w.channel)
	return w.failed(ctx, "notify", err)
}

func (w *wakeups) Wait(ctx context.Context) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.listener == nil {
		// It returns at once, since anything may have been sent while nobody listened.
		err = w.listen(ctx)
	} else {
		w.unwatch()
		_, err = w.listener.WaitForNotification(ctx)
	}
	if err != nil {
		w.hangUp(ctx)
		return w.failed(ctx, "listen on", err)
	}
	// ctx may end between two calls, and the second then never come.
	listener := w.listener
	w.unwatch = context.AfterFunc(ctx, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.listener == listener {
			w.hangUp(ctx)
		}
	})
	return nil
}

func (w *wakeups) listen(ctx context.Context) error {
	pooled, err := w.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	w.listener = pooled.Hijack()
	_, err = w.listener.Exec(ctx, "LISTEN "+pgx.Identifier{w.channel}.Sanitize())
	return err
}

func (w *wakeups) hangUp(ctx context.Context) {
	if w.listener != nil {
		_ = w.listener.Close(ctx) // the socket is closed whatever the error
		w.listener = nil
	}
}

func (w *wakeups) failed(ctx context.Context, action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("pgxstore: %s channel %q: %w", action, w.channel, sqlx.Classify(ctx, err))
}
