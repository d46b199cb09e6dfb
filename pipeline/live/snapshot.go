package live

import (
	"time"

	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// Snapshot is a pipeline at one moment. It holds names and counts, but no payload. Its lists are never nil.
type Snapshot struct {
	// Nodes are the stages, producers before their consumers.
	Nodes []Node `json:"nodes" nullable:"false"`
	// Edges join them.
	Edges []Edge `json:"edges" nullable:"false"`
	// Health is the pipeline's state, with its oldest unsettled message.
	Health pipeline.Health `json:"health"`
	// Stats count from the pipeline's start. Two snapshots give rates.
	Stats pipeline.Stats `json:"stats" nullable:"false"`
	// TakenAt is the time of Health and Stats.
	TakenAt time.Time `json:"takenAt"`
}

// Node is a stage.
type Node struct {
	// Name is the stage's name.
	Name string `json:"name"`
	// Kind is what it does.
	Kind topology.Kind `json:"kind"`
	// System is that of its connector, such as "kafka", if it has one.
	System string `json:"system,omitempty"`
	// Topic is what the connector reads or writes.
	Topic string `json:"topic,omitempty"`
}

// Edge is a channel from one stage to another. A channel with several producers or consumers has one for each pair.
type Edge struct {
	// From is the producer's name.
	From string `json:"from"`
	// To is the consumer's name.
	To string `json:"to"`
	// Channel is the channel's name.
	Channel string `json:"channel"`
	// DeadLetters is set if it takes the producer's failures.
	DeadLetters bool `json:"deadLetters"`
}

// Take returns a snapshot of p, which was started with t. If p is nil it has no
// counters and is neither ready nor live; if t is nil it has no nodes.
func Take(t *topology.Topology, p *pipeline.Pipeline) Snapshot {
	s := Snapshot{
		Nodes: []Node{}, Edges: []Edge{}, Stats: pipeline.Stats{},
		Health: pipeline.Health{Reason: "not started"}, TakenAt: time.Now().UTC(),
	}
	if p != nil {
		s.Health, s.Stats = p.Health(), append(s.Stats, p.Stats()...)
	}
	if t == nil {
		return s
	}
	for n := range t.Nodes() {
		info, _ := n.Connector()
		s.Nodes = append(s.Nodes, Node{Name: n.Name(), Kind: n.Kind(), System: info.System, Topic: info.Topic})
		for _, out := range n.Outputs() {
			for to := range t.Consumers(out.Channel) {
				s.Edges = append(s.Edges, Edge{From: n.Name(), To: to.Name(), Channel: out.Channel, DeadLetters: out.DeadLetters})
			}
		}
	}
	return s
}
