package topology

import (
	"iter"
	"reflect"
	"slices"
)

// Selector chooses nodes.
type Selector func(Node) bool

// All selects every node.
func All() Selector { return func(Node) bool { return true } }

// Named selects the nodes with any of the names.
func Named(names ...string) Selector {
	return func(n Node) bool { return slices.Contains(names, n.Name()) }
}

// OfKind selects the nodes of any of the kinds.
func OfKind(kinds ...Kind) Selector {
	return func(n Node) bool { return slices.Contains(kinds, n.Kind()) }
}

// Labeled selects the nodes that have the label with any of the values, or if none is given, with any value.
func Labeled(key string, values ...string) Selector {
	return func(n Node) bool {
		value, ok := n.node().Labels[key]
		return ok && (len(values) == 0 || slices.Contains(values, value))
	}
}

// OfConnector selects the sources and sinks of any of the systems, such as
// "kafka", or if none is given, of any system.
func OfConnector(systems ...string) Selector {
	return func(n Node) bool {
		info, ok := n.Connector()
		return ok && (len(systems) == 0 || slices.Contains(systems, info.System))
	}
}

// OfPayload selects the nodes whose [Node.PayloadType] is exactly T.
func OfPayload[T any]() Selector {
	return func(n Node) bool { return n.PayloadType() == reflect.TypeFor[T]() }
}

// And selects the nodes that both s and other select.
func (s Selector) And(other Selector) Selector { return func(n Node) bool { return s(n) && other(n) } }

// Or selects the nodes that s or other selects.
func (s Selector) Or(other Selector) Selector { return func(n Node) bool { return s(n) || other(n) } }

// Not selects the nodes that s does not.
func Not(s Selector) Selector { return func(n Node) bool { return !s(n) } }

// Select yields the nodes that s selects, producers before their consumers.
func (t *Topology) Select(s Selector) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for n := range t.Nodes() {
			if s(n) && !yield(n) {
				return
			}
		}
	}
}

// Producers yields the nodes that write to the named channel, be it their dead letters.
func (t *Topology) Producers(channel string) iter.Seq[Node] {
	return t.Select(func(n Node) bool { return slices.ContainsFunc(n.node().Outputs(), channelNamed(channel)) })
}

// Consumers yields the nodes that read the named channel.
func (t *Topology) Consumers(channel string) iter.Seq[Node] {
	return t.Select(func(n Node) bool { return slices.ContainsFunc(n.node().In, channelNamed(channel)) })
}
