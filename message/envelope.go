package message

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/metadata"
)

// Envelope is all of a message but its payload: its metadata and its
// acknowledgement. It is safe for concurrent use.
type Envelope envelope.Envelope

func (e Envelope) inside() envelope.Envelope { return envelope.Envelope(e) }

// Metadata returns the message's metadata. Look an entry up with [metadata.Get].
func (e Envelope) Metadata() metadata.Set { return e.inside().Meta() }

// WithMetadata returns the envelope of the same message with other metadata.
func (e Envelope) WithMetadata(s metadata.Set) Envelope {
	return Envelope(envelope.New(e.inside().Node(), s, e.inside().Site()))
}

// Record returns the record that the message was read from, as it was delivered.
// That of a join is its first parent's; a message sent to an inlet has none.
func (e Envelope) Record() (Record, bool) { return metadata.Get[Record](e.Metadata()) }

// records is the part of connector.Records that spares the copies of a whole [Record].
type records interface {
	Attributes(i int) (key []byte, headers Headers, at time.Time)
	Origin(i int) Origin
}

// row returns where the message's record is, or nil if there is more to look at.
func (e Envelope) row() (records, int) {
	table, row := e.Metadata().Row()
	if table == nil {
		return nil, 0
	}
	rs, _ := table.Records.(records)
	return rs, row
}

// Origin returns the origin of the message's [Envelope.Record], which is zero if it has none.
func (e Envelope) Origin() Origin {
	if rs, row := e.row(); rs != nil {
		return rs.Origin(row)
	}
	r, _ := e.Record()
	return r.Origin
}

// Records yields every record that the message descends from: one, or after a join several.
func (e Envelope) Records() iter.Seq[Record] { return metadata.Sources[Record](e.Metadata()) }

// Target returns what stages have set to steer the sink.
func (e Envelope) Target() Target {
	t, _ := metadata.Get[Target](e.Metadata())
	return t
}

// Outgoing returns the key, headers and time that a sink writes: the record's,
// unless the target changes them.
func (e Envelope) Outgoing() (key []byte, headers Headers, at time.Time) {
	if rs, row := e.row(); rs != nil {
		return rs.Attributes(row)
	}
	return e.retargeted()
}

func (e Envelope) retargeted() (key []byte, headers Headers, at time.Time) {
	r, _ := e.Record()
	if t, ok := metadata.Get[Target](e.Metadata()); ok {
		t = t.over(Target{Key: r.Key, Headers: r.Headers, Time: r.Time})
		return t.Key, t.Headers, t.Time
	}
	return r.Key, r.Headers, r.Time
}

// Key returns the message's key, which is nil if it has none. Do not modify it.
func (e Envelope) Key() []byte {
	key, _, _ := e.Outgoing()
	return key
}

// Headers returns the message's headers. Do not modify them.
func (e Envelope) Headers() Headers {
	_, headers, _ := e.Outgoing()
	return headers
}

// Time returns the message's timestamp, which is zero if it has none.
func (e Envelope) Time() time.Time {
	_, _, at := e.Outgoing()
	return at
}

// Tombstone reports whether the message's record had a null value. Its payload
// was then the zero value, and a sink writes a null value again for as long as
// the payload is zero.
func (e Envelope) Tombstone() bool {
	_, ok := metadata.Get[envelope.Tombstone](e.Metadata())
	return ok
}

// Outcome returns how the message ended, or false if it has not settled yet. It does not block.
func (e Envelope) Outcome() (ack.Outcome, bool) {
	if node := e.inside().Node(); node != nil && node.Settled() {
		return envelope.Public(node.Outcome()), true
	}
	return ack.Outcome{}, false
}

var errNoPipeline = errors.New("the message is in no pipeline, so it has no outcome")

// Wait blocks until the message has settled, or ctx is done. A handler must not
// wait for its own input, which cannot settle before the handler returns.
func (e Envelope) Wait(ctx context.Context) (ack.Outcome, error) {
	if e.inside().Node() == nil {
		return ack.Outcome{}, errNoPipeline
	}
	o, err := e.inside().Node().Wait(ctx)
	return envelope.Public(o), err
}

// OnSettled arranges for f to be called once, when all the work on the message
// has ended; if it has ended already, f is called at once. It is never called
// for a message that is in no pipeline, or a child that is never emitted.
//
// A pipeline runs its callbacks one at a time on a goroutine of their own, and
// commits a message after them, so f should be quick and must not wait for
// another message.
func (e Envelope) OnSettled(f func(ack.Outcome)) {
	if node := e.inside().Node(); node != nil {
		node.Observe(acktree.ObserverFunc(func(o acktree.Outcome) { f(envelope.Public(o)) }))
	}
}
