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
	// Write sends records in order, and returns when the destination has answered
	// for them all, or ctx is done. It gets up to [Info.MaxBatch] of them: all that
	// have gathered during the last call. Calls come one at a time, and the slice
	// is valid only during the call.
	//
	// To fail some of the records, set their Err and return nil; to fail them all,
	// return an error. Mark an error with ack.Permanent if trying again cannot help,
	// and with ack.Unavailable if the record is not to blame. The engine repeats what
	// has failed before it sends anything new, and narrows a permanent error for a
	// whole batch down to the record that causes it.
	//
	// To keep a key in order, a writer that fails a record with an error that is not
	// permanent must also fail the later ones with that key.
	Write(ctx context.Context, batch []Write) error
	// Close releases everything, by the deadline of ctx. It is called once, and
	// nothing is left to flush by then.
	Close(ctx context.Context) error
}

// Write is one record for a [Writer].
type Write struct {
	// Topic is the message's target topic, or else the sink's own.
	Topic string
	// Value is the encoded payload, or nil for a tombstone. It may be kept.
	Value []byte
	// Envelope has the key, headers and time (see [message.Envelope.Outgoing]),
	// and any metadata that is particular to the connector. Give a type of metadata
	// that steers the sink an empty method SteersSink(), so that dead letters drop it.
	Envelope message.Envelope
	// Err is for the writer to set, if this record has failed.
	Err error
}
