package kafka

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/envelope"
)

// Sink returns a sink that writes in the source's transactions, for its outputs or
// its dead letters. The source must have ExactlyOnce. The sink uses the source's
// Brokers and Options, so config must leave its own empty.
func (s *Source) Sink(config SinkConfig) *Sink {
	f := faults{config: "SinkConfig"}
	if len(config.Brokers) > 0 || len(config.Options) > 0 {
		f.add("Brokers", "or Options is set, but a transaction has one client: set them on the source")
	}
	if !s.config.ExactlyOnce {
		f.config = "SourceConfig"
		f.add("ExactlyOnce", "is false, so there is no transaction to share: set it, or use kafka.NewSink")
	}
	config.Brokers, config.Options = s.config.Brokers, s.producerOptions()
	return newSink(config, s, f)
}

// producerOptions returns the user's options, as a client that only writes takes them.
func (s *Source) producerOptions() []kgo.Opt {
	if s.pattern != nil { // kgo.ConsumeExcludeTopics is invalid without this.
		return slices.Concat(s.config.Options, []kgo.Opt{kgo.ConsumeRegex()})
	}
	return s.config.Options
}

var errMixedEpochs = errors.New("a message was joined with one of an aborted transaction")

// sharedWriter is an open [Source.Sink].
type sharedWriter struct {
	draft
	source *Source
	host   connector.Host
}

// Write implements [connector.Writer]. It waits for as long as the epoch can be
// committed, whatever ctx says: a record that is written twice cannot be taken back.
func (w *sharedWriter) Write(_ context.Context, batch []connector.Write) error {
	e := w.source.running.Load()
	if e == nil {
		return ack.Unavailable(ack.ErrAbandoned)
	}
	e.tx.mu.Lock()
	defer e.tx.mu.Unlock()
	now := e.current.Load()
	if err := w.write(e, now, batch); err != nil {
		w.draft = draft{keepPartition: w.keepPartition} // The client may still have the records.
		if now.doom(err); isFatal(err) || errors.Is(err, errTooFewPartitions) {
			w.host.Fail(err)
		}
		return unconfirmed(context.Cause(now))
	}
	for i := range batch {
		batch[i].Err = w.writes[i].err
	}
	return nil
}

func (w *sharedWriter) write(e *epochs, now *epoch, batch []connector.Write) error {
	// An aborted epoch's assignments end before the next one begins, so with the
	// lock held this tells its messages from the present one's.
	stale, err := staleAmong(batch)
	if err != nil {
		return err
	}
	if w.fill(batch, stale); len(w.pending) == 0 {
		return nil
	}
	if err := now.Err(); err != nil {
		return err
	}
	p, err := e.tx.begin(now, now.doom)
	if err != nil {
		return err
	}
	defer e.health.set(ofWrites, nil)
	if err := p.send(now, w.pending); err != nil {
		e.tx.roomy = e.tx.roomy || errors.Is(err, errNeedsRoom)
		return err
	}
	for _, sent := range w.pending {
		e.tx.written = e.tx.written || sent.err == nil
	}
	return nil
}

// staleAmong marks the messages whose assignments have ended. It returns nil if there are none.
func staleAmong(batch []connector.Write) (stale []bool, err error) {
	for i := range batch {
		node := envelope.Envelope(batch[i].Envelope).Node()
		ended := node.Home().Ended()
		if node.Home().Owner == nil { // a join across partitions
			live := false
			for root := range node.Roots(nil) {
				ended, live = ended || root.Home().Ended(), live || !root.Home().Ended()
			}
			if ended && live {
				return nil, errMixedEpochs
			}
		}
		if ended {
			if stale == nil {
				stale = make([]bool, len(batch))
			}
			stale[i] = true
		}
	}
	return stale, nil
}

// Close implements [connector.Writer]. The client is the source's.
func (*sharedWriter) Close(context.Context) error { return nil }
