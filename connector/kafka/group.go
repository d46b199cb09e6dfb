package kafka

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/braid-go/braid/internal/syncx"
)

// commitBackoff separates the attempts at a commit that cannot be left for later.
const commitBackoff = 100 * time.Millisecond

// forever is a wait that only its context ends.
const forever = time.Duration(math.MaxInt64)

// groupErrorHook is told when the client has dropped out of the group.
type groupErrorHook func(error)

// OnGroupManageError implements [kgo.HookGroupManageError].
func (h groupErrorHook) OnGroupManageError(err error) { h(err) }

func (r *reader) onGroupError(err error) {
	r.health.set(ofGroup, fmt.Errorf("join group %q: %w", r.config.Group, err))
}

func (r *reader) onJoined() {
	r.health.set(ofGroup, nil)
	r.joined.Ring()
}

// onAssigned begins a tenure of each partition. It does so between polls: a poll
// that began earlier may hold records from the last tenure, which would let this
// one commit past records that it has not seen.
func (r *reader) onAssigned(ctx context.Context, _ *kgo.Client, assigned map[string][]int32) {
	select {
	case <-r.started:
	case <-ctx.Done():
		return
	}
	r.polls.between(func() {
		for topic, ids := range assigned {
			for _, id := range ids {
				if tp := (topicPartition{topic, id}); r.partition(tp) == nil {
					r.take(tp)
				}
			}
		}
	})
	if r.positioned() {
		r.onJoined()
	}
}

// take begins a tenure.
func (r *reader) take(tp topicPartition) *partition {
	p := newPartition(r.cluster, r.feed, tp, r.goals.limit(tp))
	r.mu.Lock()
	defer r.mu.Unlock()
	r.owned[tp] = p
	return p
}

func (r *reader) positioned() bool {
	for _, p := range r.partitions() {
		if !p.progress().positioned {
			return false
		}
	}
	return true
}

// onFetched gives each new partition the checkpoint that its last commit has.
func (r *reader) onFetched(_ context.Context, _ *kgo.Client, resp *kmsg.OffsetFetchResponse) error {
	for _, t := range resp.Topics {
		for _, fetched := range t.Partitions {
			if p := r.partition(topicPartition{t.Topic, fetched.Partition}); p != nil && fetched.Metadata != nil {
				p.restore(*fetched.Metadata)
			}
		}
	}
	return nil
}

// onPositioned learns where each new partition starts: at the group's offset, or
// where that is negative, at one end of the log.
func (r *reader) onPositioned(ctx context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	added := r.partitions()
	maps.DeleteFunc(added, func(tp topicPartition, _ *partition) bool {
		_, ok := offsets[tp.topic][tp.partition]
		return !ok
	})
	// A partition that has no leader must not keep the others from starting. Its
	// first fetch checks the range as well.
	starts, _ := r.cluster.offsets(ctx, logStart, maps.Keys(added))
	ends, _ := r.cluster.offsets(ctx, logEnd, maps.Keys(added))
	stable, stableErr := r.cluster.offsets(ctx, lastStable, maps.Keys(added))
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for tp, p := range added {
		at := offsets[tp.topic][tp.partition].EpochOffset().Offset
		switch end, known := ends[tp]; {
		case at < 0 && r.config.EveryInstance:
			// All that a partition holds is news if it did not exist at the start.
			if origin := r.origins[tp]; origin > starts[tp] {
				offsets[tp.topic][tp.partition] = kgo.NewOffset().At(origin)
			}
			p.position(max(r.origins[tp], starts[tp]), -1)
		case at < 0 && r.config.StartAtEnd:
			if stableErr != nil {
				return nil, stableErr
			}
			offsets[tp.topic][tp.partition] = kgo.NewOffset().At(stable[tp])
			// Committing the skip keeps a restart from skipping again.
			p.position(stable[tp], -1)
		case at < 0:
			p.position(starts[tp], starts[tp])
		case at < starts[tp] || known && at > end:
			err := outOfRange(r.config.Group, tp, at, fmt.Errorf("the log runs from %d to %d: %w", starts[tp], end, kerr.OffsetOutOfRange))
			r.feed.Fail(err)
			return nil, err
		default:
			p.position(at, at)
		}
		p.setEnd(stable[tp])
	}
	r.onJoined()
	return offsets, nil
}

// onRevoked waits a bounded time for the partitions' records, and commits those that finished.
func (r *reader) onRevoked(ctx context.Context, client *kgo.Client, revoked map[string][]int32) {
	allowed, _ := client.OptValue(kgo.RebalanceTimeout).(time.Duration)
	leaving := r.among(revoked)
	if len(leaving) == 0 {
		return
	}
	wait := min(r.config.RevokeTimeout, allowed/2)
	if r.epochs != nil {
		r.epochs.handOver(ctx, revoked, wait)
		return
	}
	revoke(ctx, leaving, wait)
	commitCtx, cancel := context.WithTimeout(ctx, min(requestTimeout, allowed/4))
	defer cancel()
	if err := r.commit(commitCtx); err != nil {
		r.feed.Logger().Warn("the commit at a rebalance failed, so finished records will be delivered again", "error", err)
	}
	r.giveUp(ctx, leaving)
}

