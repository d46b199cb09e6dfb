package kafka

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
)

// writer is an open [Sink].
type writer struct {
	draft
	config   SinkConfig
	health   health
	producer *producer
	stop     context.CancelFunc
	loops    sync.WaitGroup

	interrupted []connector.Write // the last batch, if its call returned before its answers
	fatal       error             // what has stopped the pipeline
}

func newWriter(config SinkConfig, host connector.Host) (*writer, error) {
	ctx, cancel := context.WithCancel(context.Background())
	w := &writer{draft: draft{keepPartition: config.KeepPartition}, config: config, health: health{host: host}, stop: cancel}
	var err error
	if w.producer, err = newProducer(ctx, config, &w.health, mode{}); err != nil {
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
	w.fill(batch, w.writtenMeanwhile(batch))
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

// Close implements [connector.Writer]. It waits for nothing from the broker.
func (w *writer) Close(context.Context) error {
	w.stop()
	w.loops.Wait()
	w.producer.close()
	return nil
}
