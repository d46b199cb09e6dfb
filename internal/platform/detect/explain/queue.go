package explain

import (
	"context"
	"embed"
	"math"
	"time"

	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/database"
)

const (
	// firstPause follows an alert's first failure, and doubles with each up to maxDoublings times.
	firstPause   = time.Minute
	maxDoublings = 8
	// paidAttempts is the attempt from which on an answer with no explanation is the last.
	paidAttempts = 3
)

//go:embed migrations
var migrations embed.FS

// queue hands out the alerts that have no explanation, to all instances at one pace.
type queue struct {
	db     *database.DB
	alerts *alert.Store
	// gap is the least time between two claims, and callLimit the longest that a call takes.
	gap, callLimit time.Duration
}

// A claim keeps an alert from being tried again before nextAt, whether its call is in progress or has failed.
type claim struct {
	alertID  int64
	attempts int
	nextAt   int64
}

// next claims an alert. It returns nil if none is due, or if it is too early for another call.
func (q queue) next(ctx context.Context, now time.Time) (next *alert.Alert, err error) {
	if waiting, err := q.alerts.Unexplained(ctx, 1); err != nil || len(waiting) == 0 {
		return nil, err
	}
	err = q.db.Transact(ctx, func(ctx context.Context) error {
		// The lock on this row lets one instance choose at a time.
		turns, err := q.db.Do(ctx, "UPDATE braid_explanation_pace SET next_at = ? WHERE next_at <= ?", now.Add(q.gap).UnixMicro(), now.UnixMicro())
		if err != nil || turns == 0 {
			return err
		}
		var attempts int
		if next, attempts, err = q.choose(ctx, now); err != nil || next == nil {
			return err
		}
		_, err = q.db.Do(ctx, `INSERT INTO braid_explanation_claims (alert_id, attempts, next_at) VALUES (?, ?, ?)
			ON CONFLICT (alert_id) DO UPDATE SET attempts = excluded.attempts, next_at = excluded.next_at`,
			next.ID, attempts+1, now.Add(q.callLimit+firstPause<<min(attempts, maxDoublings)).UnixMicro())
		return err
	})
	return next, err
}

// choose returns the newest of the due alerts that have had the fewest attempts.
func (q queue) choose(ctx context.Context, now time.Time) (best *alert.Alert, attempts int, _ error) {
	// The claims are read first: an alert that is explained meanwhile is then either claimed or not listed.
	list, err := database.List(ctx, q.db, func(c *claim) []any { return []any{&c.alertID, &c.attempts, &c.nextAt} },
		"SELECT alert_id, attempts, next_at FROM braid_explanation_claims")
	if err != nil {
		return nil, 0, err
	}
	claims := map[int64]claim{}
	for _, c := range list {
		claims[c.alertID] = c
	}
	// With one more than there are claims, an alert that has never been tried is listed if there is any.
	waiting, err := q.alerts.Unexplained(ctx, len(list)+1)
	if err != nil {
		return nil, 0, err
	}
	for _, a := range waiting {
		if c := claims[a.ID]; c.nextAt <= now.UnixMicro() && (best == nil || c.attempts < attempts) {
			best, attempts = &a, c.attempts
		}
		delete(claims, a.ID)
	}
	if len(waiting) <= len(list) { // All are listed, so the other claims are of alerts that have been resolved.
		for id := range claims {
			if err := q.release(ctx, id); err != nil {
				return nil, 0, err
			}
		}
	}
	return best, attempts, nil
}

// finish stores the explanation of a claimed alert.
func (q queue) finish(ctx context.Context, a alert.Alert, text string) error {
	if err := q.alerts.Explain(ctx, a, text); err != nil {
		return err
	}
	return q.release(ctx, a.ID)
}

// giveUp makes an alert's claim last for as long as it is open, if it has had its attempts.
func (q queue) giveUp(ctx context.Context, id int64) error {
	_, err := q.db.Do(ctx, "UPDATE braid_explanation_claims SET next_at = ? WHERE alert_id = ? AND attempts >= ?", int64(math.MaxInt64), id, paidAttempts)
	return err
}

func (q queue) release(ctx context.Context, id int64) error {
	_, err := q.db.Do(ctx, "DELETE FROM braid_explanation_claims WHERE alert_id = ?", id)
	return err
}

// pause keeps all instances from calling before a time.
func (q queue) pause(ctx context.Context, until time.Time) error {
	_, err := q.db.Do(ctx, "UPDATE braid_explanation_pace SET next_at = ? WHERE next_at < ?", until.UnixMicro(), until.UnixMicro())
	return err
}
