package kafka

import (
	"context"
	"fmt"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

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
	stable, _ := r.cluster.offsets(ctx, lastStable, maps.Keys(added))
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for tp, p := range added {
		at := offsets[tp.topic][tp.partition].EpochOffset().Offset
		switch end, known := ends[tp]; {
		case at < 0 && (r.config.EveryInstance || r.config.StartAtEnd):
			// All that a partition holds is news if it has no origin.
			if origin := r.origins[tp]; origin > starts[tp] {
				offsets[tp.topic][tp.partition] = kgo.NewOffset().At(origin)
			}
			// Committing the skip keeps a restart from skipping again.
			p.position(max(r.origins[tp], starts[tp]), -1)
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
