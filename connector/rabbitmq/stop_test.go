package rabbitmq_test

import (
	"bytes"
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/internal/linktest"
	"github.com/braid-go/braid/internal/rabbittest"
)

func TestStopWhileDiallingIsRefused(t *testing.T) {
	f, link := offline(t, "127.0.0.1"), new(linktest.Link)
	link.Cut()
	p := f.Start(read(rabbitmq.NewSource(rabbitmq.SourceConfig{URL: f.URL, Queue: "q", Dial: link.Dial})), collect(nil))

	f.AwaitOutage(p, "refused")

	assert.NotContains(t, p.Health().Reason, secret)
	assert.NoError(t, f.Stop(p))
}

func TestStopWhileTheBrokerDoesNotGreet(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	f := offline(t, l.Addr().String()+"/?connection_timeout=3600000")
	p := f.Start(read(f.source("q")), collect(nil))

	conn, err := l.Accept()
	require.NoError(t, err)
	defer conn.Close()

	assert.NoError(t, f.Stop(p))
}

func TestStopFinishesOrReturnsTheRunningMessage(t *testing.T) {
	for name, finishes := range map[string]bool{"in time": true, "too late": false} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			queue, letters, began, release := f.Queue(nil), f.Queue(nil), make(chan struct{}), make(chan struct{})
			f.Fill(queue, 1)
			if !finishes {
				f.Config.DrainTimeout = time.Millisecond
			}
			p := f.Start(read(f.source(queue)), consume(func(ctx context.Context, _ msg) error {
				close(began)
				select {
				case <-release:
				case <-ctx.Done():
				}
				return ctx.Err()
			}).DeadLetter(f.sink(letters)))

			rig.Receive(t, began)
			if p.Stop(); finishes {
				close(release)
				require.NoError(t, f.Wait(p))
			} else {
				require.Error(t, f.Wait(p))
				f.Take(queue, 1)
			}
			assert.Zero(t, f.Ready(queue)+f.Ready(letters))
		})
	}
}

func TestStopWhileAConfirmationIsSwallowed(t *testing.T) {
	f := setUp(t)
	f.Config.DrainTimeout = time.Millisecond
	from, to, link := f.Queue(nil), f.Queue(nil), new(linktest.Link)
	link.SwallowReplies(func(request []byte) bool { return bytes.Contains(request, []byte(to)) })
	f.Fill(from, 3)
	p := f.Start(read(f.source(from)), write(in, rabbitmq.NewSink(rabbitmq.SinkConfig{URL: f.URL, RoutingKey: to, Dial: link.Dial})))

	rig.Eventually(f.t, link.Swallowed)

	assert.ErrorContains(t, f.Stop(p), "unknown")
	assert.Equal(t, rabbittest.Numbers(3), rabbittest.Bodies(f.Take(from, 3)))
}

func TestStopWhileTheBrokerIsOutOfReach(t *testing.T) {
	f := setUp(t)
	f.Config.DrainTimeout = time.Millisecond
	from, link := f.Queue(nil), new(linktest.Link)
	p := f.Join(read(f.source(from)), write(in, rabbitmq.NewSink(rabbitmq.SinkConfig{URL: f.URL, RoutingKey: f.Queue(nil), Dial: link.Dial})))

	link.Cut()
	f.Fill(from, 3)
	f.AwaitOutage(p, "rabbitmq")

	assert.ErrorContains(t, f.Stop(p), "unknown")
	assert.Equal(t, rabbittest.Numbers(3), rabbittest.Bodies(f.Take(from, 3)))
}
