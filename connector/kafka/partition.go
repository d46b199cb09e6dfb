package kafka

import (
	"context"
	"math"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/metadata"
)

// progress is how far a tenure has come. Each offset is that of the next record,
// and none ever falls.
type progress struct {
	positioned bool            // the offsets are known
	start      int64           // where the tenure began
	read       kgo.EpochOffset // after all that was fetched, with markers and gaps
	delivered  int64           // after the last record that went to the engine
	finished   kgo.EpochOffset // may be committed
	committed  int64           // confirmed by the broker
	end        int64           // the log's last stable offset
	topicID    topicID         // of the records that were fetched

	ceiling               int64  // open windows keep the commit from passing it
	state, committedState string // the engine's checkpoint, which is a commit's metadata
}

// commit is an offset and its metadata.
type commit struct {
	kgo.EpochOffset
	state string
}

// due returns what to commit, and false if the broker has that already.
func (at progress) due() (commit, bool) {
	c := commit{at.finished, at.state}
	if at.ceiling < c.Offset {
		c.EpochOffset = kgo.EpochOffset{Epoch: -1, Offset: at.ceiling}
	}
	return c, at.positioned && (c.Offset > at.committed || c.state != at.committedState)
}

// partition is one tenure of a partition. Late calls reach the tenure that they
// belong to, which no commit consults once it has been released.
type partition struct {
	topicPartition
	cluster    cluster
	assignment connector.Assignment
	limit      int64  // no record from this offset on is delivered
	member     string // the reader's ID in the group when the tenure began

	mu                   sync.Mutex
	at                   progress
	held, paused, closed bool
}

func newPartition(c cluster, feed connector.Feed, tp topicPartition, limit int64) *partition {
	p := &partition{topicPartition: tp, cluster: c, limit: limit}
	p.member, _ = c.GroupMetadata()
	p.assignment = feed.Assign(connector.Partition{Topic: tp.topic, ID: tp.partition, Pause: p.hold, Checkpoint: p.checkpoint})
	return p
}

func (p *partition) progress() progress {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.at
}

// update changes the progress, and then all that follows from it.
func (p *partition) update(change func(at *progress)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := &p.at
	change(at)
	if at.finished.Offset >= at.delivered && at.finished.Offset < at.read.Offset {
		at.finished = at.read // Only markers and gaps lie between.
	}
	if at.positioned && !p.closed {
		p.assignment.SetLag(max(0, min(at.end, p.limit)-at.finished.Offset))
	}
	p.pace()
}

func (p *partition) position(start, committed int64) {
	p.update(func(at *progress) {
		first := kgo.EpochOffset{Epoch: -1, Offset: start}
		*at = progress{positioned: true, start: start, read: first, finished: first, committed: committed,
			ceiling: math.MaxInt64, state: at.state, committedState: at.state}
	})
}

func (p *partition) setEnd(end int64) {
	p.update(func(at *progress) { at.end = max(at.end, end) })
}

func (p *partition) setCommitted(c commit) {
	p.update(func(at *progress) { at.committed, at.committedState = c.Offset, c.state })
}

// restore takes the metadata of the last commit. It comes before position.
func (p *partition) restore(state string) {
	p.update(func(at *progress) { at.state = state })
	p.assignment.Restore(state)
}

func (p *partition) checkpoint(limit int64, state string) {
	p.update(func(at *progress) { at.ceiling, at.state = limit, state })
}

// deliver hands the engine the fetched records that are data and below the limit.
func (p *partition) deliver(fetched []*kgo.Record, end int64, from topicID) {
	read := p.upToLimit(after(fetched[len(fetched)-1]))
	batch := compact(p.topicPartition, fetched, p.limit)
	p.update(func(at *progress) {
		at.end, at.read, at.topicID = max(at.end, end), later(at.read, read), from
		if batch.Len() > 0 {
			at.delivered = batch.after(batch.Len() - 1).Offset
		}
	})
	if batch.Len() == 0 {
		return
	}
	p.assignment.Deliver(connector.Batch{
		Records:  batch,
		Metadata: []metadata.Column{metadata.NewColumn(batch.incoming)},
		Commit: func(n int) {
			if n > 0 {
				p.update(func(at *progress) { at.finished = later(at.finished, batch.after(n-1)) })
			}
		},
	})
}

// skipGaps moves past whatever lies between the last record and the end of the
// log, if none of it can be delivered.
func (p *partition) skipGaps(ctx context.Context) {
	p.mu.Lock()
	at, paused := p.at, p.paused
	p.mu.Unlock()
	if !at.positioned || paused {
		return
	}
	next := p.cluster.skipGaps(ctx, p.topicPartition, at.read.Offset, min(at.end, p.limit))
	p.update(func(at *progress) { at.read = later(at.read, kgo.EpochOffset{Epoch: -1, Offset: next}) })
}

func (p *partition) upToLimit(at kgo.EpochOffset) kgo.EpochOffset {
	if at.Offset > p.limit {
		return kgo.EpochOffset{Epoch: -1, Offset: p.limit}
	}
	return at
}

// hold is the engine's request to fetch no more for now, or to go on.
func (p *partition) hold(held bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = held
	p.pace()
}

// close ends the tenure. The client would otherwise keep a pause for the next one.
func (p *partition) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.pace()
}

// pace pauses or resumes fetching. The caller holds mu.
func (p *partition) pace() {
	pause := !p.closed && (p.held || p.at.read.Offset >= p.limit)
	if pause == p.paused {
		return
	}
	if p.paused = pause; pause {
		p.cluster.PauseFetchPartitions(p.asMap())
	} else {
		p.cluster.ResumeFetchPartitions(p.asMap())
	}
}

func after(r *kgo.Record) kgo.EpochOffset {
	return kgo.EpochOffset{Epoch: r.LeaderEpoch, Offset: r.Offset + 1}
}

// later compares offsets alone, since the epoch of a gap is not known.
func later(a, b kgo.EpochOffset) kgo.EpochOffset {
	if b.Offset > a.Offset {
		return b
	}
	return a
}
