//go:build unix

package kafka

import (
	"context"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure" // its built-in components
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	benthosBatch    = 1000
	benthosInFlight = 16
	benthosConfig   = `
logger: {level: none}
metrics: {none: {}}
input: {source: {}}
pipeline: {threads: 2, processors: [{recent: {}}]}
output: {sink: {}}`
)

// plugin is the input, the processor and the output of a Benthos stream. With several
// batches in flight, Benthos does not promise order within a partition.
type plugin struct{ *clients }

func (plugin) Connect(context.Context) error { return nil }

func (plugin) Close(context.Context) error { return nil }

func (p plugin) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	fetches, confirm, err := p.next(ctx, benthosBatch)
	if err != nil {
		return nil, nil, err
	}
	batch := make(service.MessageBatch, 0, fetches.NumRecords())
	for r := range fetches.RecordsAll() {
		m := service.NewMessage(r.Value)
		m.MetaSetMut("key", r.Key)
		m.MetaSetMut("partition", r.Partition)
		m.MetaSetMut("timestamp", r.Timestamp)
		batch = append(batch, m)
	}
	return batch, func(_ context.Context, err error) error {
		assert.NoError(p, err)
		confirm()
		return nil
	}, nil
}

func (p plugin) ProcessBatch(_ context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	keep := make(service.MessageBatch, 0, len(batch))
	for _, m := range batch {
		if meta[time.Time](m, "timestamp").After(p.cutoff) {
			keep = append(keep, m)
		}
	}
	return []service.MessageBatch{keep}, nil
}

func (p plugin) WriteBatch(_ context.Context, batch service.MessageBatch) error {
	store, records := make([]kgo.Record, len(batch)), make([]*kgo.Record, len(batch))
	for i, m := range batch {
		value, err := m.AsBytes()
		if err != nil {
			return err
		}
		store[i] = kgo.Record{
			Topic: p.to, Value: value, Key: meta[[]byte](m, "key"),
			Partition: meta[int32](m, "partition"), Timestamp: meta[time.Time](m, "timestamp"),
		}
		records[i] = &store[i]
	}
	done := make(chan struct{})
	p.produce(records, func() { close(done) })
	<-done
	return nil
}

func meta[T any](m *service.Message, key string) T {
	value, _ := m.MetaGetMut(key)
	return value.(T)
}

// copyByBenthos does not time the building of the stream, or its shut-down.
func copyByBenthos(j *job) cost {
	type (
		config    = *service.ParsedConfig
		resources = *service.Resources
	)
	var p plugin // Its clients connect at once, so they are made on the clock.
	env, spec := service.NewEnvironment(), service.NewConfigSpec()
	require.NoError(j, env.RegisterBatchInput("source", spec, func(config, resources) (service.BatchInput, error) {
		return &p, nil
	}))
	require.NoError(j, env.RegisterBatchProcessor("recent", spec, func(config, resources) (service.BatchProcessor, error) {
		return &p, nil
	}))
	require.NoError(j, env.RegisterBatchOutput("sink", spec, func(config, resources) (service.BatchOutput, service.BatchPolicy, int, error) {
		return &p, service.BatchPolicy{}, benthosInFlight, nil
	}))
	builder := env.NewStreamBuilder()
	require.NoError(j, builder.SetYAML(benthosConfig))
	stream, err := builder.Build()
	require.NoError(j, err)

	stopped := make(chan error, 1)
	took := j.measure(func() {
		p.clients = newClients(j, 2*benthosInFlight)
		go func() { stopped <- stream.Run(context.Background()) }()
		require.NoError(j, p.commitAll(j.Context()))
	})
	require.NoError(j, stream.StopWithin(10*time.Second))
	require.NoError(j, <-stopped)
	return took
}
