package archive

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/web"
)

// maxPageBytes lets a page of the default size hold the largest events that ingest accepts.
const maxPageBytes = 64 << 20

const countEvents = "SELECT COUNT(*) FROM braid_archive_events"

type search struct {
	web.Paging
	ID     string `query:"id" doc:"It finds any event, also one whose ID a path cannot hold: types, sources, stats, . and .."`
	Type   string `query:"type"`
	Source string `query:"source"`
	Status string `query:"status" enum:"RECEIVED,PROCESSED,FAILED"`
	From   string `query:"from" doc:"The earliest timestamp: RFC 3339, or a date in UTC"`
	To     string `query:"to" doc:"The latest timestamp: RFC 3339, or a date in UTC, all of which is included"`
	Sort   string `query:"sort" pattern:"^timestamp,(desc|asc)$" patternDescription:"timestamp,desc or timestamp,asc" default:"timestamp,desc"`
}

func (s *search) filter() (f filter, err error) {
	if s.ID != "" {
		f = f.and("id = ?", storable(s.ID))
	}
	if s.Type != "" {
		f = f.and("type = ?", storable(s.Type))
	}
	if s.Source != "" {
		f = f.and("source = ?", storable(s.Source))
	}
	if s.Status == "FAILED" { // Only a literal lets the database choose the index of failures.
		f = f.and("status = 'FAILED'")
	} else if s.Status != "" {
		f = f.and("status = ?", s.Status)
	}
	var from, to time.Time
	if s.From != "" {
		if from, err = parseBound("from", s.From, 0); err != nil {
			return f, err
		}
		f = f.and("occurred_at >= ?", from.UnixMicro())
	}
	if s.To != "" {
		if to, err = parseBound("to", s.To, 24*time.Hour-1); err != nil {
			return f, err
		}
		f = f.and("occurred_at <= ?", to.UnixMicro())
	}
	if s.From != "" && s.To != "" && to.Before(from) {
		return f, web.Problem(http.StatusBadRequest, "query.to", "to is before from")
	}
	return f, nil
}

// parseBound reads a time, or a date, to which it adds intoDay.
func parseBound(field, text string, intoDay time.Duration) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.Add(intoDay), nil
	}
	t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1)) // An offset's + that was not escaped arrives as a space.
	if err != nil {
		return t, web.Problem(http.StatusBadRequest, "query."+field, field+" takes a time such as 2026-03-04T10:00:00Z, or a date such as 2026-03-04")
	}
	return t, nil
}

func (s *search) order() string {
	direction := "DESC"
	if s.Sort == "timestamp,asc" {
		direction = "ASC"
	}
	return fmt.Sprintf("ORDER BY occurred_at %s, id %[1]s %s", direction, limit(s.Paging))
}

func limit(p web.Paging) string { return fmt.Sprintf("LIMIT %d OFFSET %d", p.Size, p.Offset()) }

func (a *Archive) search(ctx context.Context, s *search) (page web.Page[StoredEvent], err error) {
	f, err := s.filter()
	if err != nil {
		return page, err
	}
	count := sumOfCounts
	if s.ID != "" || s.From != "" || s.To != "" {
		count = countEvents
	}
	total, err := a.number(ctx, count, f)
	var found []StoredEvent
	if err == nil && total > int64(s.Offset()) {
		found, err = a.load(ctx, f, s.order())
	}
	return web.NewPage(s.Paging, found, int(total)), err
}

func (a *Archive) get(ctx context.Context, id string) (StoredEvent, error) {
	found, err := a.load(ctx, where("id = ?", storable(id)), "")
	if err != nil {
		return StoredEvent{}, err
	}
	if len(found) == 0 {
		return StoredEvent{}, web.Problem(http.StatusNotFound, "id", fmt.Sprintf("there is no event %.100q", id))
	}
	return found[0], nil
}

// load reads events, and their payloads once it knows that they are not too large.
func (a *Archive) load(ctx context.Context, f filter, ending string) ([]StoredEvent, error) {
	events, err := a.events(ctx, f, ending)
	if err != nil {
		return nil, err
	}
	ids, sizes := make([]string, len(events)), make([]int64, len(events))
	for i, e := range events {
		ids[i], sizes[i] = e.id, e.size
	}
	if err := checkPage(sizes); err != nil {
		return nil, err
	}
	f = where(among(a.db, ids))
	contents, err := database.List(ctx, a.db, func(c *content) []any { return []any{&c.id, &c.payload, &c.metadata} },
		"SELECT id, payload, metadata FROM braid_archive_payloads"+f.String(), f.args...)
	byID := make(map[string]content, len(contents))
	for _, c := range contents {
		byID[c.id] = c
	}
	found := make([]StoredEvent, len(events))
	for i, e := range events {
		found[i] = e.show(byID[e.id])
	}
	return found, err
}

func checkPage(sizes []int64) error {
	if n := fitting(sizes, maxPageBytes); n < len(sizes) {
		return web.Problem(http.StatusBadRequest, "query.size",
			fmt.Sprintf("a page holds at most %d MiB, which here is %d elements: ask for a smaller size", maxPageBytes>>20, n))
	}
	return nil
}

// fitting returns how many of the first sizes fit in room. One always does.
func fitting(sizes []int64, room int64) int {
	for i, size := range sizes {
		if room -= size; room < 0 && i > 0 {
			return i
		}
	}
	return len(sizes)
}
