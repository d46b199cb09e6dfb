// Package archive stores each event once, with what every pipeline has made of it. It answers
// searches, and replays dead letters.
package archive

import (
	"context"
	"embed"
	"fmt"

	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/mapping"
)

//go:embed migrations
var migrations embed.FS

// Version is what the archive needs to know of a pipeline's version.
type Version struct {
	// Definition has its defaults filled in.
	mapping.Definition
	// Draft is true if it has never been deployed, and so has no topics to read.
	Draft bool
	// Incarnation tells the pipeline from a deleted one of the same name.
	Incarnation string
}

// Archive is the stored events and dead letters. It is safe for concurrent use, and any
// number of instances may share a database.
type Archive struct {
	db       *database.DB
	cluster  *broker.Cluster
	versions func(context.Context) ([]Version, error)
	further  []string
}

// Open brings the archive's tables up to date. versions returns every version of every pipeline,
// and further are the topics to read beside theirs and the raw one.
func Open(ctx context.Context, db *database.DB, cluster *broker.Cluster, versions func(context.Context) ([]Version, error), further ...string) (*Archive, error) {
	if err := db.Migrate(ctx, "archive", migrations); err != nil {
		return nil, fmt.Errorf("open the archive: %w", err)
	}
	return &Archive{db, cluster, versions, further}, nil
}
