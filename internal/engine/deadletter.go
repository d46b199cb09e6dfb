package engine

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// The headers that a dead letter gains.
const (
	HeaderStage    = "braid-stage"
	HeaderError    = "braid-error"
	HeaderAttempts = "braid-attempts"
	HeaderOrigin   = "braid-origin"
)

// maxErrorHeader keeps a long cause from pushing a dead letter over the broker's size limit.
const maxErrorHeader = 1024

// letters is where a stage's dead letters go. Each is a child of the message that
// failed, which therefore settles only once the letter has.
type letters struct {
	channel Channel
	sink    connector.Sink // if the graph is to add the channel and its consumer
	// bind returns what sends a letter. If that panics, it has sent none and taken no hold.
	bind func(*stage) func(failure, *ack.StageError) error
}

// steering is a connector's own kind of target, which a dead letter must not follow.
type steering interface{ SteersSink() }

// DeadLetterTo makes p send dead letters to a channel, in the form that wrap gives them.
func DeadLetterTo[I, T any](p *Policy, ch Channel, wrap func(input I, err *ack.StageError) T) {
	p.Action, p.letters = DeadLetter, letters{channel: ch, bind: func(st *stage) func(failure, *ack.StageError) error {
		send := newOutlet[T](st)
		return func(f failure, err *ack.StageError) error {
			input, ok := f.input.(I)
			if !ok && f.input != nil {
				return fmt.Errorf("the refused message has a %T, not the stage's input: take the staged acknowledgement on the input", f.input)
			}
			meta, letter := metadata.Remove[steering](metadata.Remove[message.Target](f.env)).Child(), wrap(input, err)
			send(nodeOf(f.env).Fork(), meta, letter)
			return nil
		}
	}}
}

// DeadLetterSink makes p write the records behind a failed message to a sink.
func DeadLetterSink(p *Policy, sink connector.Sink) {
	p.Action, p.letters = DeadLetter, letters{sink: sink, bind: func(st *stage) func(failure, *ack.StageError) error {
		send := newOutlet[[]byte](st)
		return func(f failure, err *ack.StageError) error {
			for _, r := range recordsOf(f) {
				// Of the message's metadata only the record and the trace go along, so no target can steer the letter.
				table := metadata.NewTable(metadata.NewColumn(func(int) message.Record { return r }))
				meta := table.Row(0).Add(letterTarget(r, err))
				if trace, ok := metadata.Get[envelope.Trace](f.env); ok {
					meta = meta.Add(trace.Inherit())
				}
				send(nodeOf(f.env).Fork(), meta, r.Value)
			}
			return nil
		}
	}}
}

// needsInput reports whether the dead letter of a message would be made of the stage's input.
func (p *Policy) needsInput(meta metadata.Set) bool {
	return p.Action == DeadLetter && (p.letters.sink == nil || message.Envelope{}.WithMetadata(meta).Origin().System == "")
}

// newOutlet returns a way into the stage's dead-letter channel that any goroutine may use.
func newOutlet[T any](st *stage) func(*acktree.Node, metadata.Set, T) {
	s := st.run.newStrand()
	step, lock := connect[T](s, st.Policy.letters.channel), syncx.NewLock()
	return func(node *acktree.Node, meta metadata.Set, v T) {
		lock.Lock()
		defer lock.Unlock()
		deliver(s, step, node, meta, v)
	}
}

// recordsOf returns the records that a failed message was read from. If there are
// none, it makes one of the stage's input.
func recordsOf(f failure) []message.Record {
	if records := slices.Collect(f.env.Records()); len(records) > 0 {
		return records
	}
	var r message.Record
	r.Key, r.Headers, r.Time = f.env.Outgoing()
	switch input := f.input.(type) {
	case []byte:
		r.Value = input
	case string:
		r.Value = []byte(input)
	default:
		var err error
		if r.Value, err = json.Marshal(input); err != nil {
			r.Value = fmt.Appendf(nil, "%+v", input)
		}
	}
	return []message.Record{r}
}

func letterTarget(r message.Record, err *ack.StageError) message.Target {
	origin := err.Origin
	if r.Origin.System != "" {
		origin = r.Origin.String()
	}
	return message.Target{Headers: message.Headers{
		{Key: HeaderStage, Value: []byte(err.Stage)},
		{Key: HeaderError, Value: fmt.Appendf(nil, "%.*s", maxErrorHeader, fmt.Sprint(err.Err))},
		{Key: HeaderAttempts, Value: strconv.AppendInt(nil, int64(err.Attempts), 10)},
		{Key: HeaderOrigin, Value: []byte(origin)},
	}}
}

// withLetterSinks returns the nodes with one sink stage for each dead-letter sink in use.
func withLetterSinks(nodes []Node, defaults Policy) []Node {
	var existing, stages, sinks []Node
	for _, n := range nodes {
		if n.lettersOf != nil {
			existing = append(existing, n)
		} else {
			stages = append(stages, n)
		}
	}
	for i := range stages {
		l := &stages[i].Policy.letters
		if stages[i].Policy.Action != DeadLetter || l.sink == nil {
			continue
		}
		serves := func(n Node) bool {
			return n.In[0].Name == l.channel.Name || reflect.ValueOf(l.sink).Comparable() && n.lettersOf == l.sink
		}
		at := slices.IndexFunc(sinks, serves)
		if at < 0 {
			at = len(sinks)
			if j := slices.IndexFunc(existing, serves); j >= 0 {
				sinks = append(sinks, existing[j])
			} else {
				sinks = append(sinks, letterSink(l.sink, slices.Concat(nodes, sinks), defaults))
			}
		}
		l.channel = sinks[at].In[0]
	}
	return append(stages, sinks...)
}

func letterSink(sink connector.Sink, others []Node, defaults Policy) Node {
	name := "dead-letter"
	taken := func(n Node) bool {
		return n.Name == name || slices.ContainsFunc(n.In, func(ch Channel) bool { return ch.Name == name })
	}
	for i := 2; slices.ContainsFunc(others, taken); i++ {
		name = fmt.Sprint("dead-letter-", i)
	}
	n := Write(name, NewChannel[[]byte](name, false), codec.Bytes(), sink)
	n.lettersOf, n.Policy = sink, Policy{Retry: defaults.Retry, Action: Stop}
	return n
}
