package pipeline_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// overdueSink confirms each write just after its deadline.
type overdueSink struct{}

func (overdueSink) Info() connector.Info { return connector.Info{System: "overdue", MaxBatch: 8} }

func (s overdueSink) Open(context.Context, connector.Host) (connector.Writer, error) { return s, nil }

func (overdueSink) Write(ctx context.Context, _ []connector.Write) error {
	<-ctx.Done()
	return nil
}

func (overdueSink) Close(context.Context) error { return nil }

func TestAWriteConfirmedAfterItsTimeoutCounts(t *testing.T) {
	for _, workers := range []int{1, 2} {
		synctest.Test(t, func(t *testing.T) {
			values := topology.NewChannel[[]byte]("values")
			graph, err := topology.New(
				topology.Read("read", memory.Of("from", "a").Source(), codec.Bytes(), values),
				topology.Write("write", values, codec.Bytes(), overdueSink{}).Concurrency(workers).Timeout(time.Second))
			require.NoError(t, err)
			assert.NoError(t, pipeline.Run(t.Context(), graph), "%d workers", workers)
		})
	}
}
