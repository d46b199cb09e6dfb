package rabbitmq

import (
	"crypto/rand"
	"maps"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// ownQueueExpiry is how long an instance's own queue waits for it to connect again.
	ownQueueExpiry = 30 * time.Minute
	// suffixLength counts the hyphen too.
	suffixLength = 17
)

func checkEveryInstance(f *faults, config SourceConfig) {
	if !slices.ContainsFunc(config.Declare.Bindings, func(b Binding) bool { return b.Queue == config.Queue }) {
		f.addf("EveryInstance is set, but nothing would reach an instance's queue: add a binding of Queue to Declare.Bindings")
	}
	if len(config.Queue) > maxShortString-suffixLength {
		f.addf("Queue is longer than the %d bytes that EveryInstance leaves it", maxShortString-suffixLength)
	}
}

// withOwnQueue returns the source for one run with [SourceConfig.EveryInstance]. Its queue
// is neither exclusive nor deleted automatically, since it must outlast a connection.
func (s *Source) withOwnQueue() *Source {
	own, e := *s, *s.endpoint
	own.endpoint, own.consumed = &e, s.queue+("-" + rand.Text())[:suffixLength]

	queue := Queue{Name: own.consumed, Args: amqp.Table{"x-expires": ownQueueExpiry.Milliseconds()}}
	e.declare = e.declare.clone()
	e.declare.Queues = nil
	for _, q := range s.endpoint.declare.Queues {
		if q.Name == s.queue {
			queue.Quorum = q.Quorum
			maps.Copy(queue.Args, q.Args)
		} else {
			e.declare.Queues = append(e.declare.Queues, q)
		}
	}
	e.declare.Queues = append(e.declare.Queues, queue)
	for i, b := range e.declare.Bindings {
		if b.Queue == s.queue {
			e.declare.Bindings[i].Queue = own.consumed
		}
	}
	return &own
}

// deleteQueue keeps a queue that nobody will read again from filling up until it expires.
func (c *consumer) deleteQueue() {
	if channel, err := c.conn.Channel(); err == nil {
		_, _ = channel.QueueDelete(c.consumed, false, false, false)
	}
}
