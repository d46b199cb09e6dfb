package alert

import "context"

// Topic is where alerts are published.
const Topic = "events.alerts"

// publishBatch is the most alerts that are written at once.
const publishBatch = 200

// Publish calls write with the alerts that have been opened, made more severe or resolved since
// they were last written, until there are none. Those of a call that fails stay due.
func (s *Store) Publish(ctx context.Context, write func(context.Context, []Alert) error) error {
	for {
		due, err := s.list(ctx, "WHERE published < 2 AND (published = 0 OR resolved_at IS NOT NULL) ORDER BY id LIMIT ?", publishBatch)
		if err != nil || len(due) == 0 {
			return err
		}
		if err := write(ctx, due); err != nil {
			return err
		}
		if err := s.db.Transact(ctx, func(ctx context.Context) error { return s.markPublished(ctx, due) }); err != nil {
			return err
		}
	}
}

// markPublished goes by the alerts as they were read, so that one changed meanwhile stays due.
func (s *Store) markPublished(ctx context.Context, alerts []Alert) error {
	for _, a := range alerts {
		stage := 1
		if a.Resolved {
			stage = 2
		}
		if _, err := s.db.Do(ctx, "UPDATE braid_alerts SET published = ? WHERE id = ? AND severity = ?", stage, a.ID, string(a.Severity)); err != nil {
			return err
		}
	}
	return nil
}
