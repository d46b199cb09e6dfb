package server

import (
	"context"

	"github.com/braid-go/braid/internal/platform/archive"
	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/internal/platform/detect"
)

// groups is the embedded broker's [broker.Owner].
type groups struct {
	pipelines *catalog.Catalog
	// runner is false if the pipelines run elsewhere, and so may be those of another catalog.
	runner bool
}

func (g groups) Stale(ctx context.Context, group, topic string, running bool) (bool, error) {
	switch {
	case group == archive.Group || group == detect.Group: // While they run, they subscribe to all that they need.
		return running, nil
	case g.runner:
		return g.pipelines.Abandoned(ctx, group, topic)
	}
	return false, nil
}

func (g groups) Forget(ctx context.Context, group, topic string, partition int32) error {
	return g.pipelines.ForgetPosition(ctx, group, topic, partition)
}
