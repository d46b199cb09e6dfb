package runner

import (
	"context"
	"slices"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// stubHeaders are all that a stub keeps of its letter. They say why the record failed and where it is.
var stubHeaders = []string{
	topology.HeaderStage, topology.HeaderError, topology.HeaderAttempts, topology.HeaderOrigin,
	envelope.HeaderPipeline, envelope.HeaderVersion, envelope.HeaderIncarnation, envelope.HeaderEvent, envelope.HeaderEnvelope,
}

// stubbingSink writes a stub in place of a dead letter that Kafka refuses, which would stop the
// pipeline at that record for ever. The archive reads the rest from the letter's origin.
type stubbingSink struct{ connector.Sink }

// Open implements [connector.Sink].
func (s stubbingSink) Open(ctx context.Context, host connector.Host) (connector.Writer, error) {
	inner, err := s.Sink.Open(ctx, host)
	if err != nil {
		return nil, err
	}
	return stubbingWriter{inner}, nil
}

type stubbingWriter struct{ connector.Writer }

// Write implements [connector.Writer].
func (w stubbingWriter) Write(ctx context.Context, batch []connector.Write) error {
	if err := w.Writer.Write(ctx, batch); err != nil {
		return err
	}
	for i, letter := range batch {
		if !ack.IsPermanent(letter.Err) {
			continue
		}
		stub := []connector.Write{stubOf(letter)}
		if err := w.Writer.Write(ctx, stub); err != nil {
			return err
		}
		batch[i].Err = stub[0].Err
	}
	return nil
}

// stubOf gives the stub a key, which a compacted topic needs, and a value that is empty but no tombstone.
func stubOf(letter connector.Write) connector.Write {
	_, headers, at := letter.Envelope.Outgoing()
	headers = slices.DeleteFunc(slices.Clone(headers), func(h message.Header) bool {
		return !slices.Contains(stubHeaders, h.Key) || len(h.Value) > maxHeader
	})
	origin, _ := headers.Get(topology.HeaderOrigin)
	headers = append(headers, message.Header{Key: envelope.HeaderStub, Value: []byte("true")})
	stub := message.New([]byte{}).WithTarget(message.Target{Key: origin, Headers: headers, Time: at})
	return connector.Write{Topic: letter.Topic, Value: stub.Payload, Envelope: stub.Envelope}
}
