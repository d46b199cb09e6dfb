package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// Process declares a stage whose handler emits any number of messages.
func Process[I, O any](name string, in, out Channel, fn func(context.Context, message.Message[I], message.Emitter[O]) error) Node {
	n := operator(name, KindProcess, in, []Channel{out}, func(w *worker) func(I) {
		e := newEmitter(w)
		var main envelope.Port[O] = e.ports[out.Name].(*port[O])
		return attempts(w, func(ctx context.Context, payload I) (struct{}, error) {
			return struct{}{}, fn(ctx, inHand(w, payload), message.Emitter[O](envelope.NewEmitter(main, envelope.Permit{Call: e.call})))
		}, func(struct{}) {
			e.release()
			w.strand.node.Release()
		})
	})
	n.Emits = true
	return n
}

// emitter is the outputs of one worker of a process stage.
//
// Each output is a strand of its own, so a failure downstream never unwinds the
// handler. Any goroutine may emit, and runs that strand under the lock.
type emitter struct {
	w        *worker
	ports    map[string]any
	withhold bool // outputs wait for the attempt to succeed

	lock         *syncx.Lock
	call         uint64       // the number of the call that may emit
	withheldCall uint64       // a call that has asked for its outputs to wait
	fault        error        // why an Emit of this call failed
	held         []heldOutput // in the order of their emits
}

// heldOutput is a withheld message. Its payload is the next one in its port's list.
type heldOutput struct {
	node *acktree.Node
	meta metadata.Set
	port interface {
		sendHeld(*acktree.Node, metadata.Set)
		dropHeld()
	}
}

func newEmitter(w *worker) *emitter {
	e := &emitter{w: w, ports: map[string]any{}, withhold: w.stage.Policy.repeats() || w.stage.transactional, lock: syncx.NewLock(), call: 1}
	for _, ch := range w.stage.Out {
		e.ports[ch.declaredName()] = ch.newPort(e, ch)
	}
	w.finish, w.discard = e.closeCall, e.discard
	return e
}

// closeCall revokes the permit of the call that has ended.
func (e *emitter) closeCall(err error) error {
	e.lock.Lock()
	e.call++
	fault := e.fault
	e.fault = nil
	e.lock.Unlock()
	if fault != nil {
		return fault
	}
	return err
}

// release sends the outputs of an attempt that has succeeded.
func (e *emitter) release() {
	if len(e.held) > 0 {
		e.lock.Lock()
		defer e.lock.Unlock()
		for _, h := range e.held {
			h.port.sendHeld(h.node, h.meta)
		}
	}
	e.reset()
}

// discard drops the outputs of an attempt that has failed.
func (e *emitter) discard() {
	inputs := []*acktree.Node{e.w.strand.node}
	if e.w.stage.Kind == KindBatch && len(e.held) > 0 {
		inputs = append(inputs, inputs[0].Parents()...)
	}
	own := among(inputs)
	for _, h := range e.held {
		withdraw(h.node, own)
	}
	e.reset()
}

func (e *emitter) reset() {
	for i, h := range e.held {
		h.port.dropHeld()
		e.held[i] = heldOutput{}
	}
	e.held = e.held[:0]
}

// port is the envelope.Port of one channel.
type port[T any] struct {
	*emitter
	strand   *strand
	step     func(T)
	payloads []T
	sent     int
}

func newPort[T any](e *emitter, ch Channel) *port[T] {
	s := e.w.stage.run.newStrand()
	return &port[T]{emitter: e, strand: s, step: connect[T](s, ch)}
}

func (p *port[T]) Emit(_ context.Context, permit envelope.Permit, env envelope.Envelope, payload T) error {
	p.lock.Lock()
	defer p.lock.Unlock()
	node, meta, err := p.admit(permit, env)
	switch {
	case node == nil:
	case permit.Staged == nil && (p.withhold || p.withheldCall == permit.Call):
		p.held, p.payloads = append(p.held, heldOutput{node, meta, p}), append(p.payloads, payload)
	case permit.Staged == nil && p.w.timed:
		began := time.Now()
		deliver(p.strand, p.step, node, meta, payload)
		p.w.downstream += time.Since(began)
	default:
		deliver(p.strand, p.step, node, meta, payload)
	}
	return err
}

func (p *port[T]) sendHeld(node *acktree.Node, meta metadata.Set) {
	it := item[T]{node, meta, p.payloads[p.sent]}
	p.sent++
	it.run(p.w.stage, p.strand, p.step)
}

