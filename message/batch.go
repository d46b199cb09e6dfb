package message

import "log/slog"

// Batch is messages that a stage handles together. It is valid during the call.
type Batch[T any] struct {
	// Envelope is that of the join of all the messages: their metadata, merged.
	Envelope
	// Messages are in the order in which they arrived. Do not modify the slice.
	Messages []Message[T]
	// Errs has the error that [Batch.Fail] has set for each message, or nil.
	Errs []error
}

// Payloads returns the payloads in a new slice.
func (b Batch[T]) Payloads() []T {
	payloads := make([]T, len(b.Messages))
	for i := range b.Messages {
		payloads[i] = b.Messages[i].Payload
	}
	return payloads
}

// LogValue implements [slog.LogValuer]: a batch is logged as its payloads.
func (b Batch[T]) LogValue() slog.Value { return slog.AnyValue(b.Payloads()) }

// Fail fails message i alone. If the handler then returns nil, the others have
// succeeded, and only the failed ones go through the failure policy. Different
// messages may be failed from different goroutines.
//
// To keep a key in order, fail the later messages with that key as well.
func (b Batch[T]) Fail(i int, err error) { b.Errs[i] = err }
