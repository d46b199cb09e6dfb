package topology

import (
	"iter"
	"maps"
	"reflect"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/engine"
)

// Kind is what a stage does.
type Kind string

// The kinds, each named after its constructor unless it says otherwise.
const (
	KindSource  = Kind(engine.KindSource) // Read
	KindInlet   = Kind(engine.KindInlet)
	KindMap     = Kind(engine.KindMap)     // also MapMessage and MapWith
	KindFilter  = Kind(engine.KindFilter)  // also Deduplicate
	KindProcess = Kind(engine.KindProcess) // also FlatMap
	KindRoute   = Kind(engine.KindRoute)
	KindConsume = Kind(engine.KindConsume)
	KindSink    = Kind(engine.KindSink) // Write
)

// Node is a stage of a topology, as visitors and interceptors see it. It is
// immutable, and is also an [AnyStage].
type Node engine.Declared

func (n Node) node() engine.Node { return engine.Declared(n).Node() }

// Name returns the stage's name.
func (n Node) Name() string { return n.node().Name }

// Kind returns what the stage does.
func (n Node) Kind() Kind { return Kind(n.node().Kind) }

// Labels returns a copy of what [Stage.Label] has attached.
func (n Node) Labels() map[string]string { return maps.Clone(n.node().Labels) }

// Connector describes the connector of a source or a sink.
func (n Node) Connector() (connector.Info, bool) {
	return n.node().Info(), n.node().Source != nil || n.node().Sink != nil
}

// PayloadType returns the type of what the stage's function is given, which for a source is []byte.
func (n Node) PayloadType() reflect.Type { return n.node().Payload }

// Edge is a channel, as a node has it.
type Edge struct {
	// Channel is the channel's name.
	Channel string
	// Type is the type of its payloads.
	Type reflect.Type
	// Broadcast is set if it may have several readers.
	Broadcast bool
	// DeadLetters is set on the output that takes the stage's failures.
	DeadLetters bool
}

// Inputs returns the channels that the stage reads.
func (n Node) Inputs() []Edge { return edgesOf(n.node().In) }

// Outputs returns the channels that the stage writes to. That of its dead letters comes last.
func (n Node) Outputs() []Edge {
	edges := edgesOf(n.node().Outputs())
	for i := len(n.node().Out); i < len(edges); i++ {
		edges[i].DeadLetters = true
	}
	return edges
}

func edgesOf(channels []engine.Channel) []Edge {
	edges := make([]Edge, len(channels))
	for i, ch := range channels {
		edges[i] = Edge{Channel: ch.Name, Type: ch.Type, Broadcast: ch.Broadcast}
	}
	return edges
}

// Nodes yields the stages, producers before their consumers.
func (t *Topology) Nodes() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for _, n := range (*engine.Graph)(t).Nodes() {
			if !yield(Node(engine.Hide(n))) {
				return
			}
		}
	}
}

// Interceptor is a visitor that adds hooks to nodes. Package interceptor makes them.
type Interceptor func(Node) Node

// On returns the interceptor for only the nodes that s selects.
func (i Interceptor) On(s Selector) Interceptor {
	return func(n Node) Node {
		if s(n) {
			return i(n)
		}
		return n
	}
}

// Intercept returns a topology with the interceptors on its stages, dead-letter
// sinks included. The first is the outermost. t is unchanged.
func (t *Topology) Intercept(interceptors ...Interceptor) *Topology {
	if t == nil {
		return nil
	}
	return (*Topology)((*engine.Graph)(t).Intercept(func(n engine.Node) engine.Node {
		for _, intercept := range interceptors {
			n = intercept(Node(engine.Hide(n))).node()
		}
		return n
	}))
}
