package engine

import (
	"context"
	"fmt"
	"sync"

	"github.com/braid-go/braid/internal/acktree"
)

// forkSlab is how many children are allocated at once.
const forkSlab = 512

// FlatMap declares a stage that replaces each message with any number of children.
func FlatMap[I, O any](name string, in, out Channel, fn func(context.Context, I) ([]O, error)) Node {
	return operator(name, KindProcess, in, []Channel{out}, func(w *worker) func(I) {
		s, st, branch := w.strand, w.stage, w.stage.run.newStrand()
		next := connect[O](branch, st.Out[0])
		distinct := len(st.Hooks) > 0 || st.run.tellsApart(st.Out[0])
		return attempts(w, fn, func(payloads []O) {
			for len(payloads) > 0 {
				meta, n := s.meta.Child(), 1
				if meta == s.meta { // else each child has its own, which is user code
					n = min(len(payloads), forkSlab)
				}
				var children []acktree.Node
				if distinct {
					children = s.node.Forks(n)
				} else {
					s.node.RetainMany(n)
				}
				for i, payload := range payloads[:n] {
					child := s.node
					if distinct {
						child = &children[i]
					}
					if !st.abandonIfFutile(child) {
						deliver(branch, next, child, meta, payload)
					}
				}
				payloads = payloads[n:]
			}
			s.node.Release()
		})
	})
}

// Scatter declares a stage that works on the parts of each message concurrently.
func Scatter[I, P, R, G any](name string, in, out Channel, limit int, split func(I) []P, work func(context.Context, P) (R, error), gather func(I, []R) G) Node {
	n := operator[I](name, KindScatter, in, []Channel{out}, nil)
	n.bind = func(st *stage) func(*strand, int) any {
		slots := make(chan struct{}, max(limit, 1))
		return withInput(func(w *worker) func(I) {
			var job scatterJob[P, R]
			return attempts(w, func(ctx context.Context, parent I) (g G, err error) {
				if w.earlier == 0 || job.node != w.strand.node {
					job = scatterJob[P, R]{}
					parts := split(parent)
					job = scatterJob[P, R]{w.strand.node, parts, make([]R, len(parts)), make([]bool, len(parts))}
				}
				if err := job.run(ctx, slots, work); err != nil {
					return g, err
				}
				return gather(parent, job.results), nil
			}, output[G](w, 0))
		})(st)
	}
	return n
}

// scatterJob is the parts of one message. It outlasts an attempt, so that a retry
// repeats only those that have no result.
type scatterJob[P, R any] struct {
	node    *acktree.Node
	parts   []P
	results []R
	done    []bool
}

// run returns the first failure, which cancels the other parts, once all have ended.
func (j *scatterJob[P, R]) run(ctx context.Context, slots chan struct{}, work func(context.Context, P) (R, error)) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var running sync.WaitGroup
	for i := 0; i < len(j.parts) && ctx.Err() == nil; i++ {
		if j.done[i] {
			continue
		}
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			continue
		}
		running.Go(func() {
			err := errGoexit // unless the call returns
			defer func() {
				// What a cancelled call returns is not to be trusted.
				if j.done[i] = err == nil && ctx.Err() == nil; err != nil {
					cancel(fmt.Errorf("part %d of %d: %w", i+1, len(j.parts), err))
				}
				<-slots
			}()
			err = safely(func() (err error) {
				j.results[i], err = work(ctx, j.parts[i])
				return err
			})
		})
	}
	running.Wait()
	return context.Cause(ctx)
}