func (p *port[T]) dropHeld() {
	clear(p.payloads)
	p.payloads, p.sent = p.payloads[:0], 0
}

func (e *emitter) Sibling(channel string) any { return e.ports[channel] }

// Withhold implements envelope.Port.
func (e *emitter) Withhold(permit envelope.Permit) {
	e.lock.Lock()
	defer e.lock.Unlock()
	if permit.Call == e.call {
		e.withheldCall = e.call
	}
}

// Refuse implements envelope.Port.
func (e *emitter) Refuse(permit envelope.Permit, err error) error {
	e.lock.Lock()
	defer e.lock.Unlock()
	return e.refuse(permit, misuseError{err})
}

// refuse makes sure that the input of an Emit that fails is not committed.
func (e *emitter) refuse(permit envelope.Permit, err error) error {
	if permit.Staged != nil {
		permit.Staged.Nack(err)
	} else if permit.Call == e.call && e.fault == nil {
		e.fault = err
	}
	return err
}

var errVia = errors.New("cannot emit through Via in a per-attempt scope, since the output would not wait for the finisher: emit it in the call, and delay it in a later stage")

// admit returns an output with its hold, or a nil node if it is to go no further.
func (e *emitter) admit(permit envelope.Permit, env envelope.Envelope) (*acktree.Node, metadata.Set, error) {
	var (
		input *acktree.Node
		meta  metadata.Set
	)
	switch staged := permit.Staged; {
	case staged == nil && permit.Call == e.call:
		input, meta = e.w.strand.node, e.w.strand.meta
	case staged == nil || staged.Node() == nil:
		return nil, meta, message.ErrEmitterClosed
	case permit.Finishes:
		return nil, meta, e.refuse(permit, misuseError{errVia})
	case staged.Err() != nil:
		return nil, meta, staged.Err()
	case staged.Done() && e.w.stage.run.aborted():
		return nil, meta, ack.ErrAbandoned
	case staged.Done():
		return nil, meta, message.ErrEmitterClosed
	default:
		input = staged.Node()
		meta, _ = staged.Subject()
	}

	node, meta, err := holdOutput(input, meta, env)
	if err != nil {
		return nil, meta, e.refuse(permit, err)
	}
	if st := e.w.stage; node.Futile() || st.run.aborted() {
		// A failure, or the revocation of another input, is not this call's business.
		if input.Home().Ended() || st.run.aborted() {
			err = ack.ErrAbandoned
		}
		node.End(acktree.Outcome{Status: acktree.Abandoned, Err: ack.ErrAbandoned})
		return nil, meta, err
	}
	return node, meta, nil
}

// holdOutput takes a hold on a message that a handler has produced. A bare one
// becomes a child of the handler's input.
func holdOutput(input *acktree.Node, inputMeta metadata.Set, out envelope.Envelope) (*acktree.Node, metadata.Set, error) {
	node, meta := out.Node(), out.Meta()
	if node == nil {
		child := message.Message[struct{}]{Envelope: message.Envelope(envelope.New(nil, inputMeta.Child(), nil))}
		if meta != (metadata.Set{}) {
			for entry := range meta.All() {
				if t, ok := entry.(message.Target); ok {
					child = child.WithTarget(t)
				} else {
					child = child.Replace(entry)
				}
			}
		}
		node, meta = input.Child(), child.Metadata()
	}
	if node = node.Hold(); node == nil {
		return nil, meta, misuseError{fmt.Errorf("cannot emit: %w", ack.ErrSettled)}
	}
	return node, meta, nil
}

func among(nodes []*acktree.Node) map[*acktree.Node]bool {
	set := make(map[*acktree.Node]bool, len(nodes))
	for _, n := range nodes {
		set[n] = true
	}
	return set
}

// withdraw drops an output of a failed attempt on inputs. The next attempt makes
// up for it, but only to those: any other parent has lost its output.
func withdraw(output *acktree.Node, inputs map[*acktree.Node]bool) {
	for range output.Roots(inputs) {
		output.End(acktree.Outcome{Status: acktree.Abandoned, Err: errLostOutput})
		return
	}
	output.Withdraw()
}

var errLostOutput = fmt.Errorf("%w: its output was emitted by an attempt on another message, which then failed", ack.ErrAbandoned)
