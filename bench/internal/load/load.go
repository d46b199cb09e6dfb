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

	delivered int
	to        connector.Assignment
}

// Info implements the connector.
func (*Generator) Info() connector.Info { return connector.Info{System: "bench"} }

// Open implements the connector.
func (g *Generator) Open(_ context.Context, feed connector.Feed) (connector.Reader, error) {
	g.to = feed.Assign(connector.Partition{})
	return g, nil
}

// Read implements the connector.
func (g *Generator) Read(context.Context) error {
	first, n := g.delivered, min(batchSize, g.N-g.delivered)
	if n == 0 {
		return io.EOF
	}
	g.delivered += n
	g.to.Deliver(connector.Batch{Records: span{first, n}, Commit: func(n int) { g.Committed = first + n }})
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

type span struct{ first, n int }

func (s span) Len() int { return s.n }

func (span) Value(int) ([]byte, int) { return Payload, len(Payload) }

func (s span) Attributes(i int) ([]byte, message.Headers, time.Time) {
	return keys[(s.first+i)%len(keys)], nil, time.Time{}
}

func (s span) Origin(i int) message.Origin {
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
