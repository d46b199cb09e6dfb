package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/syncx"
)

const (
	// defaultTransactionTimeout is short, since a killed process's transaction blocks readers for as long.
	defaultTransactionTimeout = 10 * time.Second
	// An epoch ends early at this many records, or bytes of them.
	maxEpochRecords, maxEpochBytes = 1 << 17, 64 << 20
)

var errIncomplete = errors.New("some messages were not finished")

// epoch is the records between two ends of a transaction. Its context is
// cancelled, with the reason, when it can no longer be committed.
type epoch struct {
	context.Context
	cancel context.CancelCauseFunc
	due    syncx.Bell
	ended  chan struct{}

	records, bytes atomic.Int64 // delivered
}

// doom has the epoch aborted.
func (e *epoch) doom(cause error) {
	e.cancel(cause)
	e.due.Ring()
}

// epochs runs an exactly-once [reader]. An epoch ends between polls, so no record
// is delivered meanwhile and no rebalance gets past its callback.
type epochs struct {
	*reader
	tx      transaction
	current atomic.Pointer[epoch]
	// quota is the most records in an epoch. It shrinks to what the pipeline can finish in time.
	quota atomic.Int64
	due   syncx.Bell // has a value when the epoch is to end before its time
}

func newEpochs(r *reader) *epochs {
	e := &epochs{reader: r, due: syncx.NewBell()}
	name := r.config.Group + "-" + rand.Text()
	if instance := r.cluster.instanceID(); instance != nil { // A restart then aborts what was left open.
		name = r.config.Group + "-" + *instance
	}
	e.tx.reader, e.tx.writing.name, e.tx.silent.name = r, name+"-writes", name+"-offsets"
	e.tx.timeout, _ = r.cluster.OptValue(kgo.TransactionTimeout).(time.Duration)
	e.quota.Store(maxEpochRecords)
	e.next()
	return e
}

// next begins an epoch.
func (e *epochs) next() {
	select {
	case <-e.due: // It was meant for the last one.
	default:
	}
	ctx, cancel := context.WithCancelCause(e.cluster.Context())
	if last := e.current.Swap(&epoch{Context: ctx, cancel: cancel, due: e.due, ended: make(chan struct{})}); last != nil {
		last.cancel(nil)
		close(last.ended)
	}
}

// room returns how many more records the epoch takes.
func (e *epochs) room() int {
	now := e.current.Load()
	if now.Err() != nil || now.bytes.Load() >= maxEpochBytes {
		return 0
	}
	return int(max(0, e.quota.Load()-now.records.Load()))
}

// count adds to the epoch records that are about to be delivered.
func (e *epochs) count(fetched []*kgo.Record) {
	now, size := e.current.Load(), 0
	for _, r := range fetched {
		size += sizeOf(r)
	}
	now.records.Add(int64(len(fetched)))
	now.bytes.Add(int64(size))
}

// hasten has the epoch ended now, and waits for that until ctx is done.
func (e *epochs) hasten(ctx context.Context) {
	now := e.current.Load()
	e.due.Ring()
	select {
	case <-now.ended:
	case <-ctx.Done():
	}
}

// run ends epochs until ctx is done. That does not interrupt an end that has begun.
func (e *epochs) run(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		timer.Reset(min(e.config.CommitInterval, e.tx.timeout/4))
		select {
		case <-ctx.Done():
			return
		case <-e.due:
		case <-timer.C:
			if len(e.touched()) == 0 {
				continue
			}
		}
		e.polls.between(func() { e.endOrWarn(e.cluster.Context()) })
	}
}

// touched returns the partitions that have moved in this epoch.
func (e *epochs) touched() (moved []*partition) {
	for _, p := range e.partitions() {
		if at := p.progress(); at.positioned && at.read.Offset > at.committed {
			moved = append(moved, p)
		}
	}
	return moved
}

func (e *epochs) endOrWarn(patience context.Context) {
	err := e.end(patience)
	if err != nil && e.cluster.Context().Err() == nil {
		e.feed.Logger().Warn("a transaction was not committed, so its records will be delivered again", "error", err)
	}
	if errors.Is(err, errTimedOut) { // The same records may time out for ever.
		e.health.set(ofEpochs, err)
	} else {
		e.health.set(ofEpochs, nil)
	}
}

