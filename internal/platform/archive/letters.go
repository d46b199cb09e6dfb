package archive

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/web"
)

// DeadLetter is a record that a pipeline has failed on.
type DeadLetter struct {
	ID           int64           `json:"id"`
	EventID      string          `json:"eventId"`
	Version      int             `json:"version"`
	Error        string          `json:"error"`
	Attempts     int             `json:"attempts"`
	Origin       string          `json:"origin" example:"kafka events.raw[3]@17"`
	FailedAt     time.Time       `json:"failedAt" doc:"When the archive read the letter"`
	ReplayedAt   time.Time       `json:"replayedAt,omitzero"`
	Record       json.RawMessage `json:"record,omitempty" doc:"The record's value, if it is JSON"`
	RecordBase64 []byte          `json:"recordBase64,omitempty" doc:"The record's value, if it is not JSON"`
}

// letter is a row of the table of dead letters.
type letter struct {
	id, failedAt, replayedAt         int64
	pipeline, origin, eventID, cause string
	version, attempts                int
	frame, value                     []byte
}

var letterTable = table{
	"braid_archive_letters", "pipeline, origin, event_id, version, error, attempts, failed_at, frame, value, size",
	"text, text, text, bigint, text, bigint, bigint, bytea, bytea, bigint",
}

func (l *letter) row() []any {
	return []any{l.pipeline, l.origin, l.eventID, l.version, l.cause, l.attempts, l.failedAt, l.frame, l.value, len(l.frame) + len(l.value)}
}

func (l *letter) show() DeadLetter {
	d := DeadLetter{
		ID: l.id, EventID: l.eventID, Version: l.version, Error: l.cause, Attempts: l.attempts,
		Origin: l.origin, FailedAt: time.UnixMicro(l.failedAt).UTC(),
	}
	if l.replayedAt != 0 {
		d.ReplayedAt = time.UnixMicro(l.replayedAt).UTC()
	}
	d.Record, d.RecordBase64 = jsonOrBytes(l.value)
	return d
}

type letterSearch struct {
	web.Paging
	Name     string `path:"name"`
	Replayed string `query:"replayed" enum:"true,false" doc:"Only the letters that have been replayed, or only the others"`
}

func (a *Archive) searchLetters(ctx context.Context, s *letterSearch) (page web.Page[DeadLetter], err error) {
	f, err := a.lettersOf(ctx, s.Name)
	if err != nil {
		return page, err
	}
	switch s.Replayed {
	case "true":
		f = f.and("replayed_at IS NOT NULL")
	case "false":
		f = f.and("replayed_at IS NULL")
	}
	total, err := a.number(ctx, "SELECT COUNT(*) FROM braid_archive_letters", f)
	if err != nil {
		return page, err
	}
	ids, sizes, err := a.findLetters(ctx, f, "ORDER BY id DESC "+limit(s.Paging))
	if err != nil {
		return page, err
	}
	if err := checkPage(sizes); err != nil {
		return page, err
	}
	letters, err := a.loadLetters(ctx, ids)
	var found []DeadLetter
	for _, l := range slices.Backward(letters) {
		found = append(found, l.show())
	}
	return web.NewPage(s.Paging, found, int(total)), err
}

// owner is what the letters of a pipeline are filed under, so that a later one of its name has none of them.
func owner(pipeline, incarnation string) string { return storable(pipeline + "/" + incarnation) }

// lettersOf selects the letters of a pipeline, which must exist.
func (a *Archive) lettersOf(ctx context.Context, name string) (filter, error) {
	versions, err := a.versions(ctx)
	if err != nil {
		return filter{}, err
	}
	i := slices.IndexFunc(versions, func(v Version) bool { return v.Name == name })
	if i < 0 {
		return filter{}, web.Problem(http.StatusNotFound, "name", fmt.Sprintf("there is no pipeline %.100q", name))
	}
	return where("pipeline = ?", owner(name, versions[i].Incarnation)), nil
}

func (a *Archive) findLetters(ctx context.Context, f filter, ending string) (ids, sizes []int64, err error) {
	rows, err := database.List(ctx, a.db, func(row *[2]int64) []any { return []any{&row[0], &row[1]} },
		"SELECT id, size FROM braid_archive_letters"+f.String()+ending, f.args...)
	for _, row := range rows {
		ids, sizes = append(ids, row[0]), append(sizes, row[1])
	}
	return ids, sizes, err
}

// loadLetters returns the oldest first.
func (a *Archive) loadLetters(ctx context.Context, ids []int64) ([]letter, error) {
	f := where(among(a.db, ids))
	return database.List(ctx, a.db, func(l *letter) []any {
		return []any{&l.id, &l.origin, &l.eventID, &l.version, &l.cause, &l.attempts, &l.failedAt, &l.replayedAt, &l.frame, &l.value}
	}, `SELECT id, origin, event_id, version, error, attempts, failed_at, COALESCE(replayed_at, 0), frame, value
		FROM braid_archive_letters`+f.String()+"ORDER BY id", f.args...)
}
