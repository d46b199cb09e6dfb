// Package topology declares a graph of stages joined by typed channels.
//
//	orders := topology.NewChannel[Order]("orders")
//	priced := topology.NewChannel[Priced]("priced")
//
//	t, err := topology.New(
//		topology.Read("read", source, codec.JSON[Order](), orders),
//		topology.Map("price", orders, priced, price).Concurrency(16),
//		topology.Write("write", priced, codec.JSON[Priced](), sink),
//	)
//
// Declaring does no I/O and starts nothing: package pipeline runs the result.
//
// By default a stage's function is never called concurrently, order is kept, and
// the first failure stops the pipeline with nothing committed past it. The
// methods of [Stage] change that.
package topology

import "github.com/braid-go/braid/internal/engine"

// Topology is a valid graph of stages. It is immutable, and can be run any number of times.
type Topology engine.Graph

// AnyStage is a [Stage] or an [Inlet] of any type.
type AnyStage interface{ node() engine.Node }

// New joins the stages by their channels. Its error lists every fault in the
// wiring, the options and the connectors' configuration.
func New(stages ...AnyStage) (*Topology, error) {
	g, err := engine.NewGraph(nodesOf(stages)...)
	return (*Topology)(g), err
}

func nodesOf(stages []AnyStage) []engine.Node {
	nodes := make([]engine.Node, len(stages))
	for i, s := range stages {
		if s != nil {
			nodes[i] = s.node()
		}
	}
	return nodes
}