// end commits the epoch, or says why not. Either way the partitions go on from
// the group's offsets. It waits for messages until patience is done, and for the
// cluster until the client stops. The caller keeps polls out.
func (e *epochs) end(patience context.Context) error {
	defer e.next()
	now, touched := e.current.Load(), e.touched()
	cut, err := e.finish(patience, now, touched)
	var due map[*partition]commit
	if err == nil {
		due = e.uncommitted()
		if err = e.tx.commit(e.cluster.Context(), due); err != nil {
			err = fmt.Errorf("commit a transaction of group %q: %w", e.config.Group, err)
		}
	}
	if err == nil {
		for p, at := range due {
			p.setCommitted(at)
		}
	} else {
		now.doom(err)
		cut, touched = true, e.touched()
		revoke(now, touched, 0)
		err = e.resolve(err, touched, due)
	}
	e.feed.EndEpoch(err == nil)
	if cut {
		e.rewind(touched)
	}
	return err
}

// finish waits until every message that has started is finished. If the pipeline is
// slow, paused or stopping, it cuts the epoch short: it revokes the partitions,
// which drops the records that have not started.
func (e *epochs) finish(patience context.Context, now *epoch, touched []*partition) (cut bool, err error) {
	ctx, cancel := context.WithCancel(now)
	defer cancel()
	defer context.AfterFunc(patience, cancel)()
	drain, cancelDrain := context.WithTimeout(ctx, min(e.tx.timeout, e.config.RevokeTimeout)/4)
	defer cancelDrain()

	if cut = e.feed.Drain(drain) != nil; cut {
		if drain.Err() != nil {
			e.quota.Store(max(1, now.records.Load()/4))
		}
		revoke(ctx, touched, forever)
	} else if e.room() == 0 {
		e.quota.Store(min(2*e.quota.Load(), maxEpochRecords))
	}
	if err = context.Cause(now); err == nil && !e.feed.Intact() {
		err = errIncomplete
	}
	return cut, err
}

// resolve settles a transaction that has failed, and notes the group's offsets in
// the partitions. It returns cause, unless those show that due was committed after all.
func (e *epochs) resolve(cause error, touched []*partition, due map[*partition]commit) error {
	if isFatal(cause) {
		e.feed.Fail(cause)
	}
	ctx, keys := e.cluster.Context(), map[topicPartition]*partition{}
	for _, p := range touched {
		keys[p.topicPartition] = p
	}
	for {
		var offsets map[topicPartition]int64
		err := e.tx.fence(ctx)
		if err == nil && len(keys) > 0 {
			offsets, err = e.cluster.committed(ctx, e.config.Group, maps.Keys(keys), true)
		}
		if e.health.set(ofCommits, err); err == nil {
			for tp, offset := range offsets {
				keys[tp].setCommitted(commit{EpochOffset: kgo.EpochOffset{Offset: offset}})
			}
			break
		}
		if !syncx.Sleep(ctx, commitBackoff) {
			return fmt.Errorf("a transaction is left for the broker to settle: %w", err)
		}
	}
	for p, at := range due {
		if p.progress().committed != at.Offset {
			return cause
		}
	}
	if len(due) == 0 {
		return cause
	}
	return nil
}

// rewind begins a new tenure of each of the revoked partitions, at the group's offset.
func (e *epochs) rewind(revoked []*partition) {
	starts := map[*partition]commit{}
	for _, old := range revoked {
		at := old.progress()
		start := max(at.start, at.committed)
		e.release(old)
		p := e.take(old.topicPartition)
		p.position(start, at.committed)
		p.setEnd(at.end)
		starts[p] = commit{EpochOffset: kgo.EpochOffset{Epoch: -1, Offset: start}}
	}
	e.cluster.SetOffsets(offsetsOf(starts))
}

// handOver ends the epoch, and then the tenure of partitions that are leaving. It
// waits for messages for the given time, and not at all if that is zero.
func (e *epochs) handOver(ctx context.Context, leaving map[string][]int32, wait time.Duration) {
	if len(e.among(leaving)) == 0 {
		return
	}
	patience, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	// An end that is under way must not outlast the rebalance's patience either.
	now := e.current.Load()
	defer context.AfterFunc(patience, func() { now.doom(errIncomplete) })()
	e.polls.between(func() {
		if len(e.touched()) > 0 {
			if wait == 0 {
				e.current.Load().doom(errors.New("partitions were lost"))
			}
			e.endOrWarn(patience)
		}
		e.health.set(ofEpochs, nil) // There may be no further epoch to do it.
		held := e.among(leaving)
		revoke(ctx, held, 0)
		for _, p := range held {
			e.release(p)
		}
	})
}

// close ends the last epoch, whose assignments the engine has ended. It stops the
// client when ctx is done, which interrupts any end.
func (e *epochs) close(ctx context.Context) (err error) {
	defer context.AfterFunc(ctx, e.stopClient)()
	e.polls.between(func() {
		if len(e.touched()) > 0 {
			err = e.end(ctx)
		}
		for _, p := range e.partitions() {
			e.release(p)
		}
	})
	if errors.Is(err, errIncomplete) || isRebalance(err) {
		return nil // The engine has said why, or the next owner will do the work.
	}
	return err
}
