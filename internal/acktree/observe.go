package acktree

import (
	"context"
	"sync/atomic"
)

// Cell attaches a value to a node. What few nodes have (an outcome other than
// success, several parents, observers) lives in cells, which keeps the rest small.
type Cell struct {
	Value any
	next  *Cell
	ran   atomic.Bool
}

// Observer is told of a node's outcome, once.
type Observer interface{ Settled(Outcome) }

// ObserverFunc is a function that is an Observer.
type ObserverFunc func(Outcome)

// Settled calls f.
func (f ObserverFunc) Settled(o Outcome) { f(o) }

func (n *Node) push(c *Cell) {
	for {
		c.next = n.cells.Load()
		if n.cells.CompareAndSwap(c.next, c) {
			return
		}
	}
}

// Observe arranges for o to run when n has settled: on the forest's goroutine,
// latest first, and before n's parents are released. If n has settled already,
// o runs before Observe returns.
func (n *Node) Observe(o Observer) {
	c := &Cell{Value: o}
	n.push(c)
	for {
		s := n.load()
		if settled(s) {
			c.notify(n.Outcome())
			return
		}
		if atomic.CompareAndSwapUint64(&n.state, s, s|observed) {
			return
		}
	}
}

func (c *Cell) notify(outcome Outcome) {
	switch v := c.Value.(type) {
	case cleaner:
		v.clean()
	case Observer:
		if !c.ran.Swap(true) {
			v.Settled(outcome)
		}
	}
}

// observation is a settled node whose observers are due.
type observation struct {
	node     *Node
	finished bool // it has been, while its observers waited for an epoch
}

// runObservers notifies the observers of a settled node, and finishes it.
func (f *Forest) runObservers(o observation) {
	n := o.node
	if o.finished || !n.home.epoch.park(n) {
		outcome := n.Outcome()
		for c := n.cells.Load(); c != nil; c = c.next {
			f.notify(c, outcome)
		}
	}
	if !o.finished {
		n.settle(atomic.AndUint64(&n.state, ^observed) &^ observed)
	}
}

func (f *Forest) notify(c *Cell, outcome Outcome) {
	if f.onPanic != nil {
		defer func() {
			if r := recover(); r != nil {
				f.onPanic(r)
			}
		}()
	}
	c.notify(outcome)
}

// Watch asks for the home's wake function to be called when n finishes. It
// returns false if n has finished already.
func (n *Node) Watch() bool { return !finished(atomic.OrUint64(&n.state, watched)) }

type waiter chan struct{}

// Wait blocks until n has finished, or ctx is done.
func (n *Node) Wait(ctx context.Context) (Outcome, error) {
	if n.Finished() {
		return n.Outcome(), nil
	}
	w := make(waiter, 1)
	n.push(&Cell{Value: w})
	if n.Watch() {
		select {
		case <-w:
		case <-ctx.Done():
			return Outcome{}, context.Cause(ctx)
		}
	}
	return n.Outcome(), nil
}

func (n *Node) wake() {
	for c := n.cells.Load(); c != nil; c = c.next {
		if w, ok := c.Value.(waiter); ok {
			w <- struct{}{}
		}
	}
	if n.home.wake != nil {
		n.home.wake()
	}
}
