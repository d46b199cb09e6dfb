package client

import (
	"context"
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/braid-go/braid/internal/faults/check"
)

const prefetch = 2000

type rabbit struct {
	url    string
	sender *session // nil until the first Send, and after a failure
}

// RabbitMQ returns the client of the broker at url. What it sends or reads as the
// broker goes down it sends or reads again, which adds to the duplicates.
func RabbitMQ(url string) Client { return &rabbit{url: url} }

// session is a connection with one channel, in confirm mode.
type session struct {
	*amqp.Channel
	conn *amqp.Connection
}

func (r *rabbit) dial() (*session, error) {
	conn, err := amqp.Dial(r.url)
	if err != nil {
		return nil, err
	}
	channel, err := conn.Channel()
	if err == nil {
		err = errors.Join(channel.Confirm(false), channel.Qos(prefetch, 0, false))
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &session{channel, conn}, nil
}

// with repeats use, each time on a new session, until it succeeds.
func (r *rabbit) with(ctx context.Context, use func(*session) error) error {
	return persist(ctx, func() error {
		s, err := r.dial()
		if err != nil {
			return err
		}
		defer s.conn.Close()
		return use(s)
	})
}

func (r *rabbit) Close() {
	if r.sender != nil {
		r.sender.conn.Close()
		r.sender = nil
	}
}

// Prepare makes the queue of the bridge a quorum queue and the others classic, so
// that workers read and write both kinds.
func (r *rabbit) Prepare(ctx context.Context) error {
	return r.with(ctx, func(s *session) error {
		for name, arguments := range map[string]amqp.Table{
			Input:  nil,
			Output: nil,
			// A message at the delivery limit is discarded.
			Middle: {amqp.QueueTypeArg: amqp.QueueTypeQuorum, "x-delivery-limit": int32(1 << 30)},
		} {
			if _, err := s.QueueDeclare(name, true, false, false, false, arguments); err != nil {
				return fmt.Errorf("declaring queue %s: %w", name, err)
			}
		}
		return nil
	})
}

func (r *rabbit) Send(ctx context.Context, first, end int) error {
	return persist(ctx, func() (err error) {
		if r.sender == nil {
			if r.sender, err = r.dial(); err != nil {
				return err
			}
		}
		if err = r.sender.send(ctx, first, end); err != nil {
			r.Close()
		}
		return err
	})
}

func (s *session) send(ctx context.Context, first, end int) error {
	var confirmations []*amqp.DeferredConfirmation
	for n := first; n < end; n++ {
		_, value := check.Input(n)
		c, err := s.PublishWithDeferredConfirm("", Input, false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: value})
		if err != nil {
			return err
		}
		confirmations = append(confirmations, c)
	}
	for _, c := range confirmations {
		if confirmed, err := c.WaitContext(ctx); !confirmed {
			return errors.Join(errors.New("the broker did not confirm an input"), err)
		}
	}
	return nil
}

// Drained cannot see the deliveries that workers hold.
func (r *rabbit) Drained(ctx context.Context) (drained bool) {
	err := r.with(ctx, func(s *session) error {
		queue, err := s.QueueDeclarePassive(Input, true, false, false, false, nil)
		drained = queue.Messages == 0
		return err
	})
	return err == nil && drained
}

func (r *rabbit) Follow(ctx context.Context, live *check.Tally) {
	_ = r.with(ctx, func(s *session) error { // It fails only when ctx is done.
		deliveries, err := s.ConsumeWithContext(ctx, Output, "", false, false, false, false, nil)
		if err != nil {
			return err
		}
		var last amqp.Delivery
		for last = range deliveries {
			live.Add(last.Body)
			if last.DeliveryTag%(prefetch/20) == 0 {
				_ = last.Ack(true) // After a failure the deliveries end, and come again.
			}
		}
		return errors.Join(amqp.ErrClosed, last.Ack(true))
	})
}

// Audit adds what is left in the queue to live, since a queue can be read only once.
func (r *rabbit) Audit(ctx context.Context, live *check.Tally) (Findings, error) {
	err := r.with(ctx, func(s *session) error {
		for ctx.Err() == nil {
			delivery, ok, err := s.Get(Output, true)
			if !ok {
				return err
			}
			live.Add(delivery.Body)
		}
		return ctx.Err()
	})
	return Findings{Result: live.Result()}, err
}
