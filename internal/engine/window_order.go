package engine

import (
	"fmt"
	"slices"
	"sort"

	"github.com/braid-go/braid/internal/acktree"
)

// reorders reports whether the messages of one partition can reach a stage out of order.
func (r *Run) reorders(st *stage) bool {
	upstream := r.upstreamOf(st.In[0])
	return slices.ContainsFunc(upstream, func(up *stage) bool {
		ways := 0
		for i, ch := range up.Outputs() {
			for _, e := range r.wiring.consumers[ch.Name] {
				if next := r.stages[e.node]; next == st || slices.Contains(upstream, next) {
					if ways++; i >= len(up.Out) {
						return true // dead letters, which a Nack sends at any time
					}
				}
			}
		}
		return ways > 1 || up.Concurrency > 1 || up.Emits || up.Kind == KindBatch || up.outlivesEpochs
	})
}

// postpone keeps a message until the records before it have finished, since one that
// it has overtaken may yet make it late. It keeps no hold on the message, because those
// records may be waiting for its outcome; like an open window, it holds the commit back.
func (p *partitionWindows[T, A]) postpone(m arrival[T]) error {
	if len(p.postponed) >= maxWaiting {
		return misuseError{fmt.Errorf("more than %d messages of one partition wait for their turn in a window: "+
			"lower the source's InFlight, or write them to a topic and read that", maxWaiting)}
	}
	at := sort.Search(len(p.postponed), func(i int) bool { return p.postponed[i].seq > m.seq })
	if p.postponed = slices.Insert(p.postponed, at, m); at == 0 {
		p.lowest = min(p.lowest, m.offset)
		p.publish(nil)
	}
	return nil
}

// stray is a postponed message that was late, or on which the fold panicked.
type stray[T any] struct {
	arrival[T]
	err error
}

// catchUp folds the postponed messages of the records before a position.
func (g *aggregator[T, A]) catchUp(p *partitionWindows[T, A], seq uint64) (strays []stray[T]) {
	for len(p.postponed) > 0 && p.postponed[0].seq < seq {
		m, late := &p.postponed[0], false
		if err := safely(func() error {
			late, _ = g.count(p, m)
			return nil
		}); late || err != nil {
			strays = append(strays, stray[T]{*m, err})
		}
		*m, p.postponed = arrival[T]{}, p.postponed[1:]
	}
	return strays
}

// sendStray passes a stray on, or to the failure policy, with a node of the emission in place of its own.
func (g *aggregator[T, A]) sendStray(node *acktree.Node, s stray[T]) {
	st := g.worker.stage
	if s.err == nil {
		if !st.abandonIfFutile(node) {
			g.emitLate(item[T]{node, s.meta, s.payload})
		}
		return
	}
	v := st.judge(node, nil, s.err)
	if v == Redelivered { // its record has finished, so the source would not
		v = Failed
	}
	st.dispose(v, failure{st.envelope(node, s.meta), s.payload, 1, s.err})
}
