package inproc

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure" // its built-in components
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/bench/internal/load"
)

// stream is the input, the processor and the output of one Benthos stream.
type stream struct {
	n, batch int
	process  func(service.MessageBatch) service.MessageBatch

	sent           int
	acked, written atomic.Int64
	done           chan struct{}
}

func (*stream) Connect(context.Context) error { return nil }

func (*stream) Close(context.Context) error { return nil }

func (s *stream) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	if s.sent == s.n {
		<-ctx.Done()
		return nil, nil, ctx.Err()
	}
	b := make(service.MessageBatch, s.batch)
	for i := range b {
		b[i] = service.NewMessage(load.Payload)
	}
	s.sent += s.batch
	return b, func(_ context.Context, err error) error {
		if err == nil && s.acked.Add(int64(s.batch)) == int64(s.n) {
			close(s.done)
		}
		return nil
	}, nil
}

func (s *stream) ProcessBatch(_ context.Context, b service.MessageBatch) ([]service.MessageBatch, error) {
	return []service.MessageBatch{s.process(b)}, nil
}

func (s *stream) WriteBatch(_ context.Context, b service.MessageBatch) error {
	s.written.Add(int64(len(b)))
	return nil
}

// layout is how a stream is set up.
type layout struct{ threads, batch, processors int }

// benthos sends b.N messages, in whole batches, through a processor. It returns how
// many were read and written. Start-up and shut-down are not timed.
func benthos(b *testing.B, l layout, process func(service.MessageBatch) service.MessageBatch) (read, written int) {
	s := &stream{n: (b.N + l.batch - 1) / l.batch * l.batch, batch: l.batch, process: process, done: make(chan struct{})}
	env, spec := service.NewEnvironment(), service.NewConfigSpec()
	require.NoError(b, env.RegisterBatchInput("source", spec, func(*service.ParsedConfig, *service.Resources) (service.BatchInput, error) {
		return s, nil
	}))
	require.NoError(b, env.RegisterBatchProcessor("whole", spec, func(*service.ParsedConfig, *service.Resources) (service.BatchProcessor, error) {
		return s, nil
	}))
	require.NoError(b, env.RegisterBatchOutput("sink", spec, func(*service.ParsedConfig, *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
		return s, service.BatchPolicy{}, 1, nil
	}))
	builder := env.NewStreamBuilder()
	require.NoError(b, builder.SetYAML(fmt.Sprintf(
		"logger: {level: none}\nmetrics: {none: {}}\ninput: {source: {}}\npipeline: {threads: %d, processors: [%s]}\noutput: {sink: {}}",
		l.threads, strings.Repeat("{whole: {}},", l.processors))))
	running, err := builder.Build()
	require.NoError(b, err)

	b.ReportAllocs()
	b.ResetTimer()
	stopped := make(chan error, 1)
	go func() { stopped <- running.Run(context.Background()) }()
	<-s.done
	b.StopTimer()
	require.NoError(b, running.StopWithin(10*time.Second))
	require.NoError(b, <-stopped)
	return s.n, int(s.written.Load())
}
