package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/braid-go/braid/internal/syncx"
)

// commitBackoff separates the attempts at a commit that cannot be left for later.
const commitBackoff = 100 * time.Millisecond

var errUnanswered = errors.New("the broker's answer leaves it out")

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

// send commits, and notes each offset that the broker confirms, whatever it says of the others.
func (r *reader) send(ctx context.Context, due map[*partition]commit) error {
	err := r.cluster.dropReplaced(ctx, due)
	states, answers := map[topicPartition]*string{}, map[topicPartition]error{}
	for p, at := range due {
		states[p.topicPartition], answers[p.topicPartition] = &at.state, errUnanswered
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
		if err = cmp.Or(err, cause); cause != nil {
			return
		}
		for _, t := range resp.Topics {
			for _, answer := range t.Partitions {
				answers[topicPartition{t.Topic, answer.Partition}] = kerr.ErrorForCode(answer.ErrorCode)
			}
		}
	})
	for p, at := range due {
		switch answer := answers[p.topicPartition]; {
		case answer == nil:
			p.setCommitted(at)
		case r.pattern != nil && isAny(answer, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID):
			// Topics come and go under a pattern.
		default:
			err = cmp.Or(err, fmt.Errorf("%v: %w", p.topicPartition, answer))
		}
	}
	return err
}

// isRebalance reports whether a commit failed only because the group is changing.
func isRebalance(err error) bool {
	return isAny(err, kerr.RebalanceInProgress, kerr.IllegalGeneration, kerr.UnknownMemberID, kerr.StaleMemberEpoch)
}
