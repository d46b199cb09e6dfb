package event

import (
	"context"
	"math"
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// This file has the bus's topologies. Their stages are named for what they do and where,
// as "handle:orders" is for the input "orders".

type stages = []topology.AnyStage

var (
	records  = topology.NewChannel[[]byte]("records")
	foreign  = topology.NewChannel[[]byte]("foreign")
	receipts = topology.NewChannel[[]byte]("receipts")
	outgoing = topology.NewChannel[Encoded]("outgoing")
	events   = topology.NewChannel[Dispatch]("events")
	calls    = topology.NewChannel[Dispatch]("calls")
	fresh    = topology.NewChannel[Dispatch]("fresh")
)

// internalStages skips what fails, so that it is logged even if nobody waits. Whoever does still gets the cause.
func (b *Bus) internalStages() stages {
	b.inlets[Internal] = topology.NewInlet("publish:"+Internal, events)
	return append(b.handlerStages(Internal, b.handler(b.config.Deduplicate.InStore), b.config.Retry),
		topology.Defaults().Skip(),
		b.inlets[Internal].InFlight(b.config.InFlight, 0),
	)
}

// nestedStages has no limit: a handler that waited for room would keep others from making any.
func (b *Bus) nestedStages() stages {
	b.nested = topology.NewInlet("publish:nested", events)
	return append(b.handlerStages("nested", b.handler(b.config.Deduplicate.InStore), b.config.Retry),
		b.nested.InFlight(math.MaxInt32, 0))
}

// internalRelayStages does not retry in place, where a failure would hold up other keys.
func (b *Bus) internalRelayStages() stages {
	const name = "outbox"
	return append(b.handlerStages(name, b.succeeded.of(b.handler(b.config.Deduplicate.InStore)), topology.Backoff{Attempts: 1}),
		topology.Defaults().Redeliver(),
		topology.Read("relay:"+Internal, b.newRelay(Internal), codec.Bytes(), records),
		topology.Process("decode:"+name, records, events, b.decoder(true)),
	)
}

func (b *Bus) inputStages(name string) stages {
	source := b.config.Inputs[name]
	all := append(b.handlerStages(name, b.handler(b.config.Deduplicate.InStore && !source.Info().EveryInstance), b.config.Retry),
		topology.Read("receive:"+name, gated{source, b}, codec.Bytes(), records),
		topology.Route("sort:"+name, records, topology.When(b.isOwnReceipt, receipts), topology.Otherwise(foreign)),
		topology.ConsumeBatch("receipts:"+name, receipts, topology.Batching{Count: 500, Wait: 5 * time.Millisecond}, b.takeReceipts).
			Retry(b.config.Retry),
		topology.Process("decode:"+name, foreign, events, b.decoder(false)),
	)
	if b.config.DeadLetter != nil {
		all = append(all, topology.Defaults().DeadLetter(b.config.DeadLetter))
	}
	return all
}

// handlerStages gives each event a child for each handler, so that each has its own retries.
func (b *Bus) handlerStages(name string, call handleFunc, retry topology.Backoff) stages {
	all, in := stages{topology.FlatMap("dispatch:"+name, events, calls, dispatch)}, calls
	if memory := b.config.Deduplicate.InMemory; memory != (topology.Deduplication{}) {
		all, in = append(all, topology.Deduplicate("deduplicate:"+name, calls, fresh, memory, Dispatch.identity)), fresh
	}
	handle := topology.Consume("handle:"+name, in, call).Retry(retry)
	if b.config.Concurrency > 1 {
		handle = handle.Concurrency(b.config.Concurrency).Key(Dispatch.orderKey)
	}
	return append(all, handle)
}

// routeStages sends direct events. It skips as the internal route does.
func (b *Bus) routeStages(route string) stages {
	b.inlets[route] = topology.NewInlet("publish:"+route, events)
	body := encoder[Dispatch]{value: func(d Dispatch) []byte { return d.parcel.body }}
	return stages{b.inlets[route], topology.Write("send:"+route, events, body, b.config.Routes[route]).Retry(b.config.Retry).Skip()}
}

// relayStages does not retry in place, where a failure would hold up other keys. Only
// interceptors need to know which event a record is, so a bus that has none spares that stage.
func (b *Bus) relayStages(route string) stages {
	sink := eager{b.config.Routes[route]}
	all := stages{topology.Defaults().Redeliver(), topology.Read("relay:"+route, b.newRelay(route), codec.Bytes(), records)}
	if len(b.config.Interceptors) == 0 {
		return append(all, topology.Write("deliver:"+route, records, codec.Bytes(), sink))
	}
	return append(all,
		topology.Process("label:"+route, records, outgoing, func(ctx context.Context, m message.Message[[]byte], out message.Emitter[Encoded]) error {
			return out.Emit(ctx, message.WithPayload(m, Encoded{m.Payload, m.Envelope}))
		}),
		topology.Write("deliver:"+route, outgoing, encoder[Encoded]{value: func(e Encoded) []byte { return e.Value }}, sink),
	)
}

// encoder is the codec of events that were encoded as they were published. It only writes.
type encoder[T any] struct {
	codec.Codec[T]
	value func(T) []byte
}

func (e encoder[T]) Encode(_ context.Context, _ string, payload T) ([]byte, error) {
	return e.value(payload), nil
}

// eager is a sink that does not linger, since the relay makes its own batches.
type eager struct{ connector.Sink }

func (s eager) Info() connector.Info {
	info := s.Sink.Info()
	info.Linger = 0
	return info
}
