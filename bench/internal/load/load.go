// Package load is the source and the sink of the benchmarks that need no broker.
package load

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
)

const batchSize = 1000

// Payload is the value of every record. It is shared and read-only, so that only the overhead is measured.
var Payload = make([]byte, 100)

// Generator is a source of N records that counts its commits.
type Generator struct {
	N, Committed int
	// Partitions get the batches in turn. The default is one.
	Partitions int
	// Value is that of every record. The default is [Payload].
	Value []byte

	delivered int
	to        []connector.Assignment
}

// Info implements the connector.
func (*Generator) Info() connector.Info { return connector.Info{System: "bench", Checkpoints: true} }

// Open implements the connector.
func (g *Generator) Open(_ context.Context, feed connector.Feed) (connector.Reader, error) {
	if g.Value == nil {
		g.Value = Payload
	}
	for id := range max(g.Partitions, 1) {
		g.to = append(g.to, feed.Assign(connector.Partition{ID: int32(id)}))
	}
	return g, nil
}

// Read implements the connector. It delivers about a thousand records, shared among the partitions.
func (g *Generator) Read(context.Context) error {
	for _, to := range g.to {
		first, n, done := g.delivered, min(max(batchSize/len(g.to), 10), g.N-g.delivered), 0
		if n == 0 {
			return io.EOF
		}
		g.delivered += n
		to.Deliver(connector.Batch{Records: &span{first, n, g.Value}, Commit: func(n int) { g.Committed, done = g.Committed+n-done, n }})
	}
	return nil
}

// Close implements the connector.
func (*Generator) Close(context.Context) error { return nil }

// keys are the records' keys, in turn.
var keys = func() (keys [10_000][]byte) {
	for i := range keys {
		keys[i] = fmt.Append(nil, i)
	}
	return keys
}()

// span is records a millisecond apart.
type span struct {
	first, n int
	value    []byte
}

func (s *span) Len() int { return s.n }

func (s *span) Value(int) ([]byte, int) { return s.value, len(s.value) }

func (s *span) Attributes(i int) ([]byte, message.Headers, time.Time) {
	return keys[(s.first+i)%len(keys)], nil, time.UnixMilli(int64(s.first + i))
}

func (s *span) Origin(i int) message.Origin {
	return message.Origin{System: "bench", Offset: int64(s.first + i)}
}

// Counter is a sink that counts its records.
type Counter struct{ Written int }

// Info implements the connector.
func (*Counter) Info() connector.Info { return connector.Info{System: "bench"} }

// Open implements the connector.
func (c *Counter) Open(context.Context, connector.Host) (connector.Writer, error) { return c, nil }

// Write implements the connector.
func (c *Counter) Write(_ context.Context, batch []connector.Write) error {
	c.Written += len(batch)
	return nil
}

// Close implements the connector.
func (*Counter) Close(context.Context) error { return nil }
