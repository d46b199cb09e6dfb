package rabbitmq

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	argQueueType     = "x-queue-type"
	argDeliveryLimit = "x-delivery-limit"
	argPriority      = "x-priority"
)

// Declarations is what a connector declares each time that it connects. All of it
// is durable. What exists already with other settings stops the pipeline.
type Declarations struct {
	Exchanges []Exchange
	Queues    []Queue
	Bindings  []Binding
}

// Exchange is an exchange to declare.
type Exchange struct {
	Name string
	// Kind is "direct", which is the default, "topic", "fanout", "headers" or a plugin's.
	Kind string
	// Args are further arguments, such as alternate-exchange.
	Args amqp.Table
}

// Queue is a queue to declare.
type Queue struct {
	Name string
	// Quorum makes it a quorum queue with no delivery limit, and not a classic queue.
	Quorum bool
	// Args are further arguments, such as x-max-length. A delivery limit is refused
	// unless the queue dead-letters at least once.
	Args amqp.Table
}

// Binding routes an exchange's messages to a queue.
type Binding struct {
	Exchange string
	Queue    string
	// Key is the routing key or pattern.
	Key string
	// Args are what a headers exchange matches.
	Args amqp.Table
}

// clone returns a copy whose arguments are fit to send.
func (d Declarations) clone() Declarations {
	d = Declarations{slices.Clone(d.Exchanges), slices.Clone(d.Queues), slices.Clone(d.Bindings)}
	for i, e := range d.Exchanges {
		d.Exchanges[i].Args = widen(e.Args)
	}
	for i, q := range d.Queues {
		d.Queues[i].Args = widen(q.Args)
	}
	for i, b := range d.Bindings {
		d.Bindings[i].Args = widen(b.Args)
	}
	return d
}

// widen copies arguments, with an int64 for each int that needs one. The client would
// send only its low 32 bits.
func widen(args amqp.Table) amqp.Table {
	args = maps.Clone(args)
	for name, arg := range args {
		if n, ok := arg.(int); ok && (n < math.MinInt32 || n > math.MaxInt32) {
			args[name] = int64(n)
		}
	}
	return args
}

func (d Declarations) check(f *faults) {
	check := func(list string, i int, args amqp.Table, names ...string) {
		field := fmt.Sprintf("Declare.%s[%d]", list, i)
		for _, name := range names {
			if f.checkName(field+" has a name that", name); name == "" {
				f.addf("%s lacks a name", field)
			}
		}
		for name := range args {
			f.checkName(field+".Args has a name that", name)
		}
		if err := args.Validate(); err != nil {
			f.addf("%s.Args: %v", field, err)
		}
	}
	for i, e := range d.Exchanges {
		check("Exchanges", i, e.Args, e.Name)
	}
	for i, b := range d.Bindings {
		check("Bindings", i, b.Args, b.Exchange, b.Queue)
		f.checkName(fmt.Sprintf("Declare.Bindings[%d].Key", i), b.Key)
	}
	for i, q := range d.Queues {
		check("Queues", i, q.Args, q.Name)
		if _, set := q.Args[argQueueType]; set {
			f.addf("Declare.Queues[%d] sets %s: use Quorum for a quorum queue; streams are not supported", i, argQueueType)
		}
		if _, set := q.Args[argDeliveryLimit]; set && !q.deadLettersSafely() {
			f.addf("Declare.Queues[%d] would discard messages at its %s: remove it, or add x-dead-letter-exchange, "+
				"x-dead-letter-strategy at-least-once and x-overflow reject-publish", i, argDeliveryLimit)
		}
	}
}

func (q Queue) deadLettersSafely() bool {
	return q.Args["x-dead-letter-exchange"] != nil &&
		q.Args["x-dead-letter-strategy"] == "at-least-once" && q.Args["x-overflow"] == "reject-publish"
}

// arguments returns the queue's arguments for a broker of that version. From 4.0
// a quorum queue discards a message after 20 deliveries unless its limit is -1.
// Earlier versions have no limit by default, and do not know that value.
func (q Queue) arguments(version string) amqp.Table {
	args := amqp.Table{argQueueType: "classic"}
	if q.Quorum {
		args[argQueueType] = "quorum"
		var major int
		if _, err := fmt.Sscanf(version, "%d.", &major); err != nil || major >= 4 {
			args[argDeliveryLimit] = int32(-1)
		}
	}
	maps.Copy(args, q.Args)
	return args
}

func (d Declarations) apply(conn *amqp.Connection) error {
	if len(d.Exchanges)+len(d.Queues)+len(d.Bindings) == 0 {
		return nil
	}
	ch, err := conn.Channel()
	if err != nil {
		return err
	}
	for _, e := range d.Exchanges {
		if err := ch.ExchangeDeclare(e.Name, cmp.Or(e.Kind, amqp.ExchangeDirect), true, false, false, false, e.Args); err != nil {
			return fmt.Errorf("declare exchange %q: %w", e.Name, err)
		}
	}
	version, _ := conn.Properties["version"].(string)
	for _, q := range d.Queues {
		if _, err := ch.QueueDeclare(q.Name, true, false, false, false, q.arguments(version)); err != nil {
			return fmt.Errorf("declare queue %q: %w", q.Name, err)
		}
	}
	for _, b := range d.Bindings {
		if err := ch.QueueBind(b.Queue, b.Key, b.Exchange, false, b.Args); err != nil {
			return fmt.Errorf("bind queue %q to exchange %q: %w", b.Queue, b.Exchange, err)
		}
	}
	return ch.Close()
}
