package memory

import (
	"context"
	"io"
	"math"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/syncx"
)

const (
	maxBatch = 1024
	// redeliveryDelay keeps a record that always fails from spinning.
	redeliveryDelay = 10 * time.Millisecond
)

// Source returns a source that reads the topic from its committed offset. One
// pipeline should read a topic at a time.
//
// It redelivers a record by appending it again, as a queue puts it at the back.
func (t *Topic) Source() connector.Source { return source{t} }

type source struct{ topic *Topic }

func (s source) Info() connector.Info {
	return connector.Info{System: system, Topic: s.topic.name, Redelivers: true, Checkpoints: true}
}

func (s source) Open(_ context.Context, feed connector.Feed) (connector.Reader, error) {
	r := &reader{Topic: s.topic, limit: math.MaxInt64, again: map[int64]bool{}}
	r.to = feed.Assign(connector.Partition{Topic: r.name, Checkpoint: func(limit int64, state string) {
		r.update(func() { r.limit, r.state, r.committed = limit, state, min(r.finished, limit) })
	}})
	r.mu.Lock()
	state := r.state
	r.next, r.finished = r.committed, r.committed
	r.mu.Unlock()
	r.to.Restore(state)
	return r, nil
}

// reader's fields are guarded by the topic's lock.
type reader struct {
	*Topic
	to       connector.Assignment
	next     int64
	finished int64
	limit    int64          // of the commit, which open windows hold back
	again    map[int64]bool // the offsets of redeliveries that have not been read
}

func (r *reader) Read(ctx context.Context) error {
	var (
		records connector.RecordSlice
		first   int64
		delayed bool
	)
	if err := r.await(ctx, func() bool {
		first = r.next
		records = r.records[first:min(first+maxBatch, int64(len(r.records)))]
		r.next += int64(len(records))
		for offset := range r.again {
			if offset < r.next {
				delayed = true
				delete(r.again, offset)
			}
		}
		r.setLag()
		// A record that is not yet finished may still come back.
		return len(records) > 0 || r.closed && r.finished >= r.next
	}); err != nil {
		return err
	}
	if len(records) == 0 {
		return io.EOF
	}
	if delayed && !syncx.Sleep(ctx, redeliveryDelay) {
		return ctx.Err()
	}
	r.to.Deliver(connector.Batch{
		Records: records,
		Settled: func(i int, o ack.Outcome) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.outcomes[first+int64(i)] = o
		},
		Commit: func(n int) { r.update(func() { r.commit(first + int64(n)) }) },
	})
	return nil
}

// commit moves the offset, and appends again the failed records that it passes.
func (r *reader) commit(offset int64) {
	for ; r.finished < offset; r.finished++ {
		if r.outcomes[r.finished].Status == ack.Failed {
			r.again[int64(len(r.records))] = true
			r.append(r.records[r.finished])
		}
	}
	r.committed = min(r.finished, r.limit)
	r.setLag()
}

func (r *reader) setLag() { r.to.SetLag(int64(len(r.records)) - r.finished) }

func (*reader) Close(context.Context) error { return nil }
