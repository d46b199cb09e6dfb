package kafka_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/internal/kafkatest"
)

// The tests of this file measure the whole process, so they do not run in parallel.

func memStats() (stats runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats
}

func TestHeapIsBoundedOverCompressibleRecords(t *testing.T) {
	const partitions, each, size = 64, 8, 512 << 10 // 256 MiB, which would fit in one fetch
	f := setUpOn(t, kafkatest.New(t), partitions)
	producer := f.Client(kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.DefaultProduceTopic(f.topic))
	records, zeros := kafkatest.Numbered(partitions*each, partitions), make([]byte, size)
	for _, r := range records {
		r.Value = zeros
	}
	require.NoError(t, producer.ProduceSync(f.Context(), records...).FirstErr())
	producer.Close()
	config := f.finite()
	config.BufferBytes = 8 << 20
	var (
		before  = memStats().HeapAlloc
		peak    uint64
		handled atomic.Int64
	)

	// Collecting garbage makes the handler far slower than the source.
	require.NoError(t, f.Run(read(config).InFlight(0, 4<<20), consume(func(context.Context, msg) error {
		if handled.Add(1)%8 == 1 {
			peak = max(peak, memStats().HeapAlloc)
		}
		return nil
	})))

	assert.EqualValues(t, len(records), handled.Load())
	assert.Less(t, peak, before+64<<20)
}

func TestOnlyTheOldestRecordIsHeld(t *testing.T) {
	f := setUpOn(t, kafkatest.New(t), 1)
	f.Produce(f.topic, kafkatest.Numbered(1000, 1)...)
	hold, held := holdAll()
	p := f.Start(read(f.finite()).InFlight(10, 0), consume(func(ctx context.Context, m msg) error {
		if incoming(m).Offset == 0 {
			return hold(ctx, m)
		}
		return nil
	}))
	oldest := rig.Receive(t, held)

	rig.Eventually(t, func() bool { return p.Stats().Stage("handle").Received == 10 })
	assert.Empty(t, f.committed())
	oldest.Ack()
	require.NoError(t, f.Wait(p))
	assert.Equal(t, offsets{0: 1000}, f.committed())
}

func TestCopyingAllocatesByTheBatch(t *testing.T) {
	const n = 100_000
	f := setUpOn(t, kafkatest.New(t), 2)
	f.Produce(f.topic, kafkatest.Numbered(n, 2)...)
	to := f.Topic(2)
	before := memStats().Mallocs

	require.NoError(t, f.Run(read(f.finite()).InFlight(4096, 0), write(in, f.mirror(to))))

	assert.Less(t, float64(memStats().Mallocs-before)/n, 0.5)
}
