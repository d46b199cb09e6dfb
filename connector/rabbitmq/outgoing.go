package rabbitmq

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// frameReserve is the part of a frame that is kept for the fixed fields, and for
// the headers that the broker adds.
const frameReserve = 512

// outgoing is a message to publish, and the broker's answer.
type outgoing struct {
	exchange, routingKey string
	key                  []byte
	properties           Properties
	publishing           amqp.Publishing

	answered bool
	err      error
}

func (m *outgoing) answer(err error) { m.answered, m.err = true, err }

// build makes m of a write. What the protocol cannot carry is answered at once,
// since sending it would close the connection.
func (m *outgoing) build(exchange string, w *connector.Write, frameSize int) {
	target, _ := metadata.Get[Target](w.Envelope)
	if m.exchange, m.routingKey = cmp.Or(target.Exchange, exchange), cmp.Or(target.RoutingKey, w.Topic); target.DefaultExchange {
		m.exchange = ""
	}
	r := message.Record{Value: w.Value}
	r.Key, r.Headers, r.Time = w.Envelope.Outgoing()
	table, p := fromRecord(r)
	for _, h := range target.Properties.appendTo(nil) {
		if !p.take(h) {
			m.answer(fmt.Errorf("the rabbitmq.Target's value for %s is too long or malformed", h.Key))
		}
	}
	m.key, m.properties = r.Key, p
	m.publishing = amqp.Publishing{
		DeliveryMode: amqp.Persistent, Body: r.Value, Headers: table, Timestamp: r.Time,
		ContentType: p.ContentType, ContentEncoding: p.ContentEncoding, CorrelationId: p.CorrelationID, ReplyTo: p.ReplyTo,
		MessageId: p.MessageID, Type: p.Type, AppId: p.AppID, Expiration: p.Expiration, Priority: p.Priority,
	}

	size := fieldSize(table)
	for _, text := range p.texts() {
		size += len(*text)
	}
	switch room := frameSize - frameReserve; {
	case target.differs:
		m.answer(errTargetsDiffer)
	case max(len(m.exchange), len(m.routingKey)) > maxShortString:
		m.answer(fmt.Errorf("the exchange or the routing key is longer than %d bytes", maxShortString))
	case !readable(table, 0):
		m.answer(fmt.Errorf("the headers nest more than %d deep, or have a table or an array of more than %d", maxDepth, maxElements))
	case frameSize > 0 && size > room:
		m.answer(fmt.Errorf("the key and headers take %d bytes, and the connection's frames have room for %d", size, room))
	}
}

// resembles reports whether a returned message has m's route and body.
func (m *outgoing) resembles(r *amqp.Return) bool {
	return m.exchange == r.Exchange && m.routingKey == r.RoutingKey && bytes.Equal(m.publishing.Body, r.Body)
}

// equals reports whether no consumer could tell m from a returned message.
func (m *outgoing) equals(r *amqp.Return) bool {
	if !m.resembles(r) {
		return false
	}
	sent := toRecord(&Incoming{Properties: m.properties, Headers: m.publishing.Headers}, r.Body)
	back := toRecord(&Incoming{Headers: r.Headers, Properties: Properties{
		ContentType: r.ContentType, ContentEncoding: r.ContentEncoding, CorrelationID: r.CorrelationId, ReplyTo: r.ReplyTo,
		MessageID: r.MessageId, Type: r.Type, AppID: r.AppId, Expiration: r.Expiration, Priority: r.Priority,
	}}, r.Body)
	return m.publishing.Timestamp.Unix() == r.Timestamp.Unix() && same(sent.Key, back.Key) && same(sent.Value, back.Value) &&
		slices.EqualFunc(sent.Headers, back.Headers, func(a, b message.Header) bool { return a.Key == b.Key && same(a.Value, b.Value) })
}

func same(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }
