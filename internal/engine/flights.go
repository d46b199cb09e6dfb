package engine

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/metadata"
)

// flightBytes bounds the values of one batch of writes.
const flightBytes = 8 << 20

// flights pipelines a writer: the stage's worker encodes and gathers the next batch
// while a goroutine of its own waits for the destination to confirm the last.
type flights struct {
	*writer
	buffer[connector.Write]
	linger    time.Duration
	flying    atomic.Int64
	confirmed atomic.Int64
	current   atomic.Pointer[flight]
}

// flight is a write in progress.
type flight struct {
	batch  []connector.Write
	recall context.CancelFunc
}

// letterInput keeps a sink's input with its write, in case it becomes a dead letter.
type letterInput struct{ payload any }

func startFlights(wr *writer, info connector.Info) *flights {
	f, st := &flights{writer: wr, linger: info.Linger}, wr.stage
	f.init(st, fixedBound(Load{2 * info.MaxBatch, 2 * flightBytes}), func(w *connector.Write) (*acktree.Node, int) {
		return nodeOf(w.Envelope), len(w.Value)
	})
	wr.worker.pipelined = true
	st.holders = append(st.holders, f)
	st.run.tasks = append(st.run.tasks, f.serve)
	return f
}

// board adds the message in the worker's hand to the next batch.
func (f *flights) board(topic string, value []byte) {
	s, st := f.worker.strand, f.stage
	if w := f.worker; w.write != nil {
		s.node.Release()
		s.node, w.write = w.write, nil
	}
	if st.Policy.needsInput(s.meta) {
		s.meta = s.meta.Replace(letterInput{f.worker.input()})
	}
	if w := f.reserve(s.node, len(value)); w != nil {
		w.Topic, w.Value, w.Envelope = topic, value, st.envelope(s.node, s.meta)
		f.publish()
	}
}

func (f *flights) serve() {
	for batch := f.take(f.linger); len(batch) > 0; batch = f.take(f.linger) {
		f.flying.Store(int64(len(batch)))
		f.send(batch, nil)
		f.flying.Store(0)
	}
}

// send writes a batch until each record has a final verdict. history is nil, or
// has an element for each record.
func (f *flights) send(batch []connector.Write, history []tries) {
	st := f.stage
	defer st.reportFor(f, nil)
	for {
		if batch, history = f.dropFutile(batch, history); len(batch) == 0 {
			return
		}
		err := f.write(batch)
		if half := len(batch) / 2; half > 0 && ack.IsPermanent(err) {
			f.send(batch[:half], history[:min(half, len(history))])
			f.send(batch[half:], history[min(half, len(history)):])
			return
		}
		if batch, history = f.settle(batch, history, err); len(batch) == 0 {
			return
		}
		st.pause(nodeOf(batch[0].Envelope), history[0].wait)
	}
}

func (f *flights) dropFutile(batch []connector.Write, history []tries) (kept []connector.Write, keptHistory []tries) {
	futile := func(w *connector.Write) bool { return nodeOf(w.Envelope).Futile() || f.stage.run.aborted() }
	first := 0
	for first < len(batch) && !futile(&batch[first]) {
		first++
	}
	if first == len(batch) {
		return batch, history
	}
	kept, keptHistory = slices.Clone(batch[:first]), slices.Clone(history[:min(first, len(history))])
	for i := first; i < len(batch); i++ {
		if futile(&batch[i]) {
			f.stage.abandon(nodeOf(batch[i].Envelope))
		} else if kept = append(kept, batch[i]); len(history) > 0 {
			keptHistory = append(keptHistory, history[i])
		}
	}
	return kept, keptHistory
}

// write makes one attempt. A batch that is confirmed late has still been written.
func (f *flights) write(batch []connector.Write) error {
	st := f.stage
	ctx, recall := context.WithCancel(st.run.work)
	defer recall()
	f.current.Store(&flight{batch, recall})
	defer f.current.Store(nil)
	if st.Policy.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, st.Policy.Timeout)
		defer cancel()
	}
	err := safely(func() error { return f.out.Write(ctx, batch) })
	if err != nil {
		for i := range batch {
			batch[i].Err = nil
		}
		return st.overran(ctx, err)
	}
	if ctx.Err() != nil {
		for i := range batch {
			if w := &batch[i]; w.Err != nil {
				w.Err = st.overran(ctx, w.Err)
			}
		}
	}
	return nil
}

// settle gives each record of an attempt its verdict, and returns those to repeat.
func (f *flights) settle(batch []connector.Write, history []tries, whole error) (again []connector.Write, againHistory []tries) {
	st, confirmed := f.stage, 0
	for i := range batch {
		w := &batch[i]
		node, err := nodeOf(w.Envelope), w.Err
		if whole != nil {
			err = whole
		}
		if err == nil {
			confirmed++
			node.Release()
			continue
		}
		var t tries
		if len(history) > 0 {
			t = history[i]
		}
		if v := st.judge(node, &t, err); v != Retried {
			input, _ := metadata.Get[letterInput](w.Envelope)
			st.dispose(v, failure{w.Envelope.WithMetadata(metadata.Remove[letterInput](w.Envelope)), input.payload, t.failures, err})
			continue
		}
		if st.counts[Retried].Add(1); len(again) == 0 && unavailable(err) {
			st.reportFor(f, err)
		}
		again, againHistory = append(again, connector.Write{Topic: w.Topic, Value: w.Value, Envelope: w.Envelope}), append(againHistory, t)
	}
	f.confirmed.Add(int64(confirmed))
	f.flying.Add(int64(len(again) - len(batch)))
	return again, againHistory
}

// purge also interrupts a write that nobody waits for any more, since it may be waiting for ever.
func (f *flights) purge() {
	f.buffer.purge()
	f.mu.Lock() // keeps the batch from being reused
	defer f.mu.Unlock()
	if now := f.current.Load(); now != nil {
		for i := range now.batch {
			if !nodeOf(now.batch[i].Envelope).Futile() {
				return
			}
		}
		now.recall()
	}
}

func (f *flights) each(visit func(acktree.Position, Holding)) {
	f.buffer.each(0, func(p acktree.Position) { visit(p, Unconfirmed) })
}

func (f *flights) count(s *Stats) {
	s.Pending += f.length(math.MaxInt) + int(f.flying.Load())
	s.Succeeded = f.confirmed.Load()
}
