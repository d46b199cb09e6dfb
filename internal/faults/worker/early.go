package worker

import (
	"context"

	"github.com/braid-go/braid/connector"
)

// earlySource is broken on purpose: it commits records as it delivers them.
type earlySource struct{ connector.Source }

func (s earlySource) Open(ctx context.Context, feed connector.Feed) (connector.Reader, error) {
	return s.Source.Open(ctx, earlyFeed{feed})
}

type earlyFeed struct{ connector.Feed }

func (f earlyFeed) Assign(p connector.Partition) connector.Assignment {
	return earlyAssignment{f.Feed.Assign(p)}
}

type earlyAssignment struct{ connector.Assignment }

func (a earlyAssignment) Deliver(b connector.Batch) {
	b.Commit(b.Records.Len())
	b.Commit = nil
	a.Assignment.Deliver(b)
}
