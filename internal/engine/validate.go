package engine

import (
	"fmt"
	"slices"
	"strings"
)

// checker collects every fault of a topology, so that one run shows them all.
type checker struct {
	faults []error
}

// wiringError lists the faults of a topology.
type wiringError []error

func (e wiringError) Error() string {
	var b strings.Builder
	b.WriteString("invalid topology:")
	for _, fault := range e {
		fmt.Fprintf(&b, "\n  - %v", fault)
	}
	return b.String()
}

func (e wiringError) Unwrap() []error { return e }

func (c *checker) add(format string, args ...any) {
	c.faults = append(c.faults, fmt.Errorf(format, args...))
}

func (c *checker) err() error {
	if len(c.faults) == 0 {
		return nil
	}
	return wiringError(c.faults)
}

func (c *checker) checkNode(n Node) {
	fault := func(wrong bool, text string) {
		if wrong {
			c.add("stage %q: %s", n.Name, text)
		}
	}
	for _, text := range n.Faults {
		fault(true, text)
	}
	limited := n.InFlight != Load{}
	if n.Kind == KindDefaults {
		fault(n.Concurrency != 0 || n.Key != nil || n.Unordered || n.Buffer != 0 || limited || n.Labels != nil || n.Out != nil,
			"Defaults takes only the failure policy: set the other options on the stages")
		return
	}
	fault(n.Kind == "", "it was not made by a constructor of package topology")
	fault(n.Name == "" && n.Kind != "", "a "+string(n.Kind)+" stage has no name: give it one")
	fault(limited && n.Kind != KindSource && n.Kind != KindInlet, "InFlight limits a source or an inlet: use Buffer here")
	fault(n.Key != nil && n.Unordered && n.Kind != KindBatch, "Key keeps an order that Unordered gives up: choose one")
	fault(slices.ContainsFunc(slices.Concat(n.In, n.Out), func(ch Channel) bool { return ch.Name == "" }),
		"one of its channels has no name: make it with NewChannel")
}

// checkWiring returns the nodes with producers before consumers.
func (c *checker) checkWiring(nodes []Node) []Node {
	if len(nodes) == 0 {
		c.add("there are no stages: start with Read or NewInlet")
	}
	w := wire(nodes)
	names := map[string]int{}
	channels := map[string]Channel{}
	for _, n := range nodes {
		if names[n.Name]++; names[n.Name] == 2 && n.Name != "" {
			c.add("two stages are named %q: rename one", n.Name)
		}
		if err := n.Info().Err; err != nil {
			c.add("stage %q: %w", n.Name, err)
		}
		for _, ch := range slices.Concat(n.In, n.Outputs()) {
			switch first, seen := channels[ch.Name]; {
			case ch.Name == "":
			case !seen:
				channels[ch.Name] = ch
				c.checkChannel(ch, nodes, w)
			case first.Type == ch.Type && first.Broadcast != ch.Broadcast:
				c.add("channel %q is declared both with NewChannel and with NewBroadcast, as stage %q shows: declare it once", ch.Name, n.Name)
			case first.Type != ch.Type:
				c.add("two different channels are named %q, of %v and, at stage %q, of %v: rename one", ch.Name, first.Type, n.Name, ch.Type)
			}
		}
	}
	sorted := c.sort(nodes, w)
	c.checkRedelivery(sorted)
	c.checkTransactions(sorted)
	c.checkWindows(sorted)
	return sorted
}

func (c *checker) checkChannel(ch Channel, nodes []Node, w wiring) {
	list := func(edges []edge) string {
		names := make([]string, len(edges))
		for i, e := range edges {
			names[i] = fmt.Sprintf("%q", nodes[e.node].Name)
		}
		return strings.Join(names, " and ")
	}
	switch producers, consumers := w.producers[ch.Name], w.consumers[ch.Name]; {
	case len(producers) == 0:
		c.add("channel %q is read by %s but has no producer: add a stage that writes to it", ch.Name, list(consumers))
	case len(consumers) == 0:
		c.add("channel %q is written by %s but has no consumer: end it with Write or Consume", ch.Name, list(producers))
	case len(consumers) > 1 && !ch.Broadcast:
		c.add("channel %q is read by %s: declare it with NewBroadcast to give each a copy, or split it with Route", ch.Name, list(consumers))
	}
}

// sort orders the nodes by a depth-first walk upstream, and reports the cycles that it meets.
func (c *checker) sort(nodes []Node, w wiring) []Node {
	var (
		sorted []Node
		path   []int
		done   = make([]bool, len(nodes))
		visit  func(i int)
	)
	visit = func(i int) {
		if done[i] {
			return
		}
		if at := slices.Index(path, i); at >= 0 {
			cycle := []string{nodes[i].Name}
			for _, j := range slices.Backward(path[at:]) {
				cycle = append(cycle, nodes[j].Name)
			}
			c.add("the stages %s form a cycle: use Retry, or loop through a topic", strings.Join(cycle, " -> "))
			return
		}
		path = append(path, i)
		for _, ch := range nodes[i].In {
			for _, p := range w.producers[ch.Name] {
				if ch.Name != "" {
					visit(p.node)
				}
			}
		}
		path, done[i], sorted = path[:len(path)-1], true, append(sorted, nodes[i])
	}
	for i := range nodes {
		visit(i)
	}
	return sorted
}

// checkRedelivery rejects a Redeliver that some source upstream cannot honour.
func (c *checker) checkRedelivery(sorted []Node) {
	unable := map[string]string{} // a channel, and a source that feeds it and cannot redeliver
	for _, n := range sorted {
		source := ""
		if n.Kind == KindSource && !n.Info().Redelivers {
			source = n.Name
		}
		for _, ch := range n.In {
			if s, ok := unable[ch.Name]; ok {
				source = s
			}
		}
		if n.Kind == KindWindow {
			unable[n.Out[0].Name] = n.Name
		}
		if source == "" {
			continue
		}
		if n.Policy.Action == Redeliver {
			c.add("stage %q asks for redelivery, but source %q cannot deliver a single record again: use Retry and DeadLetter", n.Name, source)
		}
		for _, ch := range n.Outputs() {
			unable[ch.Name] = source
		}
	}
}
