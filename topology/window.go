package topology

import (
	"time"

	"github.com/braid-go/braid/internal/engine"
)

// KindWindow is the kind of [Aggregate].
const KindWindow = Kind(engine.KindWindow)

// maxOverlap is the most windows that one message may fall into.
const maxOverlap = 1000

// Windows describes event-time windows over messages of T. Each starts at a
// multiple of Slide since 1970. Size and Late are required.
type Windows[T any] struct {
	// Size is how long a window is.
	Size time.Duration
	// Slide is how far apart windows start. The default is Size: tumbling windows.
	Slide time.Duration
	// Grace is how long after its end a window still takes messages. It closes at
	// the first record of its partition whose time is that far past the end.
	Grace time.Duration
	// Late gets each message that has missed a window because that was closed. It
	// is still counted in any of its windows that are open.
	Late Channel[T]
	// Time returns a message's event time. The default is the record's timestamp,
	// or the one that a stage upstream has set.
	Time func(T) time.Time
	// Idle is how long a partition may bring nothing before the clock closes its
	// windows in the records' stead. The default is one minute.
	Idle time.Duration
	// MaxAhead is how far in the future a message's time may be. A later one fails
	// permanently, since it would make all that follow it late. The default is one hour.
	MaxAhead time.Duration
	// PerPartition accepts a result for each partition that has the key. It is needed
	// for [Stage.Key], and for records that have no key.
	PerPartition bool
}

// Windowed is the result of one window for one key. Its message has that key, and Start as its time.
type Windowed[A any] struct {
	// Key is the broker's key, or that of [Stage.Key].
	Key string
	// Start is the first instant of the window, and End the first after it.
	Start, End time.Time
	// Value is what the messages were folded into.
	Value A
	// Topic and Partition say where they were read.
	Topic     string
	Partition int32
}

// Aggregate declares a stage that folds the messages of each key and window into an
// A, starting from its zero value, and emits that when the window closes.
//
// It keeps the accumulators, not the messages, and needs no state store. An open
// window holds its partition's commit back, and is rebuilt from the records after a
// crash or a rebalance. The commit carries the watermark, so that no window is built
// again from only some of them. A result may be emitted again, but it is never partial.
// A stop emits no open window.
//
// Messages are folded in the order of their records. Where stages upstream let them
// overtake each other, a payload waits for its turn after its message has settled, so
// it must not refer to what a message scope or a settlement callback releases.
func Aggregate[T, A any](name string, in Channel[T], out Channel[Windowed[A]], w Windows[T], fold func(A, T) A) Stage[T] {
	spec := engine.Windows[T]{Size: w.Size, Slide: w.Slide, Grace: w.Grace, Idle: w.Idle, MaxAhead: w.MaxAhead, Time: w.Time, PerPartition: w.PerPartition}
	result := func(r engine.Windowed[A]) Windowed[A] { return Windowed[A](r) }
	return Stage[T]{engine.Aggregate(name, in.erased, out.erased, w.Late.erased, spec, fold, result)}.
		faultIf(fold == nil, nilHandler).
		faultIf(w.Size <= 0, "Windows needs a Size").
		faultIf(w.Late.Name() == "", "Windows needs a Late channel, so that no message is dropped unseen").
		faultIf(min(w.Slide, w.Grace, w.Idle, w.MaxAhead) < 0, "Windows has a negative setting").
		faultIf(w.Slide > 0 && (w.Slide > w.Size || w.Size/w.Slide > maxOverlap), "Windows.Slide must be between a thousandth of Size and Size")
}
