package inproc

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/bench/internal/load"
)

// endpoints is the subscriber and the publisher of one Watermill handler. A message's
// UUID is its group in a join.
type endpoints struct {
	n, window int
	written   atomic.Int64
	acked     chan struct{}
}

func (e *endpoints) Subscribe(ctx context.Context, _ string) (<-chan *message.Message, error) {
	out, pending := make(chan *message.Message, e.window), make(chan *message.Message, e.window)
	go func() {
		defer close(out)
		var group string
		for i := range e.n {
			if i%joinSize == 0 {
				group = strconv.Itoa(i)
			}
			m := message.NewMessage(group, load.Payload)
			pending <- m
			out <- m
		}
		<-ctx.Done()
	}()
	go func() {
		defer close(e.acked)
		for range e.n {
			<-(<-pending).Acked()
		}
	}()
	return out, nil
}

func (e *endpoints) Publish(_ string, messages ...*message.Message) error {
	e.written.Add(int64(len(messages)))
	return nil
}

func (*endpoints) Close() error { return nil }

// route sends b.N messages, in whole groups and window at a time, through a handler.
// It returns how many were read and written. Shut-down is not timed.
func route(b *testing.B, window int, handler message.HandlerFunc, around ...message.HandlerMiddleware) (read, written int) {
	e := &endpoints{n: (b.N + joinSize - 1) / joinSize * joinSize, window: window, acked: make(chan struct{})}
	router, err := message.NewRouter(message.RouterConfig{}, watermill.NopLogger{})
	require.NoError(b, err)
	router.AddMiddleware(around...)
	router.AddHandler("handler", "in", e, "out", e, handler)

	b.ReportAllocs()
	b.ResetTimer()
	stopped := make(chan error, 1)
	go func() { stopped <- router.Run(context.Background()) }()
	<-e.acked
	b.StopTimer()
	require.NoError(b, router.Close())
	require.NoError(b, <-stopped)
	return e.n, int(e.written.Load())
}

// chainByWatermill has middlewares for stages. Five handlers joined by channels are slower.
func chainByWatermill(b *testing.B) {
	stage := func(next message.HandlerFunc) message.HandlerFunc {
		return func(m *message.Message) ([]*message.Message, error) {
			if len(m.Payload) != len(load.Payload) {
				panic("the payload has changed")
			}
			return next(m)
		}
	}
	read, written := route(b, 64, message.PassthroughHandler, stage, stage, stage, stage, stage)
	require.Equal(b, read, written)
}

func forkByWatermill(b *testing.B) {
	read, written := route(b, 64, func(m *message.Message) ([]*message.Message, error) {
		children := make([]*message.Message, forkSize)
		for i := range children {
			children[i] = message.NewMessage("", m.Payload)
		}
		return children, nil
	})
	require.Equal(b, read*forkSize, written)
}

// joinByWatermill is written by hand, for want of a join: each call waits until the
// last of its group has been published.
func joinByWatermill(b *testing.B) {
	type group struct {
		size      int
		published chan struct{}
	}
	var mu sync.Mutex
	groups := map[string]*group{}
	read, written := route(b, 256, func(m *message.Message) ([]*message.Message, error) {
		mu.Lock()
		g := groups[m.UUID]
		if g == nil {
			g = &group{published: make(chan struct{})}
			groups[m.UUID] = g
		}
		if g.size++; g.size < joinSize {
			mu.Unlock()
			<-g.published
			return nil, nil
		}
		delete(groups, m.UUID)
		mu.Unlock()
		go func() {
			<-m.Acked()
			close(g.published)
		}()
		return []*message.Message{message.NewMessage("", m.Payload)}, nil
	})
	require.Equal(b, read/joinSize, written)
}
