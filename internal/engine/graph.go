// Package engine compiles a graph of stages into goroutines, and runs it.
//
// A message moves with exactly one hold on its acknowledgement. Whoever is handed
// the message owns that hold, and must pass it on or release it. So a chain of
// maps touches no shared memory at all.
//
// Stages that follow one another on one goroutine form a strand, and call each
// other directly. A queue stands in front of a stage only where it has several
// producers, runs concurrently, or asks for a buffer.
package engine

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
)

// Kind is what a stage does. Package topology documents the values.
type Kind string

// The kinds of stage.
const (
	KindSource  Kind = "source"
	KindInlet   Kind = "inlet"
	KindMap     Kind = "map"
	KindFilter  Kind = "filter"
	KindProcess Kind = "process"
	KindRoute   Kind = "route"
	KindConsume Kind = "consume"
	KindBatch   Kind = "batch"
	KindScatter Kind = "scatter"
	KindPair    Kind = "pair"
	KindWindow  Kind = "window"
	KindPace    Kind = "pace"
	KindSink    Kind = "sink"

	// KindDefaults is not a stage: it carries the policy of the stages that set none.
	KindDefaults Kind = "defaults"
)

// Channel is a channel with its type erased. Its name is its identity.
type Channel struct {
	Name      string
	Type      reflect.Type
	Broadcast bool

	alias   string // the name by which its producer knows it, if it has been redirected
	newPort func(*emitter, Channel) any
	collect func(name string, ch Channel, keep func(message.Message[any])) Node
}

// NewChannel returns a channel of T.
func NewChannel[T any](name string, broadcast bool) Channel {
	return Channel{name, reflect.TypeFor[T](), broadcast, "", func(e *emitter, ch Channel) any { return newPort[T](e, ch) }, collect[T]}
}

// Redirect returns to, for a stage that was declared to write to ch.
func (ch Channel) Redirect(to Channel) Channel {
	to.alias = ch.declaredName()
	return to
}

func (ch Channel) declaredName() string { return cmp.Or(ch.alias, ch.Name) }

// Collect declares a stage that hands the channel's messages to keep, for a test
// that does not know their type.
func (ch Channel) Collect(name string, keep func(message.Message[any])) Node {
	return ch.collect(name, ch, keep)
}

func collect[T any](name string, ch Channel, keep func(message.Message[any])) Node {
	return Consume(name, ch, func(_ context.Context, m message.Message[T]) error {
		keep(message.WithPayload[any](m, m.Payload))
		return nil
	})
}

// Load is an amount of messages.
type Load struct{ Count, Bytes int }

func (l Load) plus(o Load) Load { return Load{l.Count + o.Count, l.Bytes + o.Bytes} }

func (l Load) minus(o Load) Load { return Load{l.Count - o.Count, l.Bytes - o.Bytes} }

func (l Load) over(n int) Load { return Load{l.Count / n, l.Bytes / n} }

// below reports whether l has reached neither bound of limit.
func (l Load) below(limit Load) bool { return l.Count < limit.Count && l.Bytes < limit.Bytes }

// Node is the declaration of a stage. Its slices and maps are never modified once it is in a graph.
type Node struct {
	Name    string
	Kind    Kind
	In, Out []Channel
	Labels  map[string]string

	Source connector.Source
	Sink   connector.Sink
	Inlet  *Inlet
	// Encode and Decode are the connector's codec, for tests that swap the connector.
	Encode func(ctx context.Context, topic string, value any) ([]byte, error)
	Decode func(ctx context.Context, topic string, data []byte) (any, error)

	Emits       bool // its function has an emitter
	Concurrency int
	Key         any // func(input) string
	Unordered   bool
	Buffer      int
	InFlight    Load
	Policy      Policy

	Payload      reflect.Type // what its function is given
	Hooks        []Hooks
	Initializers []any // functions from a message to the same message

	// Faults are the mistakes made in declaring the stage.
	Faults []string

	// bind prepares the stage for a run. It returns what joins a strand to its
	// i'th input: a function that returns a func(T).
	bind           func(*stage) func(s *strand, input int) any
	transactional  bool // an exactly-once source feeds it
	payloadOnly    bool // it shows user code nothing of a message but its payload
	perPartition   bool // its windows may have a key of their own
	outlivesEpochs bool // it cannot be flushed
	// lettersOf is the sink as the user gave it, on a node added for dead letters.
	lettersOf connector.Sink
}

