package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/metadata"
)

// maxRead is the most deliveries in one batch.
const maxRead = 256

const sharingInterval = time.Second

var errCancelled = errors.New("the broker cancelled the consumer, as it does when the queue is deleted")

// consumer is one channel's subscription, and one assignment. Delivery tags mean
// something only on their own channel, so nothing of a consumer passes to the next.
type consumer struct {
	*Source
	conn       *connection
	channel    *amqp.Channel
	deliveries <-chan amqp.Delivery
	closed     chan *amqp.Error
	cancelled  chan string
	assignment connector.Assignment
	acks       *acker
	scratch    []amqp.Delivery

	closing chan struct{}
	done    chan struct{}
	// At most one of these is set, before done is closed.
	lost, closeErr error
}

func (s *Source) consume(ctx context.Context, feed connector.Feed, atStart bool) (*consumer, error) {
	c := &consumer{Source: s, closing: make(chan struct{}), done: make(chan struct{})}
	var err error
	if c.conn, err = s.endpoint.connect(ctx, atStart, c.subscribe); err != nil {
		return nil, err
	}
	c.acks, c.assignment = newAcker(c.channel, s.delay), feed.Assign(connector.Partition{Topic: s.queue})
	go c.serve(feed)
	return c, nil
}

func (c *consumer) subscribe(conn *connection) (err error) {
	if c.channel, err = conn.Channel(); err != nil {
		return err
	}
	c.closed, c.cancelled = c.channel.NotifyClose(make(chan *amqp.Error, 1)), c.channel.NotifyCancel(make(chan string, 1))
	if err = c.channel.Qos(c.prefetch, 0, false); err != nil {
		return err
	}
	// This is the default priority. A stream has none, and so refuses the consumer.
	c.deliveries, err = c.channel.Consume(c.consumed, "", false, false, false, false, amqp.Table{argPriority: int32(0)})
	if replyCode(err) == amqp.PreconditionFailed && strings.Contains(err.Error(), argPriority) {
		return fmt.Errorf("queue %q is a stream, which would skip what comes while the source is not connected: "+
			"read a classic or a quorum queue: %w", c.consumed, err)
	}
	if err != nil {
		return fmt.Errorf("consume queue %q: %w", c.consumed, err)
	}
	return nil
}

// serve acknowledges until the consumer is closed or lost. It notices a loss also
// while back-pressure keeps the engine from reading.
func (c *consumer) serve(host connector.Feed) {
	defer close(c.done)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer c.conn.sever()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	watching.Go(func() { c.watchSharing(ctx, host) })
	err := c.acknowledge()
	if err == nil {
		// The broker answers the closing of a channel after the acknowledgements on
		// it, and returns the other deliveries to the queue.
		c.conn.socket.cork(func() { c.acks.flush(time.Now()) })
		_ = c.channel.Close() // The listener has the reason, also for an earlier failure.
		if err := <-c.closed; err != nil {
			c.closeErr = err
		}
		if c.private {
			c.deleteQueue()
		}
		_ = c.conn.Close()
		return
	}
	c.lost = c.endpoint.outage(fmt.Errorf("queue %q: %w", c.consumed, err))
	host.Report(c.lost)
	stop()
	c.assignment.Revoke(ctx)
}

// watchSharing tells the feed whether the queue has other consumers. It asks on a
// channel of its own, which a refusal closes; any other loss is the consumer's too.
func (c *consumer) watchSharing(ctx context.Context, feed connector.Feed) {
	channel, err := c.conn.Channel()
	for err == nil {
		var queue amqp.Queue
		if queue, err = channel.QueueDeclarePassive(c.consumed, false, false, false, false, nil); err == nil {
			feed.SetShared(queue.Consumers > 1)
		}
		if !syncx.Sleep(ctx, sharingInterval) {
			return
		}
	}
}

// acknowledge returns why the consumer is lost, or nil when it is to close.
func (c *consumer) acknowledge() error {
	var due <-chan time.Time
	for {
		select {
		case <-c.acks.work:
		case <-due:
		case <-c.closing:
			return nil
		case _, cancelled := <-c.cancelled:
			if cancelled {
				return errCancelled
			}
			return closeReason(c.closed)
		}
		c.conn.socket.cork(func() { c.acks.flush(time.Now()) })
		due = c.acks.due()
	}
}

// read delivers what has arrived. Once the consumer has ended, it returns why.
func (c *consumer) read(ctx context.Context) error {
	for deliveries := c.deliveries; ; deliveries = nil {
		select {
		case d, ok := <-deliveries:
			if ok {
				c.deliver(c.gather(append(c.scratch[:0], d)))
				return nil
			}
		case <-c.done:
			return c.lost
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// gather adds the deliveries that are waiting. The client offers them one at a time
// from a goroutine of its own, which needs a turn to offer the next.
func (c *consumer) gather(batch []amqp.Delivery) []amqp.Delivery {
	for yielded := false; len(batch) < maxRead; {
		select {
		case d, ok := <-c.deliveries:
			if !ok {
				return batch
			}
			batch, yielded = append(batch, d), false
		default:
			if yielded {
				return batch
			}
			runtime.Gosched()
			yielded = true
		}
	}
	return batch
}

func (c *consumer) deliver(batch []amqp.Delivery) {
	ins, records := make([]Incoming, len(batch)), make(connector.RecordSlice, len(batch))
	for i := range batch {
		ins[i] = incoming(c.queue, &batch[i])
		records[i] = toRecord(&ins[i], batch[i].Body)
	}
	clear(batch)
	c.scratch = batch
	c.assignment.Deliver(connector.Batch{
		Records:  records,
		Metadata: []metadata.Column{metadata.NewColumn(func(i int) Incoming { return ins[i] })},
		Commit:   func(n int) { c.acks.commit(ins[n-1].DeliveryTag) },
		Settled: func(i int, o ack.Outcome) {
			if o.Status == ack.Failed {
				c.acks.fail(ins[i].DeliveryTag)
			}
		},
	})
}

func (c *consumer) ended() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

func (c *consumer) close(ctx context.Context) error {
	close(c.closing)
	if err := c.conn.within(ctx, func() error {
		<-c.done
		return c.closeErr
	}); err != nil && c.lost == nil {
		return fmt.Errorf("rabbitmq at %s: the outcome of the last acknowledgements is unknown: %w", c.endpoint.address, err)
	}
	return nil
}
