package tracing

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/topology"
)

// stage is the interceptor on one node.
type stage struct {
	config
	name       string
	kind       topology.Kind
	connector  connector.Info
	channel    string               // names the messages whose spans start here
	fields     []string             // the propagator's headers
	attributes []attribute.KeyValue // of every attempt
}

func newStage(cfg config, n topology.Node) *stage {
	s := &stage{config: cfg, name: n.Name(), kind: n.Kind(), channel: n.Name(), fields: cfg.propagator.Fields()}
	s.connector, _ = n.Connector()
	s.attributes = []attribute.KeyValue{stageNameKey.String(s.name), stageKindKey.String(string(s.kind))}
	if in := n.Inputs(); len(in) == 1 {
		s.channel = in[0].Channel
	} else if s.kind == topology.KindInlet {
		s.channel = n.Outputs()[0].Channel
	}
	return s
}

func (s *stage) before(c *interceptor.Call) error {
	l, ok := metadata.Get[*lineage](c)
	if !ok || l.span == nil {
		l = s.startMessage(c, l)
		c.SetMetadata(c.Metadata().Replace(l))
	}
	ctx := l.into(c.Context())
	if l.span.IsRecording() {
		var span trace.Span
		ctx, span = s.startAttempt(ctx, c)
		c.Keep(span)
	}
	if s.kind == topology.KindSink {
		c.SetMetadata(s.inject(ctx, c.Envelope()))
	}
	c.SetContext(ctx)
	return nil
}

func (s *stage) after(c *interceptor.Call) {
	span, ok := c.Kept().(trace.Span)
	if !ok {
		return
	}
	if write, pending := c.Pending(); pending {
		write.OnSettled(s.ender(span))
		return
	}
	took, _ := c.Duration()
	s.end(span, c.Result().String(), c.Err(), c.StartClock().Add(took))
}

// ender returns what ends a span with the outcome of a message.
func (s *stage) ender(span trace.Span) func(ack.Outcome) {
	return func(o ack.Outcome) { s.end(span, o.Status.String(), o.Err, time.Now()) }
}

// startMessage starts the span of c's message, and returns its lineage. inherited may be nil.
func (s *stage) startMessage(c *interceptor.Call, inherited *lineage) *lineage {
	from, env := s.ancestry(c, inherited), c.Envelope()
	name, kind, links := "message "+s.channel, trace.SpanKindInternal, from.links
	var attributes []attribute.KeyValue
	switch {
	case s.kind == topology.KindSource:
		topic := cmp.Or(env.Origin().Topic, s.connector.Topic)
		name, kind, attributes = spanName("process", topic), trace.SpanKindConsumer, processAttributes(s.connector, topic, env)
		if from.context.IsValid() {
			links = []trace.Link{{SpanContext: from.context}}
		}
	case from.parents > 0:
		name, attributes = "join "+s.channel, joinAttributes(from.parents)
	}
	_, span := s.tracer.Start(from.into(context.Background()), name,
		trace.WithSpanKind(kind), trace.WithAttributes(attributes...), trace.WithLinks(links...))
	if span.IsRecording() {
		env.OnSettled(s.ender(span))
	}
	return &lineage{span: span, context: span.SpanContext(), baggage: from.baggage}
}

// ancestry returns where a message that has no span yet comes from.
func (s *stage) ancestry(c *interceptor.Call, inherited *lineage) *lineage {
	env := c.Envelope()
	if envelope.Envelope(env).Node().Joined() {
		if inherited != nil {
			return inherited.Merge().(*lineage) // a join of one has not been merged
		}
		// No stage before this one is traced. The join's own headers are only its first parent's.
		join := new(lineage)
		for r := range env.Records() {
			join.add(s.extract(r.Headers))
		}
		return join
	}
	if inherited == nil {
		inherited = s.extract(env.Headers())
	}
	if ctx, ok := c.Caller(); ok {
		if sender := lineageOf(ctx); sender.context.IsValid() || !inherited.context.IsValid() && sender.baggage.Len() > 0 {
			return sender
		}
	}
	return inherited
}

// startAttempt starts the span of one attempt. That of a sink is the send span.
func (s *stage) startAttempt(ctx context.Context, c *interceptor.Call) (context.Context, trace.Span) {
	name := s.name
	options := append(make([]trace.SpanStartOption, 0, 5),
		trace.WithTimestamp(c.StartClock()), trace.WithAttributes(s.attributes...))
	if n := c.Attempt(); n > 1 {
		options = append(options, trace.WithAttributes(attemptKey.Int(n)))
	}
	if s.kind == topology.KindSink {
		topic := topicOf(s.connector, c.Envelope())
		name = spanName("send", topic)
		options = append(options, trace.WithSpanKind(trace.SpanKindProducer), trace.WithAttributes(sendAttributes(s.connector, topic)...))
	}
	return s.tracer.Start(ctx, name, options...)
}
