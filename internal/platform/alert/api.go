package alert

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/web"
)

// Register adds the operations on alerts.
func (s *Store) Register(api *web.API) {
	web.Handle(api, web.Operation{Route: "GET /api/alerts", ID: "listAlerts", Summary: "List the alerts, newest first"}, s.search)
	web.Handle(api, web.Operation{Route: "GET /api/alerts/{id}", ID: "getAlert", Summary: "Read an alert"}, s.get)
	web.Handle(api, web.Operation{Route: "POST /api/alerts/{id}/resolve", ID: "resolveAlert", Summary: "Resolve an alert"}, s.resolve)
	web.Handle(api, web.Operation{Route: "GET /api/alerts/stats", ID: "getAlertStats", Summary: "Count the alerts"},
		func(ctx context.Context, _ *web.Nothing) (Totals, error) { return s.Totals(ctx) })
}

type search struct {
	web.Paging
	Detector  string `query:"detectorType" enum:"VOLUME,SCHEMA_DRIFT,CONTENT,EMBEDDING"`
	Severity  string `query:"severity" enum:"LOW,MEDIUM,HIGH"`
	EventType string `query:"eventType"`
	Resolved  string `query:"resolved" enum:"true,false"`
}

func (s *Store) search(ctx context.Context, in *search) (page web.Page[Alert], err error) {
	where := "WHERE TRUE" + map[string]string{"true": " AND resolved_at IS NOT NULL", "false": " AND resolved_at IS NULL"}[in.Resolved]
	var args []any
	for _, filter := range [][2]string{{"detector", in.Detector}, {"severity", in.Severity}, {"event_type", in.EventType}} {
		if filter[1] != "" {
			where, args = where+" AND "+filter[0]+" = ?", append(args, storable(filter[1], maxName))
		}
	}
	total, err := database.Values[int](ctx, s.db, "SELECT COUNT(*) FROM braid_alerts "+where, args...)
	if err != nil {
		return page, err
	}
	alerts, err := s.list(ctx, where+" ORDER BY id DESC LIMIT ? OFFSET ?", append(args, in.Size, in.Offset())...)
	return web.NewPage(in.Paging, alerts, total[0]), err
}

type byID struct {
	ID int64 `path:"id"`
}

func (s *Store) get(ctx context.Context, in *byID) (Alert, error) {
	found, err := s.list(ctx, "WHERE id = ?", in.ID)
	if err != nil {
		return Alert{}, err
	}
	if len(found) == 0 {
		return Alert{}, web.Problem(http.StatusNotFound, "id", fmt.Sprintf("there is no alert %d", in.ID))
	}
	return found[0], nil
}

// resolve leaves the episode as it is, so that its findings open no other alert.
func (s *Store) resolve(ctx context.Context, in *byID) (Alert, error) {
	if _, err := s.db.Do(ctx, "UPDATE braid_alerts SET resolved_at = ?, sample = NULL WHERE id = ? AND resolved_at IS NULL",
		time.Now().UnixMicro(), in.ID); err != nil {
		return Alert{}, err
	}
	return s.get(ctx, in)
}

// Totals counts the alerts.
type Totals struct {
	Total      int64              `json:"total"`
	Open       int64              `json:"open"`
	BySeverity map[Severity]int64 `json:"bySeverity" doc:"Of the open alerts"`
	ByDetector map[Detector]int64 `json:"byDetectorType" doc:"Of the open alerts"`
}

// Totals returns the counts, with an entry for every severity and detector.
func (s *Store) Totals(ctx context.Context) (Totals, error) {
	type group struct {
		detector  Detector
		severity  Severity
		all, open int64
	}
	groups, err := database.List(ctx, s.db, func(g *group) []any { return []any{&g.detector, &g.severity, &g.all, &g.open} },
		"SELECT detector, severity, COUNT(*), COUNT(*) - COUNT(resolved_at) FROM braid_alerts GROUP BY detector, severity")
	totals := Totals{BySeverity: zeros(severities), ByDetector: zeros(detectors)}
	for _, g := range groups {
		totals.Total += g.all
		totals.Open += g.open
		totals.BySeverity[g.severity] += g.open
		totals.ByDetector[g.detector] += g.open
	}
	return totals, err
}

func zeros[K comparable](keys []K) map[K]int64 {
	counts := map[K]int64{}
	for _, key := range keys {
		counts[key] = 0
	}
	return counts
}
