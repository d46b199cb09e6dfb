package broker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// ConfirmTimeout is how long a request waits for the broker to confirm its records.
const ConfirmTimeout = 10 * time.Second

// Publish sends messages to an inlet that leads to a [Cluster.Sink], and returns when the broker has
// confirmed them all. The error is permanent if it has refused one, and otherwise unavailable.
func Publish(ctx context.Context, inlet topology.Inlet[[]byte], patience time.Duration, messages []message.Message[[]byte]) (err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	sent := make([]message.Envelope, len(messages))
	for i := 0; i < len(sent) && err == nil; i++ {
		sent[i], err = inlet.Submit(ctx, messages[i])
	}
	for i := 0; i < len(sent) && err == nil; i++ {
		var outcome ack.Outcome
		if outcome, err = sent[i].Wait(ctx); err == nil {
			err = outcome.Err
		}
		if ack.IsPermanent(err) {
			return fmt.Errorf("the broker has refused event %d of %d, though any others may have arrived: %w", i+1, len(sent), err)
		}
	}
	if err != nil {
		return ack.Unavailable(fmt.Errorf("the broker has not confirmed the events, though some may still arrive: %w", err))
	}
	return nil
}

// Status returns the HTTP status for an error of [Publish]. Only 503 invites a retry.
func Status(err error) int {
	switch {
	case !ack.IsPermanent(err):
		return http.StatusServiceUnavailable
	case IsTooLarge(err):
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusInternalServerError
}

// IsTooLarge reports whether the broker has refused a record for its size.
func IsTooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}
