package alert

import (
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/braid-go/braid/internal/platform/database"
)

// The most bytes that are kept of a name and of a text.
const (
	maxName = 1024
	maxText = 8 << 10
)

//go:embed migrations
var migrations embed.FS

var (
	detectors  = []Detector{Volume, SchemaDrift, Content, Embedding}
	severities = []Severity{Low, Medium, High}
)

// Store is the alerts in a database. It is safe for concurrent use, and any number of
// instances may share a database.
type Store struct{ db *database.DB }

// Open brings the table of alerts up to date.
func Open(ctx context.Context, db *database.DB) (*Store, error) {
	if err := db.Migrate(ctx, "alerts", migrations); err != nil {
		return nil, fmt.Errorf("open the alerts: %w", err)
	}
	return &Store{db}, nil
}

// Raise opens an alert, or counts the finding in that of its condition's present episode.
// An alert that has been resolved stays so. An open one that grows more severe takes the
// finding's texts, loses its explanation, and is published again.
func (s *Store) Raise(ctx context.Context, f Finding) error {
	if f.Key == "" || !slices.Contains(detectors, f.Detector) || !slices.Contains(severities, f.Severity) {
		return fmt.Errorf("a finding needs a key, a detector and a severity, and has %q and %q", f.Detector, f.Severity)
	}
	facts, err := json.Marshal(f.Details)
	if err != nil { // It would fail each time, and hold up the findings behind it.
		facts = []byte("null")
	}
	if len(f.Sample) > MaxSample {
		f.Sample = nil
	}
	var (
		key, at, count = episode(f.Detector, f.Key), cmp.Or(f.At, time.Now()).UnixMicro(), max(f.Count, 1)
		account        = []any{
			string(f.Severity), storable(f.Title, maxText), storable(f.Description, maxText), string(facts), storable(f.EventID, maxName), f.Sample,
		}
	)
	return s.db.Transact(ctx, func(ctx context.Context) error {
		if _, err := s.db.Do(ctx, "UPDATE braid_alerts SET episode = NULL WHERE episode = ? AND resolved_at IS NOT NULL AND last_seen_at < ?",
			key, at-cmp.Or(f.Quiet, time.Hour).Microseconds()); err != nil {
			return err
		}
		const seenAgain = `occurrences = braid_alerts.occurrences + ?,
			last_seen_at = CASE WHEN braid_alerts.last_seen_at < ? THEN ? ELSE braid_alerts.last_seen_at END`
		// The insert alone would do, but it uses up an ID each time.
		before, err := database.Values[Severity](ctx, s.db, "UPDATE braid_alerts SET "+seenAgain+" WHERE episode = ? RETURNING severity", count, at, at, key)
		switch {
		case err != nil:
		case len(before) == 0:
			_, err = s.db.Do(ctx, `INSERT INTO braid_alerts (severity, title, description, details, event_id, sample,
				episode, detector, event_type, source, field, occurrences, detected_at, last_seen_at)
				VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (episode) DO UPDATE SET `+seenAgain,
				append(account, key, string(f.Detector), storable(f.EventType, maxName), storable(f.Source, maxName), storable(f.Field, maxName),
					count, at, at, count, at, at)...)
		case slices.Index(severities, f.Severity) > slices.Index(severities, before[0]):
			_, err = s.db.Do(ctx, `UPDATE braid_alerts SET severity = ?, title = ?, description = ?, details = ?, event_id = ?, sample = ?,
				explanation = '', published = 0 WHERE episode = ? AND resolved_at IS NULL`, append(account, key)...)
		}
		return err
	})
}

// End says that a condition is over, which resolves its alert if it has one.
func (s *Store) End(ctx context.Context, detector Detector, key string) error {
	_, err := s.db.Do(ctx, "UPDATE braid_alerts SET episode = NULL, sample = NULL, resolved_at = COALESCE(resolved_at, ?) WHERE episode = ?",
		time.Now().UnixMicro(), episode(detector, key))
	return err
}

// Unexplained returns up to limit open alerts that have no explanation, newest first, with their samples.
func (s *Store) Unexplained(ctx context.Context, limit int) ([]Alert, error) {
	return database.List(ctx, s.db, func(a *Alert) []any { return append(a.columns(), &a.Sample) },
		"SELECT "+alertColumns+", sample FROM braid_alerts WHERE resolved_at IS NULL AND explanation = '' ORDER BY id DESC LIMIT ?", max(limit, 0))
}

// Explain sets an alert's explanation, of which it keeps 8 KiB, unless the alert has grown more severe since it was read.
func (s *Store) Explain(ctx context.Context, a Alert, text string) error {
	_, err := s.db.Do(ctx, "UPDATE braid_alerts SET explanation = ? WHERE id = ? AND severity = ?", storable(text, maxText), a.ID, string(a.Severity))
	return err
}

func (s *Store) list(ctx context.Context, ending string, args ...any) ([]Alert, error) {
	return database.List(ctx, s.db, (*Alert).columns, "SELECT "+alertColumns+" FROM braid_alerts "+ending, args...)
}

func episode(detector Detector, key string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(string(detector)+" "+key)))
}

// storable returns the beginning of a text, less what PostgreSQL refuses.
func storable(text string, limit int) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), limit)], "\x00", ""), "")
}
