package alert

import (
	"context"
	"time"
)

// Retention is the limits of the table of alerts.
type Retention struct {
	// Age is how long an alert is kept after it has been resolved and its condition last seen.
	Age time.Duration
	// Open and Resolved are the most alerts of each kind.
	Open, Resolved int
}

// Purge resolves the open alerts beyond their limit, the mildest and longest unseen first. It
// deletes the resolved ones that are too old or too many, but none that is yet to be published.
func (s *Store) Purge(ctx context.Context, now time.Time, keep Retention) error {
	if _, err := s.db.Do(ctx, `UPDATE braid_alerts SET resolved_at = ?, episode = NULL, sample = NULL WHERE resolved_at IS NULL AND id IN
		(SELECT id FROM braid_alerts WHERE resolved_at IS NULL
		ORDER BY severity = 'HIGH' DESC, severity = 'MEDIUM' DESC, last_seen_at DESC, id DESC `+beyond+`)`, now.UnixMicro(), keep.Open); err != nil {
		return err
	}
	before := now.Add(-keep.Age).UnixMicro()
	_, err := s.db.Do(ctx, `DELETE FROM braid_alerts WHERE published = 2 AND (resolved_at < ? AND last_seen_at < ? OR id IN
		(SELECT id FROM braid_alerts WHERE resolved_at IS NOT NULL ORDER BY last_seen_at DESC, id DESC `+beyond+`))`, before, before, keep.Resolved)
	return err
}

// beyond selects the rows after a number of them. SQLite has no OFFSET without a LIMIT.
const beyond = "LIMIT 2147483647 OFFSET ?"
