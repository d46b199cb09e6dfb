// Package tick is a source for chores, so that they are topologies like any other work.
package tick

import (
	"context"
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// Chore declares stages that call do each time that wait returns. Ticks do not pile
// up behind a slow chore. An error of do is logged, and the next tick tries again,
// unless it is marked as unavailable: the engine waits that out.
func Chore(name string, wait, do func(context.Context) error) []topology.AnyStage {
	ticks := topology.NewChannel[[]byte](name)
	return []topology.AnyStage{
		topology.Read("await-"+name, source(wait), codec.Bytes(), ticks).InFlight(1, 0),
		topology.Consume(name, ticks, func(ctx context.Context, _ message.Message[[]byte]) error { return do(ctx) }).Skip(),
	}
}

// Every returns a wait for [Chore] that takes first the first time, and then interval.
func Every(first, interval time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		syncx.Sleep(ctx, first)
		first = interval
		return ctx.Err()
	}
}

type source func(context.Context) error

func (source) Info() connector.Info { return connector.Info{System: "tick"} }

func (s source) Open(_ context.Context, feed connector.Feed) (connector.Reader, error) {
	return reader{s, feed.Assign(connector.Partition{})}, nil
}

type reader struct {
	wait source
	to   connector.Assignment
}

func (r reader) Read(ctx context.Context) error {
	err := r.wait(ctx)
	if err == nil {
		r.to.Deliver(connector.Batch{Records: connector.RecordSlice{{Origin: message.Origin{System: "tick"}, Value: []byte{}}}})
	}
	return err
}

func (reader) Close(context.Context) error { return nil }
