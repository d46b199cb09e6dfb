package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/syncx"
)

// writer gives writes their deadlines, and replaces a connection that is lost.
//
// Publishing cannot be interrupted short of closing the connection, so it has a
// goroutine of its own. A write that is given up flies on, and the next waits for it.
// That keeps a long alarm from costing a connection and a duplicate for each attempt.
type writer struct {
	*Sink
	host      connector.Host
	publisher *publisher
	flight    syncx.Group
	watcher   syncx.Group
	blocked   atomic.Pointer[error] // why the broker does not read, or nil
}

func (w *writer) connect(ctx context.Context, atStart bool) error {
	var alarms chan amqp.Blocking
	conn, err := w.endpoint.connect(ctx, atStart, func(c *connection) error {
		alarms = c.NotifyBlocked(make(chan amqp.Blocking, 1))
		return nil
	})
	if err != nil {
		return err
	}
	w.publisher = &publisher{conn: conn}
	w.watcher.Go(func() { w.watch(alarms) })
	return nil
}

// watch reports a connection's alarms until it closes.
func (w *writer) watch(alarms <-chan amqp.Blocking) {
	for alarm := range alarms {
		if !alarm.Active {
			w.unblock()
			continue
		}
		err := w.endpoint.outage(fmt.Errorf("publishing is blocked: %s", alarm.Reason))
		w.blocked.Store(&err)
		w.host.Report(err)
	}
	w.unblock()
}

func (w *writer) unblock() {
	if w.blocked.Swap(nil) != nil {
		w.host.Report(nil)
	}
}

func (w *writer) Write(ctx context.Context, batch []connector.Write) error {
	if err := w.land(ctx); err != nil {
		return err
	}
	if conn := w.publisher.conn; conn.IsClosed() {
		conn.sever()
		if err := w.watcher.Wait(ctx); err != nil {
			return err
		}
		if err := w.connect(ctx, false); err != nil {
			if !ack.IsUnavailable(err) {
				return w.fatal(err)
			}
			return err
		}
	}

	p, messages := w.publisher, make([]outgoing, len(batch))
	for i := range batch {
		messages[i].build(w.exchange, &batch[i], p.conn.Config.FrameSize)
	}
	var cause error
	w.flight.Go(func() { cause = p.publish(messages) })
	if err := w.land(ctx); err != nil {
		return err
	}
	if replyCode(cause) == amqp.AccessRefused {
		cause = w.fatal(fmt.Errorf("rabbitmq at %s: %w", w.endpoint.address, cause))
	} else if cause != nil {
		cause = w.endpoint.outage(fmt.Errorf("the outcome of the publish is unknown: %w", cause))
	}
	w.report(batch, messages, cause)
	return nil
}

// land waits for the write in flight, if there is one.
func (w *writer) land(ctx context.Context) error {
	err := w.flight.Wait(ctx)
	if err == nil {
		return nil
	}
	if blocked := w.blocked.Load(); blocked != nil {
		err = *blocked
	}
	return fmt.Errorf("the outcome of the publish is unknown: %w", err)
}

// fatal stops the pipeline, and returns an error for which no message is dead-lettered.
func (w *writer) fatal(err error) error {
	w.host.Fail(err)
	return ack.Unavailable(err)
}

// report gives each write its result. cause is that of those with no answer.
func (w *writer) report(batch []connector.Write, messages []outgoing, cause error) {
	repeated := map[string]error{} // by key
	for i := range messages {
		m := &messages[i]
		err := m.err
		switch {
		case !m.answered:
			err = cause
		// The sink's own exchange is no message's fault.
		case errors.Is(err, errNacked), replyCode(err) == amqp.NotFound && m.exchange == w.exchange:
			err = w.endpoint.outage(err)
		case err != nil:
			batch[i].Err = ack.Permanent(err)
			continue
		}
		if m.key != nil && err != nil {
			repeated[string(m.key)] = err
		} else if m.key != nil {
			err = repeated[string(m.key)]
		}
		batch[i].Err = err
	}
}

func (w *writer) Close(ctx context.Context) error {
	conn := w.publisher.conn
	var flying error
	if !w.flight.Idle() {
		flying = fmt.Errorf("rabbitmq at %s: closed before the broker answered: the outcome of the last publishes is unknown", w.endpoint.address)
	} else if w.blocked.Load() == nil { // A broker that blocks would not read the farewell.
		_ = conn.within(ctx, conn.Close) // Nothing depends on it.
	}
	conn.sever()
	ctx = context.WithoutCancel(ctx) // With the socket closed, these end at once.
	return errors.Join(flying, w.flight.Wait(ctx), w.watcher.Wait(ctx))
}
