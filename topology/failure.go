package topology

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/engine"
)

// Defaults declares the failure policy of every stage, sources and sinks included,
// as far as the stage sets none of its own:
//
//	topology.Defaults().Retry(topology.Backoff{}).DeadLetter(sink)
func Defaults() Stage[any] {
	return Stage[any]{engine.Node{Name: "defaults", Kind: engine.KindDefaults}}
}

// Backoff is a schedule of retries. The zero value is three attempts, about 100
// and 200 ms apart. Each pause is shortened at random by up to a fifth.
type Backoff struct {
	// Attempts counts the first one too. The default is 3, and 1 means no retry.
	Attempts int
	// Initial is the first pause. The default is 100 ms.
	Initial time.Duration
	// Max is the longest pause. The default is 10 s, or Initial if that is longer.
	Max time.Duration
	// Factor is how much longer each pause is than the one before. The default is 2.
	Factor float64
}

// Timeout limits each attempt. When the time is up its context is cancelled, and
// it has failed whatever it returns; the stage still waits for it to return. For
// a sink it limits the wait for the confirmation. Zero means no limit.
func (s Stage[I]) Timeout(d time.Duration) Stage[I] {
	s.n.Policy.Timeout = cmp.Or(d, -1)
	return s.faultIf(d < 0, "Timeout must not be negative")
}

// Retry repeats an attempt that has failed, unless its error is marked with
// [ack.Permanent]. Later messages with the same key wait. An error marked with
// [ack.Unavailable] is retried without limit, with or without this option.
func (s Stage[I]) Retry(b Backoff) Stage[I] {
	b.Attempts = cmp.Or(b.Attempts, 3)
	s.n.Policy.Retry = engine.Backoff(b)
	return s.faultIf(b.Attempts < 0 || b.Initial < 0 || b.Max < 0, "Retry has a negative setting").
		faultIf(b.Factor != 0 && !(b.Factor >= 1), "Retry needs a Factor of at least 1")
}

// The headers that [Stage.DeadLetter] adds to a record.
const (
	// HeaderStage is the name of the stage that failed.
	HeaderStage = engine.HeaderStage
	// HeaderError is the cause, cut to 1,024 characters.
	HeaderError = engine.HeaderError
	// HeaderAttempts is the number of attempts, in decimal.
	HeaderAttempts = engine.HeaderAttempts
	// HeaderOrigin is where the record was read, such as "kafka orders[3]@17".
	HeaderOrigin = engine.HeaderOrigin
)

// DeadLetter writes a message that has failed for good to sink, and goes on. The
// message is committed only once the letter is confirmed; if the letter itself
// fails, the pipeline stops.
//
// The letter is the record that the message was read from, with its own bytes,
// key, headers and time, so it can be replayed as it is; a join gives one letter
// for each record. A message that has no record gives its payload, as JSON unless
// it is bytes or a string. Four headers say what happened, and targets are ignored.
//
// The topology gains a sink stage named "dead-letter", which stages with the same sink share.
func (s Stage[I]) DeadLetter(sink connector.Sink) Stage[I] {
	if sink != nil {
		engine.DeadLetterSink(&s.n.Policy, sink)
	}
	return s.faultIf(sink == nil, "the DeadLetter sink is nil")
}

// Failed is the payload of a message on a dead-letter channel. The message is a
// child of the one that failed, with its metadata but without its target.
type Failed[I any] struct {
	// Input is the payload that the stage was given.
	Input I
	// Stage is the name of the stage.
	Stage string
	// Origin says where the message came from.
	Origin string
	// Attempts is how often the stage tried.
	Attempts int
	// Cause is the text of Err, which unlike Err survives encoding.
	Cause string
	// Err is the last attempt's error.
	Err error `json:"-"`
}

// LogValue implements [slog.LogValuer], so that an input that redacts itself stays redacted.
func (f Failed[I]) LogValue() slog.Value {
	return slog.GroupValue(slog.Any("input", f.Input), slog.String("stage", f.Stage),
		slog.String("origin", f.Origin), slog.Int("attempts", f.Attempts), slog.String("cause", f.Cause))
}

// DeadLetterTo is like [Stage.DeadLetter], but sends the stage's input to a
// channel, for stages of your own to deal with.
func (s Stage[I]) DeadLetterTo(ch Channel[Failed[I]]) Stage[I] {
	engine.DeadLetterTo(&s.n.Policy, ch.erased, func(input I, err *ack.StageError) Failed[I] {
		return Failed[I]{input, err.Stage, err.Origin, err.Attempts, fmt.Sprint(err.Err), err.Err}
	})
	return s.faultIf(ch.Name() == "", "the DeadLetterTo channel has no name: make it with NewChannel")
}

// Skip logs a message that has failed for good, and commits it. The message is lost.
func (s Stage[I]) Skip() Stage[I] { return s.then(engine.Skip) }

// Redeliver returns a message that has failed for good to its source, to be
// delivered again later, and goes on. That gives up order. Every source upstream
// must be able to do so, which a queue is and a Kafka partition is not.
func (s Stage[I]) Redeliver() Stage[I] { return s.then(engine.Redeliver) }

// StopOnFailure stops the pipeline at a message that has failed for good, with
// nothing committed past it. That is what a stage does unless [Defaults] says otherwise.
func (s Stage[I]) StopOnFailure() Stage[I] { return s.then(engine.Stop) }

func (s Stage[I]) then(a engine.Action) Stage[I] {
	s.n.Policy.Action = a
	return s
}
