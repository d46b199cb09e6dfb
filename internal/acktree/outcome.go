package acktree

import (
	"errors"
	"sync/atomic"
)

// Status is how a node ended. A greater one overrides a lesser one.
type Status uint8

// The statuses, which package ack documents.
const (
	Succeeded Status = iota
	Skipped
	DeadLettered
	Abandoned
	Failed
)

// Outcome is a status and its cause.
type Outcome struct {
	Status Status
	Err    error
}

// OK reports whether the outcome allows a commit.
func (o Outcome) OK() bool { return o.Status <= DeadLettered }

// The errors that package ack documents.
var (
	ErrSettled   = errors.New("the message has already settled: take m.StageAck() before keeping a message beyond the call")
	ErrAbandoned = errors.New("abandoned before its work was done")
)

// Record notes an outcome, unless n has one as grave. The caller must hold n.
func (n *Node) Record(o Outcome) {
	for {
		head := n.cells.Load()
		if outcomeIn(head).Status >= o.Status {
			break
		}
		if n.cells.CompareAndSwap(head, &Cell{next: head, Value: o}) {
			break
		}
	}
	atomic.OrUint64(&n.state, tainted)
}

// Outcome returns the gravest outcome recorded so far. It is final once n has settled.
func (n *Node) Outcome() Outcome {
	if n.load()&tainted == 0 {
		return Outcome{}
	}
	return outcomeIn(n.cells.Load())
}

func outcomeIn(c *Cell) Outcome {
	for ; c != nil; c = c.next {
		if o, ok := c.Value.(Outcome); ok {
			return o
		}
	}
	return Outcome{}
}
