package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/pipeline/live"
)

const (
	// HeartbeatInterval is how often a runner must call [Catalog.Heartbeat].
	HeartbeatInterval = time.Second
	// runnerExpiry is how long after its last heartbeat a runner counts as live.
	runnerExpiry = 6 * HeartbeatInterval
)

// Report is what a runner says of one pipeline.
type Report struct {
	// Group and Generation are those of the last [Deployment] that it has carried out, or failed to.
	Group      string `json:"group"`
	Generation int64  `json:"generation"`
	// Failure says why it could not.
	Failure string     `json:"failure,omitempty"`
	Runtime RunnerView `json:"runtime"`
}

// RunnerView is a pipeline as it runs on one runner.
type RunnerView struct {
	// ID is the runner's. The catalog fills it in.
	ID string `json:"id"`
	// Version is the one that the runner has, or 0 if it has none yet.
	Version int `json:"version"`
	// Snapshot has no Stats while the pipeline is stopped. Its time is by the runner's clock.
	live.Snapshot
}

// Heartbeat records that a runner is live, with its reports by the pipelines' names.
// It then ends the deploys that are decided.
func (c *Catalog) Heartbeat(ctx context.Context, runner string, reports map[string]Report) error {
	text, err := json.Marshal(reports)
	if err != nil {
		return err
	}
	if _, err := c.db.Do(ctx, "INSERT INTO braid_runners (id, seen_at, reports) VALUES (?, "+c.clock()+`, ?)
		ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at, reports = excluded.reports`, runner, string(text)); err != nil {
		return err
	}
	defer c.stirred.Fire()
	return c.settle(ctx)
}

// Leave forgets a runner, so that no deploy waits for it, and all those that have expired.
func (c *Catalog) Leave(ctx context.Context, runner string) error {
	_, err := c.db.Do(ctx, "DELETE FROM braid_runners WHERE id = ? OR NOT "+c.isLive(), runner)
	c.stirred.Fire()
	return err
}

// clock is the database's time in milliseconds, so that the instances' clocks need not agree.
func (c *Catalog) clock() string {
	if c.db.IsPostgres() {
		return "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)"
	}
	return "CAST(unixepoch('subsec') * 1000 AS INTEGER)"
}

func (c *Catalog) isLive() string {
	return fmt.Sprintf("(seen_at > %s - %d)", c.clock(), runnerExpiry.Milliseconds())
}

type heartbeat struct {
	runner  string
	text    []byte
	reports map[string]Report
}

func (c *Catalog) liveRunners(ctx context.Context) ([]heartbeat, error) {
	beats, err := database.List(ctx, c.db, func(b *heartbeat) []any { return []any{&b.runner, &b.text} },
		"SELECT id, reports FROM braid_runners WHERE "+c.isLive()+" ORDER BY id")
	for i := 0; i < len(beats) && err == nil; i++ {
		err = json.Unmarshal(beats[i].text, &beats[i].reports)
	}
	return beats, err
}

// PipelineRuntime is a pipeline as it runs on all runners.
type PipelineRuntime struct {
	// Lag is how many records it has yet to commit.
	Lag     int64        `json:"lag"`
	Runners []RunnerView `json:"runners" nullable:"false"`
}

func (c *Catalog) runtime(ctx context.Context, name string) (PipelineRuntime, error) {
	runtime := PipelineRuntime{Runners: []RunnerView{}}
	e, err := c.get(ctx, name)
	if err != nil {
		return runtime, err
	}
	d, deployed := e.deployment()
	if !deployed {
		return runtime, nil
	}
	beats, err := c.liveRunners(ctx)
	if err != nil {
		return runtime, err
	}
	for _, b := range beats {
		if r, ok := b.reports[name]; ok {
			r.Runtime.ID = b.runner
			runtime.Runners = append(runtime.Runners, r.Runtime)
		}
	}
	runtime.Lag, err = c.cluster.Lag(ctx, d.Group, d.Sources()...)
	return runtime, err
}
