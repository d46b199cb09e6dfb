package di_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/di"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

type (
	msg     = message.Message[string]
	emitter = message.Emitter[string]
	stage   = topology.Stage[string]
)

var (
	errBoom = errors.New("boom")

	in  = topology.NewChannel[string]("in")
	mid = topology.NewChannel[string]("mid")
	out = topology.NewChannel[string]("out")
)

// resource is a scope's value, which knows when it was closed.
type resource struct {
	t       *testing.T
	closed  atomic.Int32
	outcome ack.Outcome
}

func (r *resource) use() { assert.Zero(r.t, r.closed.Load(), "used after its clean-up") }

func (r *resource) pass(_ context.Context, p string) (string, error) {
	r.use()
	return p, nil
}

func (r *resource) consume(context.Context, msg) error {
	r.use()
	return nil
}

// ledger keeps the resources that it has built.
type ledger struct {
	t   *testing.T
	mu  sync.Mutex
	all []*resource
}

func newScope(t *testing.T) (*di.MessageScope[*resource], *ledger) {
	l := &ledger{t: t}
	return di.PerMessage(l, (*ledger).build), l
}

func (l *ledger) build(e message.Envelope) (*resource, func(), error) {
	r := &resource{t: l.t}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, r)
	return r, func() {
		var settled bool
		r.outcome, settled = e.Outcome()
		assert.True(l.t, settled)
		r.closed.Add(1)
	}, nil
}

// expect checks that each resource was closed once, with these outcomes.
func (l *ledger) expect(want ...ack.Status) {
	l.t.Helper()
	var got []ack.Status
	for _, r := range l.all {
		assert.EqualValues(l.t, 1, r.closed.Load())
		got = append(got, r.outcome.Status)
	}
	assert.Equal(l.t, want, got)
}

// oneRecord is a source of one record, whose assignment a test can revoke.
type oneRecord struct {
	connector.Assignment
	endless, delivered bool
}

func (*oneRecord) Info() connector.Info { return connector.Info{System: "test"} }

func (s *oneRecord) Open(_ context.Context, feed connector.Feed) (connector.Reader, error) {
	s.Assignment = feed.Assign(connector.Partition{})
	return s, nil
}

func (s *oneRecord) Read(ctx context.Context) error {
	switch {
	case !s.delivered:
		s.delivered = true
		s.Deliver(connector.Batch{Records: connector.RecordSlice{{Value: []byte("a")}}})
		return nil
	case s.endless:
		<-ctx.Done()
		return ctx.Err()
	}
	return io.EOF
}

func (*oneRecord) Close(context.Context) error { return nil }

// revoke loses the partition at once.
func (s *oneRecord) revoke() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	s.Revoke(ctx)
}

// start runs the stages, with the source writing to in.
func start(t *testing.T, src *oneRecord, stages ...topology.AnyStage) *pipeline.Pipeline {
	top, err := topology.New(append(stages, topology.Read("read", src, codec.String(), in))...)
	require.NoError(t, err)
	return pipeline.Start(t.Context(), top, pipeline.Config{Logger: slog.New(slog.DiscardHandler)})
}

// run runs the stages on one message.
func run(t *testing.T, stages ...topology.AnyStage) error {
	return start(t, new(oneRecord), stages...).Wait()
}
