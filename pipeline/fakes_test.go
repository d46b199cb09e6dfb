package pipeline_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	errBoom = errors.New("boom")
	errDown = ack.Unavailable(errors.New("down"))

	ints = codec.JSON[int]()
	in   = topology.NewChannel[int]("in")
	mid  = topology.NewChannel[int]("mid")
	out  = topology.NewChannel[int]("out")
)

type msg = message.Message[int]

// bubble runs a test on a fake clock. It fails if a goroutine is left.
func bubble(t *testing.T, name string, test func(t *testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// logs collects a pipeline's log.
type logs struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (l *logs) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.Write(p)
}

func (l *logs) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.String()
}

func (l *logs) logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

func startWith(t *testing.T, cfg pipeline.Config, stages ...topology.AnyStage) *pipeline.Pipeline {
	t.Helper()
	top, err := topology.New(stages...)
	require.NoError(t, err)
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	p := pipeline.Start(t.Context(), top, cfg)
	t.Cleanup(func() { <-p.Done() })
	return p
}

func start(t *testing.T, stages ...topology.AnyStage) *pipeline.Pipeline {
	t.Helper()
	return startWith(t, pipeline.Config{}, stages...)
}

func upTo(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

func identity(_ context.Context, n int) (int, error) { return n, nil }

// failOn returns a function that fails one number.
func failOn(bad int, err error) func(context.Context, int) (int, error) {
	return func(_ context.Context, n int) (int, error) {
		if n == bad {
			return 0, err
		}
		return n, nil
	}
}

// fakeSource is a source that a test steers. Its records are numbers.
type fakeSource struct {
	open   func(context.Context) error
	read   func(context.Context) error // blocks until the stop if nil
	feed   connector.Feed
	closes int
}

func (*fakeSource) Info() connector.Info { return connector.Info{System: "fake", Topic: "numbers"} }

func (s *fakeSource) Open(ctx context.Context, feed connector.Feed) (connector.Reader, error) {
	if s.feed = feed; s.open != nil {
		return s, s.open(ctx)
	}
	return s, nil
}

func (s *fakeSource) Read(ctx context.Context) error {
	if s.read != nil {
		return s.read(ctx)
	}
	<-ctx.Done()
	return ctx.Err()
}

func (s *fakeSource) Close(context.Context) error {
	s.closes++
	return nil
}

func (s *fakeSource) stage() topology.Stage[[]byte] { return topology.Read("read", s, ints, in) }

// partition is one assignment of a fakeSource.
type partition struct {
	connector.Assignment
	id       int32
	key      func(n int) []byte
	onCommit func(offset int)
	onLimit  func(offset int64, state string)

	mu        sync.Mutex
	next      int
	committed int
	paused    bool
	outcomes  map[int][]ack.Outcome
}

func (s *fakeSource) assign(p *partition) *partition {
	p.locked(func() { p.outcomes = map[int][]ack.Outcome{} })
	p.Assignment = s.feed.Assign(connector.Partition{Topic: "numbers", ID: p.id, Checkpoint: p.onLimit, Pause: func(paused bool) {
		p.locked(func() { p.paused = paused })
	}})
	return p
}

// finite returns a source of the numbers below n, in one partition.
func finite(n int) (*fakeSource, *partition) {
	s, p := &fakeSource{}, &partition{}
	s.read = func(context.Context) error {
		s.assign(p).deliver(upTo(n)...)
		return io.EOF
	}
	return s, p
}

func (p *partition) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

func (p *partition) deliver(numbers ...int) {
	first := p.next
	records := make(connector.RecordSlice, len(numbers))
	for i, n := range numbers {
		records[i] = message.Record{
			Origin: message.Origin{System: "fake", Topic: "numbers", Partition: p.id, Offset: int64(first + i)},
			Value:  fmt.Append(nil, n),
		}
		if p.key != nil {
			records[i].Key = p.key(n)
		}
	}
	p.next += len(numbers)
	p.Deliver(connector.Batch{
		Records: records,
		Commit: func(n int) {
			p.locked(func() { p.committed = first + n })
			if p.onCommit != nil {
				p.onCommit(first + n)
			}
		},
		Settled: func(i int, o ack.Outcome) {
			p.locked(func() { p.outcomes[first+i] = append(p.outcomes[first+i], o) })
		},
	})
}

func (p *partition) commit() (offset int) {
	p.locked(func() { offset = p.committed })
	return offset
}

func (p *partition) isPaused() (paused bool) {
	p.locked(func() { paused = p.paused })
	return paused
}

// outcome returns the one outcome of a record.
func (p *partition) outcome(t *testing.T, offset int) (o ack.Outcome) {
	t.Helper()
	p.locked(func() {
		require.Len(t, p.outcomes[offset], 1, "settlements of offset %d", offset)
		o = p.outcomes[offset][0]
	})
	return o
}

// fakeSink is a sink that a test steers.
type fakeSink struct {
	open  func(context.Context) error
	write func(context.Context, *connector.Write) error // keeps the record at once if nil
	// flight makes the sink pipelined. It is the round trip before a batch's records are written.
	flight func(context.Context, []connector.Write) error

	mu      sync.Mutex
	records []message.Record
	closes  int
}

func (s *fakeSink) Info() connector.Info {
	info := connector.Info{System: "fake", Topic: "results"}
	if s.flight != nil {
		info.MaxBatch = 64
	}
	return info
}

func takes(d time.Duration) func(context.Context, []connector.Write) error {
	return func(ctx context.Context, _ []connector.Write) error {
		if d == 0 { // Go 1.26's race detector can crash when goroutines of a bubble read timers that are due already
			return nil
		}
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

var never = takes(math.MaxInt64)

func (s *fakeSink) Open(ctx context.Context, _ connector.Host) (connector.Writer, error) {
	if s.open != nil {
		return s, s.open(ctx)
	}
	return s, nil
}

func (s *fakeSink) Write(ctx context.Context, batch []connector.Write) error {
	if s.flight != nil {
		if err := s.flight(ctx, batch); err != nil {
			return err
		}
	}
	for i := range batch {
		if w := &batch[i]; s.write != nil {
			w.Err = s.write(ctx, w)
		} else if w.Err == nil {
			s.keep(recordOf(w))
		}
	}
	return nil
}

func recordOf(w *connector.Write) message.Record {
	r := message.Record{Origin: message.Origin{Topic: w.Topic}, Value: w.Value}
	r.Key, r.Headers, r.Time = w.Envelope.Outgoing()
	return r
}

func (s *fakeSink) keep(r message.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records = append(s.records, r)
}

func (s *fakeSink) Close(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closes++
	return nil
}

func (s *fakeSink) stage(ch topology.Channel[int]) topology.Stage[int] {
	return topology.Write("write", ch, ints, s)
}

func (s *fakeSink) all() []message.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.records)
}

func (s *fakeSink) numbers() []int {
	var all []int
	for _, r := range s.all() {
		all = append(all, number(r.Value))
	}
	return all
}

func number(value []byte) int {
	n, err := strconv.Atoi(string(value))
	if err != nil {
		panic(err)
	}
	return n
}

func header(r message.Record, name string) string {
	value, _ := r.Headers.Get(name)
	return string(value)
}
