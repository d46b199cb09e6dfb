package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/catalog"
)

// saveInterval is how often the pipelines' offsets are copied to the database, besides after each drain.
const saveInterval = time.Minute

// savePositions also covers a runner that was killed, and one whose drain has ended while the database was down.
func (r *Runner) savePositions(ctx context.Context) (err error) {
	for _, w := range r.current() {
		err = errors.Join(err, w.savePositions(ctx))
	}
	if err != nil && ctx.Err() == nil {
		r.log.Warn("cannot copy the pipelines' offsets to the database", "error", err)
	}
	return nil
}

func (w *worker) savePositions(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	return w.runner.catalog.SavePositions(ctx, w.group)
}

// restorePositions gives Kafka the offsets that it has forgotten, as it does in a long pause.
func (w *worker) restorePositions(ctx context.Context, d catalog.Deployment) error {
	limited, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	positions, err := w.runner.catalog.Positions(limited, w.group)
	switch {
	case err != nil && w.restored == d.Generation: // A restart after a failure needs no database.
		return nil
	case err != nil:
		return ack.Unavailable(err)
	}
	positions = slices.DeleteFunc(positions, func(p broker.Position) bool { return !slices.Contains(d.Sources(), p.Topic) })
	if err = w.runner.cluster.Restore(ctx, w.group, positions); err == nil {
		w.restored = d.Generation
	}
	return err
}
