package di

import (
	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/message"
)

// MessageScope gives each message one T, which all the stages that it passes
// through share. A child, a join and each branch of a broadcast have their own.
// It is safe for concurrent use, also by several pipelines.
type MessageScope[T any] struct {
	key   acktree.ScopeKey[T]
	build func(message.Envelope) (T, func(), error)
}

// PerMessage returns the scope whose values build makes from the application's
// singletons and a message's envelope, as it is at the first use. build has the
// shape of a wire injector. It may use other scopes, but not its own.
//
// The clean-up that it returns may be nil, and is ignored beside an error. It runs
// exactly once, when the message has settled and before it is committed, so the
// envelope's Outcome is known. Clean-ups run one at a time, a message's in reverse
// order of building. They should only release, and quickly: work that can fail
// belongs in [PerAttempt].
func PerMessage[A, T any](app A, build func(A, message.Envelope) (T, func(), error)) *MessageScope[T] {
	return &MessageScope[T]{build: func(e message.Envelope) (T, func(), error) { return build(app, e) }}
}

// Get returns the message's value, and builds it if this is the first use. Callers
// on other goroutines wait for that build; if it fails or panics, the next one tries again.
//
// The value is valid on any goroutine until the message settles, so take a staged
// acknowledgement to use it after the handler has returned. From settlement on
// the error is [ack.ErrSettled]. A message that has not been emitted yet has no scope.
func (s *MessageScope[T]) Get(e message.Envelope) (T, error) {
	node := envelope.Envelope(e).Node()
	if node == nil {
		var zero T
		return zero, ack.Permanent(acktree.ErrUnborn)
	}
	if v := s.key.Peek(node); v != nil {
		return *v, nil
	}
	v, err := s.key.Build(node, func() (T, func(), error) { return s.build(e) })
	if err == acktree.ErrUnborn { //nolint:errorlint // a build's own errors keep their marks
		err = ack.Permanent(err)
	}
	return v, err
}
