package archive

import (
	"context"
	"fmt"
	"time"
)

// expireCount is how many events, or letters, one transaction deletes.
const expireCount = 1000

// expire deletes the events and the dead letters from before a time. It passes over
// those that are locked, so it can run on every instance and beside any writer.
func (a *Archive) expire(ctx context.Context, before time.Time) error {
	for _, batch := range []func(context.Context, int64) (int, error){a.expireEvents, a.expireLetters} {
		for n := expireCount; n == expireCount; {
			err := a.db.Transact(ctx, func(ctx context.Context) (err error) {
				n, err = batch(ctx, before.UnixMicro())
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *Archive) oldest(column string) string {
	return fmt.Sprintf("ORDER BY %s LIMIT %d%s", column, expireCount, a.locking(skipping))
}

func (a *Archive) expireEvents(ctx context.Context, before int64) (int, error) {
	events, err := a.events(ctx, where("occurred_at < ?", before), a.oldest("occurred_at"))
	if err != nil {
		return 0, err
	}
	ids, counts := make([]string, len(events)), tally{}
	for i, e := range events {
		ids[i] = e.id
		counts[e.kind()]--
	}
	for _, from := range []table{eventTable, payloadTable} {
		if err := a.delete(ctx, from, where(among(a.db, ids))); err != nil {
			return 0, err
		}
	}
	return len(ids), a.addCounts(ctx, counts)
}

func (a *Archive) expireLetters(ctx context.Context, before int64) (int, error) {
	ids, _, err := a.findLetters(ctx, where("failed_at < ?", before), a.oldest("failed_at"))
	if err != nil {
		return 0, err
	}
	return len(ids), a.delete(ctx, letterTable, where(among(a.db, ids)))
}

func (a *Archive) delete(ctx context.Context, from table, f filter) error {
	_, err := a.db.Do(ctx, "DELETE FROM "+from.name+f.String(), f.args...)
	return err
}
