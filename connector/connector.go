// Package connector is the contract between the engine and a broker.
//
// A [Source] turns deliveries into batches of records and is told which of them
// it may commit. A [Sink] writes records and says when the destination has them.
// The engine does the rest, once for all connectors: it tracks outcomes, limits
// what is in flight, retries, backs off, drains and closes.
//
// A connector's constructor does no I/O, and its value can be opened any number
// of times. An error marked with ack.Unavailable means that the broker is out of
// reach: the engine reports that it is not ready, waits, and repeats the call.
package connector

import (
	"log/slog"
	"time"
)

// Info describes a connector, for errors, drawings, codecs and telemetry.
type Info struct {
	// System names the broker in lower case, such as "kafka".
	System string
	// Topic is the topic or queue. A sink writes there unless a message targets
	// another; a source of several lists them, separated by commas.
	Topic string
	// Group is a source's consumer group, if it has one.
	Group string
	// EveryInstance is set by a source that gives each instance of a service all the
	// records, and not a share.
	EveryInstance bool
	// Redelivers is set by a source that can deliver a single record again. It
	// must do so for each record that [Batch.Settled] reports as failed.
	Redelivers bool
	// Checkpoints is set by a source that can commit any offset, with some state, as
	// event-time windows need: see [Partition.Checkpoint].
	Checkpoints bool
	// Bounded is set by a source that may end while its partitions go on, so that
	// its silence does not close windows.
	Bounded bool
	// Prefetch is how many uncommitted records the broker gives a source at most, or
	// 0 if it has no such limit. Batches do not wait for more than that.
	Prefetch int
	// MaxBatch is the most records that a sink takes in one write. If it is more
	// than 1, the sink is pipelined: the next batch gathers while one is written.
	MaxBatch int
	// Linger is how long such a sink, when it is idle, waits for a fuller batch.
	Linger time.Duration
	// Transaction is nil, or a comparable value that an exactly-once source shares with
	// the sinks that write in its transactions. topology.New rejects any other way
	// for that source's messages to end, and any other way into those sinks.
	Transaction any
	// Err is a fault in the connector's configuration, which topology.New reports.
	Err error
}

// Host is the running pipeline, as an open connector sees it. It is safe for
// concurrent use, and its methods do not block.
//
// Only the engine implements Host, [Feed] and [Assignment], and they may gain methods.
type Host interface {
	// Logger returns the pipeline's logger, with the stage's name.
	Logger() *slog.Logger
	// Report says why the connector cannot work at present, or with nil that it
	// can again. It is for a client that reconnects by itself. Meanwhile the
	// pipeline is not ready, but it is live.
	Report(outage error)
	// Fail stops the pipeline because of a fault that no call is there to return.
	Fail(err error)
}
