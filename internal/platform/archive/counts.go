package archive

import (
	"context"
	"maps"
	"slices"

	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/envelope"
)

var countTable = table{"braid_archive_counts", "type, source, status, events", "text, text, text, bigint"}

// sumOfCounts begins a query for a number of events.
const sumOfCounts = "SELECT CAST(COALESCE(SUM(events), 0) AS BIGINT) FROM braid_archive_counts"

// kind is a type, a source and a status. The events of each are counted as they are written.
type kind [3]string

func (e *event) kind() kind { return kind{e.typ, e.source, string(e.status())} }

// tally is what a transaction changes in the counts.
type tally map[kind]int64

func (a *Archive) addCounts(ctx context.Context, counts tally) error {
	var rows [][]any
	for _, k := range slices.SortedFunc(maps.Keys(counts), func(a, b kind) int { return slices.Compare(a[:], b[:]) }) {
		if counts[k] != 0 {
			rows = append(rows, []any{k[0], k[1], k[2], counts[k]})
		}
	}
	_, err := a.insert(ctx, countTable, rows, "ON CONFLICT (type, source, status) DO UPDATE SET events = braid_archive_counts.events + excluded.events")
	return err
}

// EventStats counts the stored events.
type EventStats struct {
	Total    int64            `json:"total"`
	ByStatus map[string]int64 `json:"byStatus"`
	ByType   map[string]int64 `json:"byType"`
	BySource map[string]int64 `json:"bySource"`
}

// Stats returns the counts, without reading any event.
func (a *Archive) Stats(ctx context.Context) (EventStats, error) {
	type count struct {
		typ, source, status string
		events              int64
	}
	counts, err := database.List(ctx, a.db, func(c *count) []any { return []any{&c.typ, &c.source, &c.status, &c.events} },
		"SELECT "+countTable.columns+" FROM braid_archive_counts WHERE events > 0")
	stats := EventStats{
		ByStatus: map[string]int64{string(envelope.Received): 0, string(envelope.Processed): 0, string(envelope.Failed): 0},
		ByType:   map[string]int64{}, BySource: map[string]int64{},
	}
	for _, c := range counts {
		stats.Total += c.events
		stats.ByStatus[c.status] += c.events
		stats.ByType[c.typ] += c.events
		stats.BySource[c.source] += c.events
	}
	return stats, err
}

// names returns the types or the sources, in order.
func (a *Archive) names(ctx context.Context, column string) ([]string, error) {
	return database.Values[string](ctx, a.db, "SELECT DISTINCT "+column+" FROM braid_archive_counts WHERE events > 0 ORDER BY 1")
}
