package message

import (
	"log/slog"
	"sync"
)

// Batch is messages that a stage handles together. It is valid during the call.
type Batch[T any] struct {
	// Envelope is that of the join of all the messages: their metadata, merged.
	Envelope
	// Messages are in the order in which they arrived. Do not modify the slice.
	Messages []Message[T]

	failures *failures
}

// failures has an error or nil for each message, from the first failure on.
type failures struct {
	once sync.Once
	errs []error
}

// NewBatch returns a batch of the messages, none of which has failed. joined is the
// envelope of their [Join]. A stage makes its own batches, so this is for tests.
func NewBatch[T any](joined Envelope, messages ...Message[T]) Batch[T] {
	return Batch[T]{joined, messages, new(failures)}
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
func (b Batch[T]) Fail(i int, err error) {
	b.failures.once.Do(func() { b.failures.errs = make([]error, len(b.Messages)) })
	b.failures.errs[i] = err
}

// Errs returns what [Batch.Fail] has set for each message, or nil if it was never called.
func (b Batch[T]) Errs() []error { return b.failures.errs }
