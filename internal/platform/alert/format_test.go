package alert_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/detect/model/modeltest"
	"github.com/braid-go/braid/internal/platform/platformtest"
)

func TestVersion1IsReadAndANewerOneRefused(t *testing.T) {
	platformtest.EachDatabase(t, func(t *testing.T, db *database.DB) {
		modeltest.LoadSample(t, db)
		f := newFixture(t, db)
		open := alert.Alert{
			ID: 1, Detector: alert.Content, Severity: alert.High, EventType: "order", Source: "shop", Field: "total", Title: "total is 47x",
			Description: "It is 940.", Details: map[string]any{"value": 940.0}, EventID: "evt_1", Occurrences: 2, DetectedAt: noon, LastSeenAt: noon,
		}
		resolved := alert.Alert{
			ID: 2, Detector: alert.Volume, Severity: alert.Medium, EventType: "login", Title: "dropped", Explanation: "Because.",
			Occurrences: 1, DetectedAt: noon, LastSeenAt: noon, Resolved: true, ResolvedAt: noon.Add(time.Hour),
		}
		assert.Equal(t, []alert.Alert{resolved, open}, f.list(""))
		var published []alert.Alert
		require.NoError(t, f.Publish(t.Context(), func(_ context.Context, due []alert.Alert) error {
			published = append(published, due...)
			return nil
		}))
		assert.Equal(t, []alert.Alert{resolved}, published)

		require.NoError(t, f.Raise(t.Context(), alert.Finding{Key: "total", Detector: alert.Content, Severity: alert.Low, At: noon}))
		open.Occurrences, open.Sample = 3, []byte(`{"total":940}`)
		waiting, err := f.Unexplained(t.Context(), 5)
		require.NoError(t, err)
		assert.Equal(t, []alert.Alert{open}, waiting, "the episode goes on")

		_, err = db.Do(t.Context(), "INSERT INTO braid_alerts_schema (version) VALUES (99)")
		require.NoError(t, err)
		_, err = alert.Open(t.Context(), db)
		assert.ErrorContains(t, err, "newer")
	})
}
