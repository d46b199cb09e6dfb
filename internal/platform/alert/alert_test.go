package alert_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/platform/web"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

type fixture struct {
	*alert.Store
	t      *testing.T
	client platformtest.Client
}

func newFixture(t *testing.T, db *database.DB) fixture {
	store, err := alert.Open(t.Context(), db)
	require.NoError(t, err)
	api, client := platformtest.API(t)
	store.Register(api)
	return fixture{store, t, client}
}

func eachStore(t *testing.T, test func(t *testing.T, f fixture)) {
	platformtest.EachDatabase(t, func(t *testing.T, db *database.DB) { test(t, newFixture(t, db)) })
}

func (f fixture) raise(key string, severity alert.Severity, minute int) {
	assert.NoError(f.t, f.Raise(f.t.Context(), alert.Finding{
		Key: key, Detector: alert.Volume, Severity: severity, EventType: key, Title: string(severity),
		Details: map[string]any{"minute": minute}, Sample: []byte(`{"kept":1}`), At: noon.Add(time.Duration(minute) * time.Minute),
	}))
}

func (f fixture) list(query string) []alert.Alert {
	return platformtest.Expect[web.Page[alert.Alert]](f.client, http.StatusOK, "GET /api/alerts?"+query, "").Content
}

func (f fixture) resolve(id int64) alert.Alert {
	return platformtest.Expect[alert.Alert](f.client, http.StatusOK, fmt.Sprintf("POST /api/alerts/%d/resolve", id), "")
}

func TestALastingConditionIsOneAlert(t *testing.T) {
	eachStore(t, func(t *testing.T, f fixture) {
		var raising sync.WaitGroup
		for range 8 {
			raising.Go(func() { f.raise("a", alert.Low, 0) })
		}
		raising.Wait()
		f.raise("a", alert.High, 500)
		f.raise("a", alert.Medium, 2)
		alerts := f.list("")
		require.Len(t, alerts, 1)
		assert.Equal(t, alert.Alert{
			ID: alerts[0].ID, Detector: alert.Volume, Severity: alert.High, EventType: "a", Title: "HIGH", Details: map[string]any{"minute": 500.0},
			Occurrences: 10, DetectedAt: noon, LastSeenAt: noon.Add(500 * time.Minute),
		}, alerts[0])
	})
}

func TestAResolvedAlertStaysSoForItsEpisode(t *testing.T) {
	eachStore(t, func(t *testing.T, f fixture) {
		f.raise("a", alert.Low, 0)
		resolved := f.resolve(1)
		assert.True(t, resolved.Resolved)
		assert.Equal(t, resolved, f.resolve(1))
		f.raise("a", alert.High, 50)
		f.raise("a", alert.High, 100)
		assert.Empty(t, f.list("resolved=false"))

		f.raise("a", alert.Low, 161)
		assert.Len(t, f.list("resolved=false"), 1, "after a quiet hour")
		require.NoError(t, f.End(t.Context(), alert.Volume, "a"))
		assert.Empty(t, f.list("resolved=false"))
		f.raise("a", alert.Low, 162)
		assert.Len(t, f.list(""), 3)
	})
}

func TestFiltersAndTotals(t *testing.T) {
	eachStore(t, func(t *testing.T, f fixture) {
		f.raise("a", alert.Low, 0)
		f.raise("b", alert.High, 0)
		f.raise("c\x00\xff", alert.High, 0)
		f.resolve(2)
		for query, want := range map[string]int{
			"severity=HIGH": 2, "severity=HIGH&resolved=true": 1, "eventType=a&detectorType=VOLUME": 1,
			"detectorType=CONTENT": 0, "eventType=c%00": 1, "size=2&page=1": 1,
		} {
			assert.Len(t, f.list(query), want, query)
		}
		assert.JSONEq(t, `{"total":3,"open":2,"bySeverity":{"LOW":1,"MEDIUM":0,"HIGH":1},
			"byDetectorType":{"VOLUME":2,"SCHEMA_DRIFT":0,"CONTENT":0,"EMBEDDING":0}}`, f.client.Do("GET /api/alerts/stats", "").Body)
		assert.Equal(t, http.StatusNotFound, f.client.Do("POST /api/alerts/9/resolve", "").Status)
		assert.Equal(t, http.StatusBadRequest, f.client.Do("GET /api/alerts?severity=DIRE", "").Status)
		assert.NotContains(t, f.client.Do("GET /api/alerts/1", "").Body, "kept")
		assert.Error(t, f.Raise(t.Context(), alert.Finding{Key: "k"}))
	})
}

func TestExplanations(t *testing.T) {
	eachStore(t, func(t *testing.T, f fixture) {
		f.raise("a", alert.Low, 0)
		require.NoError(t, f.Raise(t.Context(), alert.Finding{
			Key: "b", Detector: alert.Content, Severity: alert.Low, Sample: []byte(strings.Repeat("1", alert.MaxSample+1)),
		}))
		waiting, err := f.Unexplained(t.Context(), 5)
		require.NoError(t, err)
		require.Len(t, waiting, 2)
		assert.Empty(t, waiting[0].Sample)
		assert.JSONEq(t, `{"kept":1}`, string(waiting[1].Sample))

		require.NoError(t, f.Explain(t.Context(), waiting[0], "why"))
		assert.Equal(t, "why", f.list("")[0].Explanation)
		waiting, err = f.Unexplained(t.Context(), 5)
		require.NoError(t, err)
		assert.Len(t, waiting, 1)
	})
}

func TestOpeningAndResolutionArePublished(t *testing.T) {
	eachStore(t, func(t *testing.T, f fixture) {
		f.raise("a", alert.Low, 0)
		require.Error(t, f.Publish(t.Context(), func(context.Context, []alert.Alert) error { return errors.New("down") }))
		var resolved []bool
		for range 2 {
			require.NoError(t, f.Publish(t.Context(), func(_ context.Context, alerts []alert.Alert) error {
				resolved = append(resolved, alerts[0].Resolved)
				f.resolve(1) // while the write is in progress
				return nil
			}))
		}
		assert.Equal(t, []bool{false, true}, resolved)
	})
}

func TestAnAlertThatGrowsMoreSevereIsExplainedAndPublishedAgain(t *testing.T) {
	eachStore(t, func(t *testing.T, f fixture) {
		f.raise("a", alert.Low, 0)
		mild := f.list("")[0]
		require.NoError(t, f.Explain(t.Context(), mild, "mild"))
		var published []alert.Severity
		require.NoError(t, f.Publish(t.Context(), func(_ context.Context, alerts []alert.Alert) error {
			published = append(published, alerts[0].Severity)
			f.raise("a", alert.High, 1) // while the write is in progress
			return nil
		}))
		assert.Equal(t, []alert.Severity{alert.Low, alert.High}, published)
		assert.Empty(t, f.list("")[0].Explanation)
		require.NoError(t, f.Explain(t.Context(), mild, "late"))
		assert.Empty(t, f.list("")[0].Explanation, "an answer about the milder alert")
	})
}

func TestDetailsThatAreNoJSONHoldUpNoAlert(t *testing.T) {
	eachStore(t, func(t *testing.T, f fixture) {
		require.NoError(t, f.Raise(t.Context(), alert.Finding{
			Key: "a", Detector: alert.Content, Severity: alert.Low, Details: map[string]any{"usual": math.NaN()},
		}))
		assert.Len(t, f.list(""), 1)
	})
}

func TestPurge(t *testing.T) {
	eachStore(t, func(t *testing.T, f fixture) {
		now := time.Now()
		purge := func(days time.Duration, open, resolved int) (left []string) {
			require.NoError(t, f.Purge(t.Context(), now.Add(days*24*time.Hour), alert.Retention{Age: 30 * 24 * time.Hour, Open: open, Resolved: resolved}))
			for _, a := range f.list("") {
				left = append(left, fmt.Sprint(a.EventType, " ", a.Resolved))
			}
			return left
		}
		publish := func() {
			require.NoError(t, f.Publish(t.Context(), func(context.Context, []alert.Alert) error { return nil }))
		}
		f.raise("over", alert.Low, 0)
		f.raise("lasting", alert.Low, int(now.Add(20*24*time.Hour).Sub(noon).Minutes()))
		f.raise("severe", alert.High, 0)
		f.raise("mild", alert.Low, 1)
		f.resolve(1)
		f.resolve(2)
		assert.Len(t, purge(99, 9, 0), 4, "nothing has been published")
		publish()
		assert.Len(t, purge(29, 9, 9), 4)
		assert.Equal(t, []string{"mild false", "severe false", "lasting true"}, purge(31, 9, 9))
		assert.Equal(t, []string{"mild true", "severe false", "lasting true"}, purge(31, 1, 9))
		publish()
		assert.Equal(t, []string{"severe false", "lasting true"}, purge(31, 1, 1))
	})
}