// Info describes the node's connector, if it has one.
func (n Node) Info() connector.Info {
	switch {
	case n.Source != nil:
		return n.Source.Info()
	case n.Sink != nil:
		return n.Sink.Info()
	}
	return connector.Info{}
}

// Outputs returns every channel that the stage writes to, that of its dead letters included.
func (n Node) Outputs() []Channel {
	if n.Policy.Action == DeadLetter {
		return append(slices.Clip(n.Out), n.Policy.letters.channel)
	}
	return n.Out
}

// TakesLetters reports whether the node is a sink that was added for dead letters.
func (n Node) TakesLetters() bool { return n.lettersOf != nil }

// InvalidError is the error of nodes that make no graph.
type InvalidError struct {
	error
	// Declared is the nodes as they were given, which a test may complete.
	Declared []Node
}

// Unwrap returns the list of faults.
func (e *InvalidError) Unwrap() error { return e.error }

// Graph is a valid topology. Producers come before their consumers.
type Graph struct {
	nodes    []Node
	defaults Policy
}

// NewGraph completes the nodes' policies and checks the wiring.
func NewGraph(declared ...Node) (*Graph, error) { return new(Graph).Rebuild(declared) }

// Rebuild returns a graph of other nodes, with g's defaults.
func (g *Graph) Rebuild(declared []Node) (*Graph, error) {
	next := &Graph{defaults: g.defaults}
	var c checker
	for _, n := range declared {
		c.checkNode(n)
		if n.Kind == KindDefaults {
			next.defaults = n.Policy.or(next.defaults)
		} else {
			next.nodes = append(next.nodes, n)
		}
	}
	for i := range next.nodes {
		if n := &next.nodes[i]; n.lettersOf == nil {
			n.Policy = n.Policy.or(next.defaults)
		}
	}
	next.nodes = c.checkWiring(withLetterSinks(next.nodes, next.defaults))
	if err := c.err(); err != nil {
		return nil, &InvalidError{err, declared}
	}
	return next, nil
}

// Nodes returns a copy of the nodes.
func (g *Graph) Nodes() []Node { return slices.Clone(g.nodes) }

// Declared is a Node whose fields are hidden, for a public type to be defined on.
type Declared struct{ node Node }

// Hide wraps a node.
func Hide(n Node) Declared { return Declared{n} }

// Node unwraps it.
func (d Declared) Node() Node { return d.node }

// Intercept returns the graph with the hooks and initializers that add gives its nodes.
func (g *Graph) Intercept(add func(Node) Node) *Graph {
	next := &Graph{g.Nodes(), g.defaults}
	for i, n := range next.nodes {
		n = add(n)
		next.nodes[i].Hooks, next.nodes[i].Initializers = n.Hooks, n.Initializers
	}
	return next
}

// edge is one end of a channel.
type edge struct {
	node  int
	index int // in the node's inputs or outputs
}

// wiring finds the ends of each channel by its name.
type wiring struct{ producers, consumers map[string][]edge }

func wire(nodes []Node) wiring {
	w := wiring{map[string][]edge{}, map[string][]edge{}}
	for i, n := range nodes {
		for j, ch := range n.In {
			w.consumers[ch.Name] = append(w.consumers[ch.Name], edge{i, j})
		}
		for j, ch := range n.Outputs() {
			w.producers[ch.Name] = append(w.producers[ch.Name], edge{i, j})
		}
	}
	return w
}
