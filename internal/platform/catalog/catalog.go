// Package catalog keeps the pipelines and their versions, says what the runners are to
// run, and learns from their heartbeats when a deploy has succeeded.
package catalog

import (
	"context"
	"embed"
	"time"

	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/mapping"
)

//go:embed migrations
var migrations embed.FS

// State is where a version is in its life.
type State string

// The states. Only a draft can be edited, and a version never becomes one again.
const (
	Draft     State = "DRAFT"
	Deploying State = "DEPLOYING"
	Active    State = "ACTIVE"
	Paused    State = "PAUSED"
	Archived  State = "ARCHIVED"
)

// Version is one version of a pipeline. Its definition has the defaults filled in.
type Version struct {
	mapping.Definition
	Version int   `json:"version"`
	State   State `json:"state" enum:"DRAFT,DEPLOYING,ACTIVE,PAUSED,ARCHIVED"`
	// Error says why its last deploy failed.
	Error      string    `json:"error,omitempty"`
	CreatedAt  time.Time `json:"createdAt"`
	UpdatedAt  time.Time `json:"updatedAt"`
	DeployedAt time.Time `json:"deployedAt,omitzero"`
	// ETag is that of the header, for the versions in a list. It changes with the definition, and not with the state.
	ETag string `json:"etag" doc:"For If-Match. It changes with the definition, and not with the state"`
	// Incarnation tells the pipeline from a deleted one of the same name.
	Incarnation string `json:"-"`
}

// Catalog is the pipelines in a database. Any number of instances may share that.
// It is safe for concurrent use.
type Catalog struct {
	db      *database.DB
	cluster *broker.Cluster
	// changed fires when this instance has changed the catalog, and stirred also when it has heard from a runner.
	changed, stirred syncx.Signal
	// poll is how often a request that waits for the runners looks for what other instances have done.
	poll time.Duration
}

// Open brings the catalog's tables up to date.
func Open(ctx context.Context, db *database.DB, cluster *broker.Cluster) (*Catalog, error) {
	if err := db.Migrate(ctx, "catalog", migrations); err != nil {
		return nil, err
	}
	return &Catalog{db: db, cluster: cluster, poll: awaitInterval}, nil
}

// Versions returns every version of every pipeline, by name and then newest first.
func (c *Catalog) Versions(ctx context.Context) ([]Version, error) {
	entries, err := c.load(ctx, everything)
	versions := []Version{}
	for _, e := range entries {
		versions = append(versions, e.versions...)
	}
	return versions, err
}

// Summary returns the lag of each deployed pipeline, and how many pipelines there are, in all and by state.
func (c *Catalog) Summary(ctx context.Context) (lag, counts map[string]int64, err error) {
	deployments, err := c.Deployments(ctx)
	if err != nil {
		return nil, nil, err
	}
	total, err := database.Values[int64](ctx, c.db, "SELECT COUNT(*) FROM braid_pipelines")
	if err != nil {
		return nil, nil, err
	}
	names := map[State]string{Active: "activePipelines", Paused: "pausedPipelines", Deploying: "deployingPipelines"}
	lag, counts = map[string]int64{}, map[string]int64{"pipelines": total[0]}
	for _, name := range names {
		counts[name] = 0
	}
	reading := map[string][]string{}
	for _, d := range deployments {
		counts[names[d.State]]++
		reading[d.Group] = d.Sources()
	}
	byGroup, err := c.cluster.Lags(ctx, reading)
	if err != nil {
		return nil, nil, err
	}
	for name, d := range deployments {
		lag[name] = byGroup[d.Group]
	}
	return lag, counts, nil
}
