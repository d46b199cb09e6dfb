package engine

// checkTransactions rejects what a transactional source's epochs cannot cover, and
// marks the stages that they do. The nodes are sorted.
func (c *checker) checkTransactions(nodes []Node) {
	entries := map[string]map[int]bool{} // by channel: the sources and inlets that feed it
	for i := range nodes {
		n, from := &nodes[i], map[int]bool{}
		if len(n.In) == 0 {
			from[i] = true
		}
		for _, ch := range n.In {
			for j := range entries[ch.Name] {
				from[j] = true
			}
		}
		for _, ch := range n.Outputs() {
			if entries[ch.Name] == nil {
				entries[ch.Name] = map[int]bool{}
			}
			for j := range from {
				entries[ch.Name][j] = true
			}
		}

		var source, other *Node
		for j := range nodes[:i+1] {
			if from[j] && source == nil && nodes[j].Info().Transaction != nil {
				source = &nodes[j]
			} else if from[j] {
				other = &nodes[j]
			}
		}
		n.transactional = source != nil
		c.checkCovered(n, source, other)
	}
}

func (c *checker) checkCovered(n, source, other *Node) {
	own := n.Info().Transaction
	switch {
	case source == nil && n.Kind == KindSink && own != nil:
		c.add("sink %q belongs to the transaction of a source that does not feed it: use an ordinary sink", n.Name)
	case source == nil:
	case other != nil && (n.Kind == KindSink || len(n.Out) == 0):
		c.add("stage %q gets the messages of exactly-once source %q and of %q, which its transaction does not cover: keep them apart", n.Name, source.Name, other.Name)
	case n.Kind == KindSink && own != source.Info().Transaction:
		c.add("sink %q is outside the transaction of exactly-once source %q: make it with that source's Sink method", n.Name, source.Name)
	case n.Kind != KindSink && len(n.Out) == 0:
		c.add("stage %q has effects that the transaction of exactly-once source %q cannot undo: write to a topic, and consume that", n.Name, source.Name)
	case n.outlivesEpochs:
		c.add("stage %q holds messages for longer than a transaction of exactly-once source %q lasts: use an ordinary source", n.Name, source.Name)
	}
}
