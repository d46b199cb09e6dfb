package connector

import (
	"context"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// Source is where records come from.
type Source interface {
	// Info describes the source.
	Info() Info
	// Open connects. ctx covers this call only, and is cancelled when the
	// pipeline stops. If Open fails it must leave nothing running.
	Open(ctx context.Context, feed Feed) (Reader, error)
}

// Reader is an open source.
type Reader interface {
	// Read waits for records, hands them to [Assignment.Deliver] and returns. The
	// engine calls it in a loop, on a goroutine that runs no stage, and only while
	// it has room: that is the back-pressure. ctx is cancelled when intake stops.
	//
	// io.EOF says that the source has ended. An unavailable error is waited out,
	// and any other stops the pipeline.
	Read(ctx context.Context) error
	// Close makes the commits durable and releases everything, by the deadline of
	// ctx. It is called once, after the last Read has returned and every
	// assignment has ended.
	Close(ctx context.Context) error
}

// Feed is the engine's side of an open source. It is safe for concurrent use.
type Feed interface {
	Host
	// Assign begins an assignment. A partition that leaves and comes back, or a
	// channel that is opened again, is a new one.
	Assign(p Partition) Assignment
	// Drain flushes the stages that hold messages, and waits until every record
	// of the current assignments has been committed. It fails if one never will
	// be, or when ctx is done.
	Drain(ctx context.Context) error
	// SetShared says whether other instances are reading part of the source at
	// present, which a stage that waits for a particular message needs to know.
	SetShared(shared bool)
	// EndEpoch is for a source that has an [Info.Transaction]. The settlement
	// callbacks of its finished records wait for this call, and see them as abandoned
	// unless the transaction was committed. It does not block.
	EndEpoch(committed bool)
	// Intact reports whether every record that a stage has seen since the last
	// EndEpoch has been committed. Unlike Drain it overlooks those that were dropped
	// unseen, as at a revocation or a stop: they have had no effect.
	Intact() bool
}

// Partition describes an ordered stream of records.
type Partition struct {
	// Topic is the topic or queue, which the codec is told.
	Topic string
	// ID is the partition's number, if it has one.
	ID int32
	// Pause is called with true when the partition's records are held up while
	// others could flow, and later with false, also if the assignment ends first.
	// Read should deliver none of its records in between. It may be nil, and must
	// neither block nor call the feed or an assignment.
	Pause func(paused bool)
	// Checkpoint is for a source that sets [Info.Checkpoints]. It is told that no
	// commit may pass the record at offset limit, however far [Batch.Commit] goes, and
	// what to store with every commit from now on. A change of state alone is to be
	// committed too. It is called as Commit is, and only if a window stage needs it.
	Checkpoint func(limit int64, state string)
}

// Assignment is a source's tenure of one partition. Every delivery belongs to
// one, and once it has ended nothing more is committed through it, which fences
// late acknowledgements. It is safe for concurrent use.
type Assignment interface {
	// Deliver queues a batch behind those delivered before. It does not block, and
	// does nothing once Revoke has been called.
	Deliver(b Batch)
	// Revoke ends the assignment. It drops the records that no stage has seen,
	// flushes the stages that hold messages, and waits for the others until ctx is
	// done; what is unfinished then is abandoned. When it returns, [Batch.Commit]
	// has had its last call. With a ctx that is done already it does not wait,
	// which suits a partition or a connection that is lost.
	Revoke(ctx context.Context)
	// Restore gives back the state that was stored with the partition's last commit:
	// see [Partition.Checkpoint]. It must come before the first Deliver.
	Restore(state string)
	// SetLag publishes how many of the partition's records are not yet finished.
	// It may be called from anywhere, also from [Batch.Commit]. For a source that sets
	// [Info.Checkpoints], a figure that stands at the first Deliver must cover all that
	// the partition had when it was assigned: later records are taken to be new.
	SetLag(records int64)
}

// Batch is consecutive records of one partition. The engine allocates by the
// batch, so deliver all that has arrived at once.
type Batch struct {
	// Records are the records. They must never change: user code may keep them.
	Records Records
	// Metadata is the connector's own metadata, with a row for each record.
	Metadata []metadata.Column
	// Commit is told that the first n records, and all the records of earlier
	// batches, are finished: they succeeded, were skipped or dead-lettered, or, if
	// the source redelivers, were reported to Settled as failed. Calls for one
	// source come in order and one at a time. Commit may be nil. It must not
	// block, and of the engine it may call only SetLag.
	Commit func(n int)
	// Settled, if not nil, is told the outcome of each record that a stage has
	// seen, in any order, and before Commit covers it. It must not block. It costs
	// an allocation or two for each record, so leave it nil where Commit is enough.
	Settled func(i int, outcome ack.Outcome)
}

// Records is a list of records. It is an interface so that a connector can serve
// them from its client's own, with no copy. It must be safe for concurrent use.
type Records interface {
	// Len returns the number of records.
	Len() int
	// Value returns the value of record i, and the bytes that the record takes in
	// all, with its key and headers.
	Value(i int) (value []byte, size int)
	// Attributes returns the rest of record i, as [message.Record] describes it.
	Attributes(i int) (key []byte, headers message.Headers, at time.Time)
	// Origin returns where record i came from. Only the offsets of a batch differ.
	Origin(i int) message.Origin
}

// RecordSlice is the [Records] of a connector that builds them itself.
type RecordSlice []message.Record

// Len implements [Records].
func (s RecordSlice) Len() int { return len(s) }

// Value implements [Records].
func (s RecordSlice) Value(i int) (value []byte, size int) {
	r := &s[i]
	size = len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return r.Value, size
}

// Attributes implements [Records].
func (s RecordSlice) Attributes(i int) (key []byte, headers message.Headers, at time.Time) {
	return s[i].Key, s[i].Headers, s[i].Time
}

// Origin implements [Records].
func (s RecordSlice) Origin(i int) message.Origin { return s[i].Origin }
