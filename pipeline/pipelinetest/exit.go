package pipelinetest

import (
	"bytes"
	"context"
	"reflect"
	"sync"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
)

// exit is where outputs come out: a sink, or the end of a channel.
type exit struct {
	carries reflect.Type

	// These are set for a sink only.
	info   connector.Info
	decode func(ctx context.Context, topic string, data []byte) (any, error)
	fail   func(message.Record) error

	mu       sync.Mutex
	messages []message.Message[any] // without their payloads, for a sink
	records  []message.Record
}

func (x *exit) collect(m message.Message[any]) { x.messages = append(x.messages, m) }

func (x *exit) Info() connector.Info {
	return connector.Info{System: x.info.System, Topic: x.info.Topic}
}

func (x *exit) Open(context.Context, connector.Host) (connector.Writer, error) { return x, nil }

func (x *exit) Write(_ context.Context, batch []connector.Write) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	for i := range batch {
		batch[i].Err = x.write(&batch[i])
	}
	return nil
}

func (x *exit) write(w *connector.Write) error {
	r := message.Record{
		Origin: message.Origin{System: x.info.System, Topic: w.Topic, Offset: int64(len(x.records))},
		Value:  bytes.Clone(w.Value),
	}
	r.Key, r.Headers, r.Time = w.Envelope.Outgoing()
	if x.fail != nil {
		if err := x.fail(r); err != nil {
			return err
		}
	}
	x.records = append(x.records, r)
	x.collect(message.Message[any]{Envelope: w.Envelope})
	return nil
}

func (*exit) Close(context.Context) error { return nil }
