package kafka

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// write is a record on its way to the broker.
type write struct {
	record    kgo.Record // first, so that a promise can find the rest
	partition int32      // or anyPartition; the client overwrites the record's
	explicit  bool       // the partition comes from Partition metadata
	err       error      // of the last attempt
}

// writer is an open [Sink].
type writer struct {
	config   SinkConfig
	health   health
	producer *producer
	stop     context.CancelFunc
	loops    sync.WaitGroup

	// These are reused from one batch to the next.
	writes  []write
	pending []*write

	interrupted []connector.Write // the last batch, if its call returned before its answers
	fatal       error             // what has stopped the pipeline

	// The origin that was looked up last, and its batch.
	table *metadata.Table
	from  message.Origin
}

func newWriter(config SinkConfig, host connector.Host) (*writer, error) {
	ctx, cancel := context.WithCancel(context.Background())
	w := &writer{config: config, health: health{host: host}, stop: cancel}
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
	return nil
}

// Write implements [connector.Writer]. It waits out any outage. If ctx ends the wait,
// that says nothing about a record, so the error is marked as unavailable.
func (w *writer) Write(ctx context.Context, batch []connector.Write) error {
	if w.fatal != nil { // These records would overtake those that it has failed.
		return ack.Unavailable(w.fatal)
	}
	// The client may still have the records of a call that was interrupted.
	if err := w.producer.land(ctx); err != nil {
		return unconfirmed(err)
	}
	written := w.writtenMeanwhile(batch)
	w.resize(len(batch))
	for i := range batch {
		next := &w.writes[i]
		if i < len(written) && written[i] {
			next.err = nil
		} else if next.err = w.prepare(next, &batch[i]); next.err == nil {
			next.err, w.pending = errUnsent, append(w.pending, next)
		}
	}
	err := w.producer.send(ctx, w.pending)
	if err != nil && ctx.Err() != nil {
		w.interrupted = slices.Clone(batch)
		return unconfirmed(err)
	}
	if w.fatal = err; err != nil {
		w.health.host.Fail(err)
	}
	w.health.set(ofWrites, nil) // The record that was held up may have been abandoned.
	for i := range batch {
		switch err := w.writes[i].err; {
		case err == nil:
		case ack.IsPermanent(err):
			batch[i].Err = err
		default:
			batch[i].Err = ack.Unavailable(w.fatal) // no record is to blame, so none may be dead-lettered
		}
	}
	return nil
}

func unconfirmed(cause error) error {
	return ack.Unavailable(fmt.Errorf("the broker has not confirmed a write: %w", cause))
}

// writtenMeanwhile tells which of the first records of a batch repeat those of an
// interrupted call that the broker has confirmed since. To send them again would
// write another copy at each timeout. The engine repeats records in their order,
// less those that it has abandoned.
func (w *writer) writtenMeanwhile(batch []connector.Write) (written []bool) {
	for i, earlier := range w.interrupted {
		if len(written) == len(batch) {
			break
		}
		next := &batch[len(written)]
		if next.Envelope == earlier.Envelope && next.Topic == earlier.Topic && bytes.Equal(next.Value, earlier.Value) {
			written = append(written, w.writes[i].err == nil)
		}
	}
	w.interrupted = nil
	return written
}

// resize makes room for n writes, and lets go of the records beyond them, each of
// which may hold a whole fetch in memory.
func (w *writer) resize(n int) {
	clear(w.writes[min(n, len(w.writes)):])
	clear(w.pending)
	w.writes, w.pending = slices.Grow(w.writes[:0], n)[:n], w.pending[:0]
}

var errUnsent = errors.New("not sent")

var errNoTopic = ack.Permanent(errors.New("the message has no topic: set kafka.SinkConfig.Topic, or give it one with WithTopic"))

func (w *writer) prepare(out *write, in *connector.Write) error {
	if in.Topic == "" {
		return errNoTopic
	}
	out.partition, out.explicit = anyPartition, false
	table, _ := in.Envelope.Metadata().Row()
	if table == nil { // a stage has added to it
		if partition, ok := metadata.Get[Partition](in.Envelope); ok {
			if partition < 0 {
				return ack.Permanent(fmt.Errorf("kafka.Partition(%d) is negative", partition))
			}
			out.partition, out.explicit = int32(partition), true
		}
	}
	if w.config.KeepPartition && !out.explicit {
		if table == nil || table != w.table { // the rows of a table share their partition
			w.table, w.from = table, in.Envelope.Origin()
		}
		if w.from.System != "" {
			out.partition = w.from.Partition
		}
	}

	key, headers, at := in.Envelope.Outgoing()
	if at.IsZero() && in.Envelope.Origin().System == system {
		at = noTimestamp // or the client would stamp it with the present
	}
	r := &out.record // the client sets the other fields anew each time
	r.Topic, r.Key, r.Value, r.Headers, r.Timestamp = in.Topic, key, in.Value, toClient(headers), at
	return nil
}

// Close implements [connector.Writer]. It waits for nothing from the broker.
func (w *writer) Close(context.Context) error {
	w.stop()
	w.loops.Wait()
	w.producer.close()
	return nil
}
