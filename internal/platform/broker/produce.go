package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Produce writes records to the topics that they name, and waits until the cluster has them.
// It is for a few records now and then: a stream belongs in a [Cluster.Sink].
func (c *Cluster) Produce(ctx context.Context, records ...*kgo.Record) error {
	_, err := ask(ctx, "write records", func(ctx context.Context) (any, error) { return nil, c.client.ProduceSync(ctx, records...).FirstErr() })
	return err
}
