// Package memory is a connector that keeps records in memory, for tests, examples
// and pipelines within one process.
//
// A [Topic] is a log with one partition and one committed offset. Like a broker's
// it outlives the pipelines that use it, so one that is started again goes on from
// the last commit. It keeps every record.
package memory

import (
	"context"
	"slices"
	"sync"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/message"
)

const system = "memory"

// Topic is a log of records. It is safe for concurrent use.
type Topic struct {
	name    string
	changed syncx.Signal

	mu        sync.Mutex
	records   []message.Record
	outcomes  map[int64]ack.Outcome
	committed int64
	state     string // stored with the commit
	closed    bool
}

// NewTopic returns an empty topic.
func NewTopic(name string) *Topic { return &Topic{name: name, outcomes: map[int64]ack.Outcome{}} }

// Of returns a closed topic with a record for each value.
func Of(name string, values ...string) *Topic {
	t := NewTopic(name)
	for _, v := range values {
		t.Append(message.Record{Value: []byte(v)})
	}
	t.Close()
	return t
}

// Append adds records, and sets their origins. One that names a topic keeps that name.
func (t *Topic) Append(records ...message.Record) {
	t.update(func() {
		for _, r := range records {
			t.append(r)
		}
	})
}

func (t *Topic) append(r message.Record) {
	r.Origin.System, r.Origin.Offset = system, int64(len(t.records))
	if r.Origin.Topic == "" {
		r.Origin.Topic = t.name
	}
	t.records = append(t.records, r)
}

// Close makes the topic finite: a source ends when it has read all the records.
func (t *Topic) Close() { t.update(func() { t.closed = true }) }

func (t *Topic) update(change func()) {
	t.mu.Lock()
	change()
	t.mu.Unlock()
	t.changed.Fire()
}

func (t *Topic) await(ctx context.Context, cond func() bool) error {
	return t.changed.Await(ctx, func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		return cond()
	})
}

// Records returns the records. The origin of one that a sink wrote names the topic that it targeted.
func (t *Topic) Records() []message.Record {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.records)
}

// Values returns the records' values as text.
func (t *Topic) Values() []string {
	var values []string
	for _, r := range t.Records() {
		values = append(values, string(r.Value))
	}
	return values
}

// WaitFor blocks until the topic has n records, or ctx is done.
func (t *Topic) WaitFor(ctx context.Context, n int) error {
	return t.await(ctx, func() bool { return len(t.records) >= n })
}

// Committed returns the offset of the first record that is not committed.
func (t *Topic) Committed() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.committed
}

// Outcome returns how the latest delivery of a record ended, if one has.
func (t *Topic) Outcome(offset int64) (ack.Outcome, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o, ok := t.outcomes[offset]
	return o, ok
}
