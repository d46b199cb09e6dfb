package runner

import (
	"context"
	"errors"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/platform/broker"
)

// retryingSink leaves Kafka's refusals of a record to the stage's retries, but for those of its size.
// The Kafka sink marks them all as permanent, and waits out any other failure by itself.
type retryingSink struct{ connector.Sink }

// Open implements [connector.Sink].
func (s retryingSink) Open(ctx context.Context, host connector.Host) (connector.Writer, error) {
	inner, err := s.Sink.Open(ctx, host)
	return retryingWriter{inner}, err
}

type retryingWriter struct{ connector.Writer }

// Write implements [connector.Writer].
func (w retryingWriter) Write(ctx context.Context, batch []connector.Write) error {
	err := w.Writer.Write(ctx, batch)
	for i := range batch {
		if refusal := batch[i].Err; refusal != nil && ack.IsPermanent(refusal) && !broker.IsTooLarge(refusal) {
			batch[i].Err = errors.New(refusal.Error())
		}
	}
	return err
}