// onLost commits nothing: the partitions may have another owner already.
func (r *reader) onLost(ctx context.Context, _ *kgo.Client, lost map[string][]int32) {
	leaving := r.among(lost)
	if r.epochs != nil {
		r.epochs.handOver(ctx, lost, 0)
	} else {
		r.giveUp(ctx, leaving)
		revoke(ctx, leaving, 0)
	}
	if len(leaving) > 0 {
		r.feed.Logger().Warn("partitions were lost, so their uncommitted records will be delivered again", "partitions", lost)
	}
}

// among returns those of the partitions that the reader holds.
func (r *reader) among(topics map[string][]int32) (held []*partition) {
	for topic, ids := range topics {
		for _, id := range ids {
			if p := r.partition(topicPartition{topic, id}); p != nil {
				held = append(held, p)
			}
		}
	}
	return held
}

// revoke ends the assignments together, so that none takes in records while another waits.
func revoke(ctx context.Context, leaving []*partition, wait time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	var revoking sync.WaitGroup
	for _, p := range leaving {
		revoking.Go(func() { p.assignment.Revoke(ctx) })
	}
	revoking.Wait()
}

// giveUp releases the partitions, and outwaits any commit that names them.
func (r *reader) giveUp(ctx context.Context, leaving []*partition) {
	for _, p := range leaving {
		r.release(p)
	}
	select {
	case r.committing <- struct{}{}:
		<-r.committing
	case <-ctx.Done():
	}
}

func (r *reader) release(p *partition) {
	r.mu.Lock()
	if r.owned[p.topicPartition] == p {
		delete(r.owned, p.topicPartition)
	}
	r.mu.Unlock()
	p.close()
}

func (r *reader) commitRegularly(ctx context.Context) {
	for syncx.Sleep(ctx, r.config.CommitInterval) {
		err := r.commit(ctx)
		if ctx.Err() == nil && !isRebalance(err) {
			r.health.set(ofCommits, err)
		}
	}
}

// commitPersistently commits, and tries again until ctx is done.
func (r *reader) commitPersistently(ctx context.Context) error {
	for {
		err := r.commit(ctx)
		if err == nil {
			return nil
		}
		if isFatal(err) || !syncx.Sleep(ctx, commitBackoff) {
			return fmt.Errorf("finished records may be delivered again: %w", err)
		}
	}
}

// commit sends the offsets that have advanced, and waits for the broker's answer.
func (r *reader) commit(ctx context.Context) error {
	if len(r.uncommitted()) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var err error
	select {
	case r.committing <- struct{}{}:
		err = r.send(ctx, r.uncommitted())
		<-r.committing
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("commit the offsets of group %q: %w", r.config.Group, err)
	}
	return nil
}

func (r *reader) uncommitted() map[*partition]commit {
	due := map[*partition]commit{}
	for _, p := range r.partitions() {
		if c, ok := p.progress().due(); ok {
			due[p] = c
		}
	}
	return due
}

// offsetsOf arranges offsets as the client takes them.
func offsetsOf(due map[*partition]commit) map[string]map[int32]kgo.EpochOffset {
	offsets := map[string]map[int32]kgo.EpochOffset{}
	for p, at := range due {
		if offsets[p.topic] == nil {
			offsets[p.topic] = map[int32]kgo.EpochOffset{}
		}
		offsets[p.topic][p.partition] = at.EpochOffset
	}
	return offsets
}

func (r *reader) send(ctx context.Context, due map[*partition]commit) (err error) {
	states := map[topicPartition]*string{}
	for p, at := range due {
		states[p.topicPartition] = &at.state
	}
	ctx = kgo.PreCommitFnContext(ctx, func(req *kmsg.OffsetCommitRequest) error {
		for _, t := range req.Topics {
			for i := range t.Partitions {
				t.Partitions[i].Metadata = states[topicPartition{t.Topic, t.Partitions[i].Partition}]
			}
		}
		return nil
	})
	r.cluster.CommitOffsetsSync(ctx, offsetsOf(due), func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, resp *kmsg.OffsetCommitResponse, cause error) {
		if err = cause; err != nil {
			return
		}
		for _, t := range resp.Topics {
			for _, answer := range t.Partitions {
				err = cmp.Or(err, kerr.ErrorForCode(answer.ErrorCode))
			}
		}
	})
	if err != nil {
		return err
	}
	for p, at := range due {
		p.setCommitted(at)
	}
	return nil
}

// isRebalance reports whether a commit failed only because the group is changing.
func isRebalance(err error) bool {
	return isAny(err, kerr.RebalanceInProgress, kerr.IllegalGeneration, kerr.UnknownMemberID, kerr.StaleMemberEpoch)
}
