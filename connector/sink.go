package connector

import (
	"context"

	"github.com/braid-go/braid/message"
)

// Sink is where records go.
type Sink interface {
	// Info describes the sink.
	Info() Info
	// Open connects. ctx covers this call only, and is cancelled when the
	// pipeline stops. If Open fails it must leave nothing running.
	Open(ctx context.Context, host Host) (Writer, error)
}

// Writer is an open sink.
type Writer interface {
	// Write sends one record. Returning nil says that the destination has it,
	// unless Write has called [Write.Later]. An error enters the failure policy:
	// mark it with ack.Permanent if the record can never be written, and with
	// ack.Unavailable if the record is not to blame.
	//
	// Calls come one at a time, and w is valid only during the call. Write may
	// block while its buffers are full, until ctx is done.
	Write(ctx context.Context, w *Write) error
	// Close releases everything, by the deadline of ctx. It is called once.
	// Writes that are unconfirmed by then have been abandoned, so it need not
	// wait for them.
	Close(ctx context.Context) error
}

// Write is one record for a [Writer].
type Write struct {
	// Topic is the message's target topic, or else the sink's own.
	Topic string
	// Value is the encoded payload, or nil for a tombstone. It may be kept.
	Value []byte
	// Envelope has the key, headers and time (see [message.Envelope.Outgoing]),
	// and any metadata that is particular to the connector.
	Envelope message.Envelope
	// Later makes the write asynchronous, so that many can be in flight: the record
	// counts as written only when the returned confirmation is done. Call it at
	// most once, and return nil afterwards. The writer must confirm without
	// waiting for further writes.
	//
	// The engine bounds the unconfirmed writes by count and by bytes. It holds new
	// writes back while it repeats those that failed, in their original order. To
	// keep a key in order, a writer that fails one write with an error that is not
	// permanent must also fail those behind it that the destination does not have,
	// and the next call of Write, which may have set out before the failure was known.
	Later func() Confirmation
}

// Confirmation completes one asynchronous write. It is a small value, and costs
// no allocation.
type Confirmation struct {
	// To receives the result. A test of a writer may set its own.
	To interface{ Confirm(id uint64, err error) }
	// ID tells the write from others.
	ID uint64
}

// Done reports the destination's answer: nil, or an error as from [Writer.Write].
// It may be called from any goroutine, never blocks and runs no user code. Only
// the first call counts.
func (c Confirmation) Done(err error) { c.To.Confirm(c.ID, err) }
