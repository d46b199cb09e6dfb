package detect

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"time"

	"github.com/braid-go/braid/internal/platform/database"
)

// leaseTime is how long a leader may be silent before another instance takes over.
const leaseTime = 10 * time.Second

//go:embed migrations
var migrations embed.FS

var errNotLeader = errors.New("another instance leads the detectors")

// lease elects the one instance that detects, and keeps its baselines. It compares no clocks
// of different machines: each instance times for itself how long the beat has stood still.
type lease struct {
	db *database.DB
	id string

	beat   int64
	beatAt time.Time // when it was first seen
	// until is the time before which no other instance can have taken over from this one.
	until time.Time
}

func newLease(db *database.DB) *lease { return &lease{db: db, id: rand.Text(), beat: -1} }

// checkFormat refuses baselines that a newer program has saved.
func (l *lease) checkFormat(ctx context.Context) error {
	newer, err := database.Values[int64](ctx, l.db, "SELECT format FROM braid_detect_baselines WHERE format > ?", stateFormat)
	if err != nil || len(newer) == 0 {
		return err
	}
	return fmt.Errorf("braid_detect_baselines has format %d, which is newer than this program's %d: upgrade the program", newer[0], stateFormat)
}

// hold takes or renews the lease, and reports whether this instance has it. It leaves it to a newer program that has led.
func (l *lease) hold(ctx context.Context, now time.Time) (bool, error) {
	if err := l.checkFormat(ctx); err != nil {
		return false, err
	}
	beats, err := database.Values[int64](ctx, l.db, "SELECT beat FROM braid_detect_lease")
	if err != nil || len(beats) == 0 {
		return false, err
	}
	if beats[0] != l.beat {
		l.beat, l.beatAt = beats[0], now
	}
	stale := int64(-1)
	if now.Sub(l.beatAt) >= leaseTime {
		stale = l.beat
	}
	n, err := l.db.Do(ctx, "UPDATE braid_detect_lease SET holder = ?, beat = beat + 1 WHERE holder IN ('', ?) OR beat = ?", l.id, l.id, stale)
	if n > 0 {
		l.until = now.Add(leaseTime)
	}
	return n > 0, err
}

func (l *lease) release(ctx context.Context) error {
	_, err := l.db.Do(ctx, "UPDATE braid_detect_lease SET holder = '' WHERE holder = ?", l.id)
	return err
}

// load returns the saved baselines, or nil.
func (l *lease) load(ctx context.Context) ([]byte, error) {
	states, err := database.Values[[]byte](ctx, l.db, "SELECT state FROM braid_detect_baselines WHERE format = ?", stateFormat)
	if err != nil || len(states) == 0 {
		return nil, err
	}
	return states[0], nil
}

// whileHeld calls f in a transaction during which nobody can take the lease over.
func (l *lease) whileHeld(ctx context.Context, f func(context.Context) error) error {
	return l.db.Transact(ctx, func(ctx context.Context) error {
		if n, err := l.db.Do(ctx, "UPDATE braid_detect_lease SET beat = beat + 1 WHERE holder = ?", l.id); err != nil {
			return err
		} else if n == 0 {
			return errNotLeader
		}
		return f(ctx)
	})
}

func (l *lease) store(ctx context.Context, state []byte) error {
	return l.whileHeld(ctx, func(ctx context.Context) error {
		_, err := l.db.Do(ctx, "INSERT INTO braid_detect_baselines (format, state) VALUES (?, ?) ON CONFLICT (format) DO UPDATE SET state = excluded.state",
			stateFormat, state)
		return err
	})
}
