package pipelinetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/engine"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

var notStarted = ack.Outcome{Status: ack.Abandoned, Err: errors.New("the pipeline stopped before this input")}

// entry is where inputs go in: an inlet, or a source that delivers each record once.
type entry struct {
	inlet *engine.Inlet
	sent  []message.Envelope

	info      connector.Info
	records   []message.Record
	given     given
	payloads  payloadType // nil unless some inputs are typed
	raw       bool        // some inputs are records
	annotated bool        // some inputs have metadata
	feed      connector.Feed
	drained   chan struct{}

	mu        sync.Mutex
	outcomes  []ack.Outcome
	committed int
}

// inputsOf returns the inputs that are sent to name, and checks their type.
func (r *rig) inputsOf(name string, carries reflect.Type) (inputs []input) {
	r.t.Helper()
	for _, in := range r.inputs {
		if in.to != name {
			continue
		}
		if inputs = append(inputs, in); in.payloads != nil {
			r.check(sameType(name, carries, in.payloads.reflected()))
		}
	}
	return inputs
}

func (r *rig) newInlet(n engine.Node) {
	r.t.Helper()
	r.entries[n.Name] = &entry{inlet: n.Inlet}
	for _, in := range r.inputsOf(n.Name, n.Out[0].Type) {
		if in.payloads == nil {
			r.check(fmt.Errorf("%q is an inlet, which takes no records: use Values or Messages", n.Name))
		}
	}
}

func (r *rig) newEntry(name string, carries reflect.Type, info connector.Info, encode func(context.Context, string, any) ([]byte, error)) *entry {
	r.t.Helper()
	e := &entry{info: info, given: given{}, drained: make(chan struct{})}
	r.entries[name] = e
	for _, in := range r.inputsOf(name, carries) {
		e.payloads, e.raw = cmp.Or(e.payloads, in.payloads), e.raw || in.payloads == nil
		for _, record := range in.records {
			e.add(record)
		}
		for _, m := range in.messages {
			record := message.Record{Origin: message.Origin{Topic: cmp.Or(m.Target().Topic, info.Topic)}}
			record.Key, record.Headers, record.Time = m.Outgoing()
			var err error
			if record.Value, err = encode(r.t.Context(), record.Origin.Topic, m.Payload); err != nil {
				r.check(fmt.Errorf("the codec of %q cannot encode input %d, so send it with Records: %w", name, len(e.records), err))
			}
			e.given[e.add(record)] = m
			e.annotated = e.annotated || m.Metadata() != (metadata.Set{})
		}
	}
	return e
}

func (e *entry) add(r message.Record) message.Origin {
	if o := &r.Origin; o.System == "" {
		o.System, o.Topic, o.Offset = e.info.System, cmp.Or(o.Topic, e.info.Topic), int64(len(e.records))
	}
	e.records, e.outcomes = append(e.records, r), append(e.outcomes, notStarted)
	return r.Origin
}

// submit sends the messages to the inlet, if this is one.
func (e *entry) submit(ctx context.Context, in input) {
	if e.inlet == nil {
		return
	}
	for _, m := range in.messages {
		env, err := in.payloads.submit(ctx, e.inlet, m)
		if err != nil {
			env = message.Envelope{} // which has no outcome
		}
		e.sent = append(e.sent, env)
	}
}

// await returns when the inputs have settled, or never will.
func (e *entry) await(ctx context.Context, ended <-chan struct{}) {
	if e.inlet == nil {
		select {
		case <-e.drained:
		case <-ended:
		case <-ctx.Done():
		}
	}
	for _, env := range e.sent {
		o, err := env.Wait(ctx)
		if err != nil {
			o = notStarted
		}
		e.outcomes = append(e.outcomes, o)
	}
}

// Info leaves out what needs the real broker.
func (e *entry) Info() connector.Info {
	info := e.info
	info.Transaction, info.Prefetch = nil, 0
	return info
}

func (e *entry) Open(_ context.Context, feed connector.Feed) (connector.Reader, error) {
	e.feed = feed
	return e, nil
}

// Read delivers each partition's records as one batch.
func (e *entry) Read(ctx context.Context) error {
	var (
		partitions []message.Origin
		inputs     = map[message.Origin][]int{}
	)
	for i, r := range e.records {
		p := message.Origin{Topic: r.Origin.Topic, Partition: r.Origin.Partition}
		if inputs[p] = append(inputs[p], i); len(inputs[p]) == 1 {
			partitions = append(partitions, p)
		}
	}
	for _, p := range partitions {
		e.feed.Assign(connector.Partition{Topic: p.Topic, ID: p.Partition}).Deliver(e.batch(inputs[p]))
	}
	if e.feed.Drain(ctx) == nil { // else the pipeline is stopping, and says why
		close(e.drained)
	}
	return io.EOF
}

func (e *entry) batch(inputs []int) connector.Batch {
	records := make(connector.RecordSlice, len(inputs))
	for row, i := range inputs {
		records[row] = e.records[i]
	}
	committed := 0
	return connector.Batch{
		Records: records,
		Settled: func(row int, o ack.Outcome) {
			e.mu.Lock()
			defer e.mu.Unlock()
			e.outcomes[inputs[row]] = o
		},
		Commit: func(n int) {
			e.mu.Lock()
			defer e.mu.Unlock()
			for ; committed < n; committed++ {
				if e.outcomes[inputs[committed]].OK() { // else it went back to its source
					e.committed++
				}
			}
		},
	}
}

func (*entry) Close(context.Context) error { return nil }
