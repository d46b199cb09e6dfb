package memory

import (
	"bytes"
	"context"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
)

// Sink returns a sink that appends to the topic. It also takes the records that
// target another topic, and keeps that name in their origins.
func (t *Topic) Sink() connector.Sink { return sink{t} }

type sink struct{ topic *Topic }

func (s sink) Info() connector.Info { return connector.Info{System: system, Topic: s.topic.name} }

func (s sink) Open(context.Context, connector.Host) (connector.Writer, error) { return s, nil }

func (s sink) Write(_ context.Context, batch []connector.Write) error {
	for _, w := range batch {
		r := message.Record{Origin: message.Origin{Topic: w.Topic}, Value: bytes.Clone(w.Value)}
		r.Key, r.Headers, r.Time = w.Envelope.Outgoing()
		s.topic.Append(r)
	}
	return nil
}

func (sink) Close(context.Context) error { return nil }
