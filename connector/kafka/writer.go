package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/metadata"
)

// write is a record on its way to the broker. It is reused once it is confirmed.
type write struct {
	record       kgo.Record
	partition    int32 // or anyPartition; the client overwrites the record's
	explicit     bool  // the partition comes from Partition metadata
	confirmation connector.Confirmation
	promise      func(*kgo.Record, error) // bound once, so that producing allocates nothing
	err          error                    // of the last attempt
}

// writer is an open [Sink]. It queues writes, which the engine bounds, while its
// producer sends those that came before.
type writer struct {
	config   SinkConfig
	health   health
	producer *producer
	stop     context.CancelFunc
	loops    sync.WaitGroup
	queued   chan struct{}

	mu          sync.Mutex
	queue, free []*write
	broken      error
}

func newWriter(config SinkConfig, host connector.Host) (*writer, error) {
	ctx, cancel := context.WithCancel(context.Background())
	w := &writer{config: config, health: health{host: host}, stop: cancel, queued: make(chan struct{}, 1)}
	var err error
	if w.producer, err = newProducer(ctx, config, &w.health); err != nil {
		cancel()
		return nil, err
	}
	return w, nil
}

func (w *writer) start(ctx context.Context) error {
	p := w.producer
	if err := p.cluster.reach(ctx); err != nil {
		return err
	}
	if w.config.Topic != "" {
		if _, err := p.lookUp(ctx, w.config.Topic); err != nil {
			return err
		}
	}
	w.loops.Go(func() { w.health.watch(p.cluster.Context(), p.check) })
	w.loops.Go(func() { w.run(p.cluster.Context()) })
	return nil
}

// Write implements [connector.Writer]. It never blocks.
func (w *writer) Write(_ context.Context, in *connector.Write) error {
	if in.Topic == "" {
		return ack.Permanent(errors.New("the message has no topic: set kafka.SinkConfig.Topic, or give it one with WithTopic"))
	}
	partition, explicit := metadata.Get[Partition](in.Envelope)
	if partition < 0 {
		return ack.Permanent(fmt.Errorf("kafka.Partition(%d) is negative", partition))
	}
	if !explicit {
		partition = anyPartition
		if w.config.KeepPartition {
			if from, ok := in.Envelope.Record(); ok {
				partition = Partition(from.Origin.Partition)
			}
		}
	}
	key, headers, at := in.Envelope.Outgoing()
	confirmation := in.Later()

	w.mu.Lock()
	if broken := w.broken; broken != nil {
		w.mu.Unlock()
		confirmation.Done(broken)
		return nil
	}
	next := w.take()
	next.record = kgo.Record{Topic: in.Topic, Key: key, Value: in.Value, Headers: toClient(headers), Timestamp: at}
	next.partition, next.explicit, next.confirmation = int32(partition), explicit, confirmation
	w.queue = append(w.queue, next)
	first := len(w.queue) == 1
	w.mu.Unlock()

	if first {
		ring(w.queued)
	}
	return nil
}

// take returns an unused write. The caller holds mu.
func (w *writer) take() *write {
	if n := len(w.free); n > 0 {
		next := w.free[n-1]
		w.free = w.free[:n-1]
		return next
	}
	next := new(write)
	next.promise = func(_ *kgo.Record, err error) { w.producer.answered(next, err) }
	return next
}

// run hands the producer all that is queued, each time that it has finished.
// The writes that arrive during one round trip so make up the next batches.
func (w *writer) run(ctx context.Context) {
	linger, _ := w.producer.cluster.OptValue(kgo.ProducerLinger).(time.Duration)
	var writes []*write
	for {
		select {
		case <-w.queued:
		case <-ctx.Done():
			return
		}
		if linger > 0 && !sleep(ctx, linger) {
			return
		}
		w.mu.Lock()
		writes, w.queue = w.queue, writes[:0]
		w.mu.Unlock()

		if err := w.producer.send(ctx, writes); err != nil {
			if ctx.Err() == nil {
				w.fail(writes, err)
			}
			return
		}
		for _, done := range writes {
			done.record, done.confirmation = kgo.Record{}, connector.Confirmation{}
		}
		w.mu.Lock()
		w.free = append(w.free, writes...)
		w.mu.Unlock()
	}
}

// fail stops the pipeline, and fails every write that is unconfirmed or yet to
// come. No record is to blame, so none may be dead-lettered.
func (w *writer) fail(writes []*write, cause error) {
	w.health.host.Fail(cause)
	cause = ack.Unavailable(cause)
	w.mu.Lock()
	writes, w.queue, w.broken = append(writes, w.queue...), nil, cause
	w.mu.Unlock()
	for _, failed := range writes {
		failed.confirm(cause)
	}
}

// confirm gives the engine the write's result, unless it has had one.
func (w *write) confirm(err error) {
	if confirmation := w.confirmation; confirmation.To != nil {
		w.confirmation.To = nil
		confirmation.Done(err)
	}
}

// Close implements [connector.Writer]. It waits for nothing from the broker.
func (w *writer) Close(context.Context) error {
	w.stop()
	w.loops.Wait()
	w.producer.close()
	return nil
}
