package engine

import (
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/internal/panics"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// strand is a run of stages that call each other directly. It has one message in
// hand at a time, so the stages pass each other nothing but the payload.
type strand struct {
	node *acktree.Node
	meta metadata.Set
	at   int // the id of the worker that has the message, or 0
	run  *Run
	_    [64]byte // keeps the strands of different goroutines off one cache line
}

func (r *Run) newStrand() *strand { return &strand{run: r} }

func nodeOf(env message.Envelope) *acktree.Node { return envelope.Envelope(env).Node() }

// deliver runs a message through a strand. A panic is recovered once, here, and
// handed to the stage that raised it.
func deliver[T any](s *strand, step func(T), node *acktree.Node, meta metadata.Set, payload T) {
	defer s.rescue()
	s.node, s.meta = node, meta
	step(payload)
	s.at = 0
}

func (s *strand) rescue() {
	if s.at == 0 {
		return
	}
	r := recover()
	if r == nil {
		s.exited()
		return
	}
	for err := panics.Error(r); err != nil; {
		err = s.resume(err)
	}
	s.at = 0
}

// resume ends the attempt that panicked, and goes on as the policy says. It
// returns the next panic.
func (s *strand) resume(cause error) (next error) {
	defer func() {
		if r := recover(); r != nil {
			next = panics.Error(r)
		}
	}()
	if w := s.run.workers[s.at]; w.end(cause) == Retried {
		w.try()
	}
	return nil
}

// exited stops the run at once, since this strand's goroutine is about to end.
func (s *strand) exited() {
	w := s.run.workers[s.at]
	w.end(errGoexit)
	s.at = 0
	if s.run.intake.Err() == nil {
		w.stage.Fail(errGoexit)
	}
	s.run.cutDrainShort()
}

// connect returns the function that sends the message in s's hand to a channel.
func connect[T any](s *strand, ch Channel) func(T) {
	r := s.run
	consumers := r.wiring.consumers[ch.Name]
	attach := func(s *strand, e edge) func(T) { return r.stages[e.node].attach(s, e.index).(func(T)) }
	if !ch.Broadcast {
		return attach(s, consumers[0])
	}

	type branch struct {
		strand *strand
		step   func(T)
	}
	branches := make([]branch, len(consumers))
	for i, e := range consumers {
		b := r.newStrand()
		branches[i] = branch{b, attach(b, e)}
	}
	return func(payload T) {
		for _, b := range branches {
			meta := s.meta.Child() // user code, which may panic, so before the hold
			deliver(b.strand, b.step, s.node.Fork(), meta, payload)
		}
		s.node.Release()
	}
}
