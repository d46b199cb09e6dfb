package rabbitmq

import (
	"errors"
	"fmt"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"
)

// maxKnownExchanges bounds what a publisher remembers of targets.
const maxKnownExchanges = 1024

var errNacked = errors.New("the broker did not take the message: a queue is full or down")

// publisher publishes on one connection, and replaces a channel that the broker
// closes. It is for one goroutine at a time.
type publisher struct {
	conn    *connection
	channel *amqp.Channel
	closed  chan *amqp.Error
	returns chan amqp.Return
	known   map[string]bool // the exchanges that have been seen to exist
}

// publish gets an answer for each message, or returns why it could not.
func (p *publisher) publish(messages []outgoing) error {
	pending := make([]*outgoing, len(messages))
	for i := range messages {
		pending[i] = &messages[i]
	}
	answered := func(m *outgoing) bool { return m.answered }
	// The broker refuses a message by closing the channel, and does not say which it
	// was. The unconfirmed ones then go one at a time, until it does so again.
	for alone := false; ; {
		if !alone {
			if err := p.checkExchanges(pending); err != nil {
				return err
			}
			pending = slices.DeleteFunc(pending, answered)
		}
		if len(pending) == 0 {
			return nil
		}
		round := pending
		if alone {
			round = pending[:1]
		}
		err := p.send(round)
		switch code := replyCode(err); {
		case err == nil:
			pending = pending[len(round):]
		case code != amqp.NotFound && code != amqp.PreconditionFailed:
			return err
		case len(round) == 1:
			round[0].answer(err)
			alone = false
		default:
			alone, pending = true, slices.DeleteFunc(pending, answered)
		}
	}
}

// checkExchanges answers the messages whose exchange is missing. To publish one
// would close the channel, and so duplicate the unconfirmed messages before it.
func (p *publisher) checkExchanges(messages []*outgoing) error {
	missing := map[string]error{}
	for _, m := range messages {
		if m.answered || m.exchange == "" || p.known[m.exchange] {
			continue
		}
		if missing[m.exchange] == nil {
			if err := p.open(); err != nil {
				return err
			}
			err := p.channel.ExchangeDeclarePassive(m.exchange, "", false, false, false, false, nil)
			switch code := replyCode(err); {
			case code == amqp.NotFound:
				missing[m.exchange] = err
			case err == nil || code == amqp.AccessRefused: // One may have the right to publish, and not to ask.
				p.remember(m.exchange)
				continue
			default:
				return err
			}
		}
		m.answer(missing[m.exchange])
	}
	return nil
}

func (p *publisher) remember(exchange string) {
	if p.known == nil || len(p.known) >= maxKnownExchanges {
		p.known = map[string]bool{}
	}
	p.known[exchange] = true
}

// open makes sure of a channel in confirm mode.
func (p *publisher) open() error {
	if p.channel != nil && !p.channel.IsClosed() {
		return nil
	}
	ch, err := p.conn.Channel()
	if err == nil {
		// The client drops an event for which a listener has no room, and a dropped
		// return would pass for a success.
		p.closed, p.returns = ch.NotifyClose(make(chan *amqp.Error, 1)), ch.NotifyReturn(make(chan amqp.Return, maxFlight))
		err = ch.Confirm(false)
	}
	if err != nil {
		p.conn.sever()
		return err
	}
	p.channel = ch
	return nil
}

// send publishes messages and waits for their answers. It returns why the channel
// closed, if that has left any without one.
func (p *publisher) send(messages []*outgoing) error {
	for chunk := range slices.Chunk(messages, maxFlight) {
		if err := p.open(); err != nil {
			return err
		}
		if !p.fly(chunk) {
			p.channel, p.known = nil, nil
			return closeReason(p.closed)
		}
	}
	return nil
}

// fly publishes messages that the listener for returns has room for, and reports whether
// every message got its answer. If not, the channel is closed or closing.
func (p *publisher) fly(messages []*outgoing) bool {
	confirms := make([]*amqp.DeferredConfirmation, 0, len(messages))
	p.conn.socket.cork(func() {
		for _, m := range messages {
			confirm, err := p.channel.PublishWithDeferredConfirm(m.exchange, m.routingKey, true, false, m.publishing)
			if err != nil {
				if !p.channel.IsClosed() { // A part of the message may have been sent.
					p.conn.sever()
				}
				return
			}
			confirms = append(confirms, confirm)
		}
	})
	complete := len(confirms) == len(messages)
	for i, confirm := range confirms {
		switch {
		case confirm.Wait():
			messages[i].answer(nil)
		case p.channel.IsClosed():
			complete = false
		default:
			messages[i].answer(errNacked)
		}
	}
	p.matchReturns(messages[:len(confirms)])
	return complete
}

// matchReturns fails the messages that reached no queue. The broker confirms those
// too, but returns them first. A return has no tag, so it is known by its content,
// and by coming in the order of the publishes.
func (p *publisher) matchReturns(messages []*outgoing) {
	for rest := messages; len(p.returns) > 0; {
		r := <-p.returns
		err := fmt.Errorf("exchange %q routes the key %q to no queue: %s", r.Exchange, r.RoutingKey, r.ReplyText)
		if i := slices.IndexFunc(rest, func(m *outgoing) bool { return m.equals(&r) }); i >= 0 {
			rest[i].answer(err)
			rest = rest[i+1:]
			continue
		}
		for _, m := range messages { // The broker has altered it, so none that it may be can count as written.
			if m.resembles(&r) {
				m.answer(err)
			}
		}
	}
}
