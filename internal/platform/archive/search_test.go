package archive

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/platform/web"
)

func TestFiltersCombine(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		for n := range 6 {
			f.put(record(envelope.RawTopic, n, wrap(fmt.Sprint("e", n), fmt.Sprint("t", n%2), fmt.Sprint("s", n%3), noon.AddDate(0, 0, n), "{}")))
		}
		f.put(output("a", 2), dead("a", raw(4, "{}"), "no"))
		for query, want := range map[string]string{
			"": "543210", "sort=timestamp,asc": "012345", "type=t0": "420", "type=t0&source=s1": "4", "type=none": "",
			"status=RECEIVED&type=t0": "0", "status=PROCESSED": "2", "status=FAILED&source=s1&from=2026-03-01": "4",
			"from=2026-03-05&to=2026-03-06": "21", "to=2026-03-05T12:00:00Z": "10", "from=2026-03-08T14:00:00+02:00": "54",
		} {
			page, got := f.page(query), ""
			for _, e := range page.Content {
				got += e.ID[1:]
			}
			assert.Equal(t, want, got, query)
			assert.Equal(t, len(want), page.TotalElements, query)
		}
		last := f.page("size=4&page=1")
		assert.Len(t, last.Content, 2)
		assert.Equal(t, 2, last.TotalPages)
		assert.Equal(t, []string{"t0", "t1"}, platformtest.Expect[[]string](f.client, http.StatusOK, "GET /api/events/types", ""))
		assert.Equal(t, []string{"s0", "s1", "s2"}, platformtest.Expect[[]string](f.client, http.StatusOK, "GET /api/events/sources", ""))
		assert.Equal(t, http.StatusNotFound, f.client.Do("GET /api/events/e9", "").Status)
	})
}

func TestEveryIDCanBeSearchedFor(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		ids := []string{"types", "sources", "stats", "batch", ".", "..", "a/b?c,d"}
		for n, id := range ids {
			f.put(record(envelope.RawTopic, n, wrap(id, "t", "s", noon, "{}")))
		}
		for _, id := range ids {
			page := f.page("id=" + url.QueryEscape(id))
			require.Len(t, page.Content, 1, id)
			assert.Equal(t, []any{id, 1}, []any{page.Content[0].ID, page.TotalElements})
		}
		assert.Empty(t, f.page("id=stats&type=other").Content)
	})
}

func TestABadSearchNamesItsParameter(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	f.put(raw(1, "{}"), raw(2, "{}"))
	_, err := f.db.Do(t.Context(), "UPDATE braid_archive_events SET size = ?", maxPageBytes+1)
	require.NoError(t, err)
	for _, query := range []string{"from=yesterday", "to=2026-01-01&from=2026-01-02", "status=LOST", "sort=id", "size=501", "size=2"} {
		answer := f.client.Do("GET /api/events?"+query, "")
		name, _, _ := strings.Cut(query, "=")
		assert.Equal(t, http.StatusBadRequest, answer.Status, query)
		assert.Contains(t, answer.Body, "query."+name)
	}
	assert.Len(t, f.page("size=1").Content, 1, "any one event can be read")
}

// fill stores events of 20 types and 7 sources, a second apart from noon on. One in 1,000 has failed.
func (f *fixture) fill(events int) {
	payload := "CAST('{}' AS BLOB)"
	statements := []string{
		fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT CAST(0 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d)
			INSERT INTO braid_archive_events (%s) SELECT 'evt_' || (1000000000 + i), 't' || (i %% 20), 's' || (i %% 7), %d + i * 1000000, true, 2, '[]',
			CASE WHEN i %% 1000 = 0 THEN 'FAILED' ELSE 'RECEIVED' END FROM n`, events, eventTable.columns, noon.UnixMicro()),
		"INSERT INTO braid_archive_counts SELECT type, source, status, COUNT(*) FROM braid_archive_events GROUP BY 1, 2, 3",
	}
	if f.db.IsPostgres() { // Autovacuum does this in a server that runs.
		payload, statements = "'{}'", append(statements, "VACUUM ANALYZE braid_archive_events")
	}
	for _, statement := range append(statements, "INSERT INTO braid_archive_payloads (id, payload) SELECT id, "+payload+" FROM braid_archive_events") {
		_, err := f.db.Do(f.tb.Context(), statement)
		require.NoError(f.tb, err)
	}
}

func (f *fixture) plan(query string, args []any) string {
	explain, columns := "EXPLAIN QUERY PLAN ", func(line *string) []any { return []any{new(int), new(int), new(int), line} }
	if f.db.IsPostgres() {
		explain, columns = "EXPLAIN ", func(line *string) []any { return []any{line} }
	}
	lines, err := database.List(f.tb.Context(), f.db, columns, explain+query, args...)
	require.NoError(f.tb, err)
	return strings.Join(lines, "\n")
}

// checkPlans asserts that both the page and the count of each search come from an index.
func (f *fixture) checkPlans() {
	from, to := noon.Add(time.Minute).Format(time.RFC3339), noon.Add(time.Hour/2).Format(time.RFC3339)
	for s, index := range map[search]string{
		{}: "by_time", {From: from, To: to}: "by_time", {Type: "t3", From: from, To: to}: "by_type",
		{Type: "t3", From: from, To: to, Sort: "timestamp,asc"}: "by_type", {Type: "rare"}: "by_type", {Source: "rare"}: "by_source", {Status: "FAILED"}: "failed",
	} {
		s.Paging = web.Paging{Size: 50}
		filter, err := s.filter()
		require.NoError(f.tb, err)
		assert.Contains(f.tb, f.plan(selectEvents(filter, s.order()), filter.args), "braid_archive_"+index, "%+v", s)
		if s.From != "" {
			assert.Contains(f.tb, f.plan(countEvents+filter.String(), filter.args), "braid_archive_"+index, "%+v", s)
		}
	}
}

func TestSearchesUseAnIndex(t *testing.T) {
	each(t, func(_ *testing.T, f *fixture) {
		f.fill(10_000)
		f.checkPlans()
	})
}
