package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/syncx"
)

const (
	// idleAfter is how long a poll waits before the reader looks for gaps.
	idleAfter = 500 * time.Millisecond
	// usualJoin is how long joining the group may take before it counts as an outage.
	usualJoin = 5 * time.Second
	// leaveTimeout bounds leaving the group, which only spares the other members a wait.
	leaveTimeout = 2 * time.Second
)

// reader is an open [Source]. Its membership of the group is in group.go.
type reader struct {
	*Source
	feed    connector.Feed
	cluster cluster
	health  health
	budget  budget
	polls   turnstile
	goals   goals   // nil unless the source ends when it has caught up
	epochs  *epochs // nil unless the source is exactly-once
	// origins are the ends, at the start, of the partitions whose earlier records are skipped.
	origins map[topicPartition]int64

	started    chan struct{} // closed when the fields above are set
	joined     syncx.Bell    // has a value once the reader is in the group
	stopClient context.CancelFunc
	stopLoops  context.CancelFunc
	loops      sync.WaitGroup

	// committing is held from choosing offsets until the broker has answered, so
	// that no commit is in flight once a partition has been given up.
	committing chan struct{}

	mu    sync.Mutex
	owned map[topicPartition]*partition
}

func newReader(s *Source, feed connector.Feed) (*reader, error) {
	ctx, cancel := context.WithCancel(context.Background())
	r := &reader{
		Source:     s,
		feed:       feed,
		health:     health{host: feed},
		budget:     budget{limit: int64(s.config.BufferBytes)},
		polls:      turnstile{entry: make(chan struct{}, 1)},
		started:    make(chan struct{}),
		joined:     syncx.NewBell(),
		stopClient: cancel,
		committing: make(chan struct{}, 1),
		owned:      map[topicPartition]*partition{},
	}
	r.health.troubles[ofGroup] = fmt.Errorf("joining group %q", s.config.Group)
	var err error
	if r.cluster, err = connect(ctx, s.config.Brokers, r.options()); err != nil {
		cancel()
		return nil, err
	}
	r.budget.start(r.cluster.Client)
	if s.config.ExactlyOnce {
		r.epochs = newEpochs(r)
	}
	return r, nil
}

func (r *reader) options() []kgo.Opt {
	defaults := []kgo.Opt{
		kgo.FetchMaxBytes(8 << 20),
		// A partition that resumes must wait for the fetch that is under way.
		kgo.FetchMaxWait(250 * time.Millisecond),
		// New partitions and topics are noticed only when metadata is refreshed.
		kgo.MetadataMaxAge(30 * time.Second),
	}
	if r.config.UntilCaughtUp { // All that it wants is there, so a longer wait could only delay it.
		defaults = append(defaults, kgo.FetchMaxWait(10*time.Millisecond))
	}
	if r.config.ExactlyOnce {
		defaults = append(defaults, kgo.TransactionTimeout(defaultTransactionTimeout), explicitTransactions())
	}
	own := []kgo.Opt{
		kgo.ConsumerGroup(r.config.Group),
		kgo.DisableAutoCommit(),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(),
		kgo.ConsumeStartOffset(kgo.NewOffset().AtStart()),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.WithPools(new(recordPool)),
		kgo.WithDecompressor(&r.budget),
		kgo.OnPartitionsAssigned(r.onAssigned),
		kgo.OnOffsetsFetched(r.onFetched),
		kgo.AdjustFetchOffsetsFn(r.onPositioned),
		kgo.OnPartitionsRevoked(r.onRevoked),
		kgo.OnPartitionsLost(r.onLost),
		kgo.WithHooks(groupErrorHook(r.onGroupError)),
	}
	if r.pattern != nil {
		// The client cannot be given a pattern later, as it can topics.
		own = append(own, kgo.ConsumeTopics(r.config.Pattern), kgo.ConsumeRegex())
	}
	return slices.Concat(defaults, r.config.Options, own)
}

// start checks the cluster and the topics, and only then subscribes, so that a
// member which cannot work does not disturb the group.
func (r *reader) start(ctx context.Context) error {
	if r.epochs != nil && !r.running.CompareAndSwap(nil, r.epochs) {
		return errors.New("an exactly-once source is open in another pipeline: make a source and its sinks for each")
	}
	if err := r.cluster.reach(ctx); err != nil {
		return classify(err)
	}
	partitions, err := r.subscribed(ctx)
	if r.config.UntilCaughtUp && errors.Is(err, kerr.UnknownTopicOrPartition) {
		return err
	}
	if err == nil && r.epochs != nil {
		err = r.epochs.tx.fence(ctx)
	}
	if err == nil && r.config.UntilCaughtUp {
		r.goals, err = newGoals(ctx, r.cluster, partitions)
	}
	if err == nil && (r.config.EveryInstance || r.config.StartAtEnd) {
		r.origins, err = r.findOrigins(ctx, partitions)
	}
	if err != nil {
		return classify(err)
	}
	close(r.started)
	r.cluster.AddConsumeTopics(r.config.Topics...)

	var loops context.Context
	loops, r.stopLoops = context.WithCancel(r.cluster.Context())
	r.loops.Go(func() { r.health.watch(loops, r.survey) })
	if r.epochs != nil {
		r.loops.Go(func() { r.epochs.run(loops) })
	} else {
		r.loops.Go(func() { r.commitRegularly(loops) })
	}

	ctx, cancel := context.WithTimeout(ctx, usualJoin)
	defer cancel()
	select {
	case <-r.joined:
	case <-ctx.Done():
		r.health.report()
	}
	return nil
}

// subscribed returns the partitions of the source's topics.
func (r *reader) subscribed(ctx context.Context) ([]topicPartition, error) {
	topics, err := r.cluster.describe(ctx, r.config.Topics...)
	if err != nil {
		return nil, err
	}
	excluded, _ := r.cluster.OptValue(kgo.ConsumeExcludeTopics).([]string)
	var partitions []topicPartition
	for _, t := range topics {
		if r.pattern != nil && (t.IsInternal || !r.pattern.MatchString(*t.Topic) || matchesAny(excluded, *t.Topic)) {
			continue
		}
		for _, p := range t.Partitions {
			partitions = append(partitions, topicPartition{*t.Topic, p.Partition})
		}
	}
	if len(partitions) == 0 {
		return nil, fmt.Errorf("no topic matches %q: create one, or correct the pattern: %w", r.Info().Topic, kerr.UnknownTopicOrPartition)
	}
	return partitions, nil
}

// survey checks that the partitions can be read, and updates their lag, which
// fetches do not while the pipeline holds them back.
func (r *reader) survey(ctx context.Context) error {
	if err := r.cluster.reach(ctx); err != nil {
		return err
	}
	all, err := r.subscribed(ctx)
	if err != nil && r.pattern == nil {
		return err
	}
	owned := r.partitions()
	r.feed.SetShared(len(owned) < len(all))
	ends, err := r.cluster.offsets(ctx, lastStable, maps.Keys(owned))
	for tp, end := range ends {
		owned[tp].setEnd(end)
	}
	if r.pattern != nil && errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil // Topics come and go under a pattern.
	}
	return err
}

// partitions returns those that the reader holds now.
func (r *reader) partitions() map[topicPartition]*partition {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.owned)
}

func (r *reader) partition(tp topicPartition) *partition {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.owned[tp]
}

// Read implements [connector.Reader].
func (r *reader) Read(ctx context.Context) error {
	for ctx.Err() == nil {
		if r.goals != nil && r.caughtUp(ctx) {
			return io.EOF
		}
		if r.epochs != nil && r.epochs.room() == 0 {
			r.epochs.hasten(ctx)
			continue
		}
		if idle, err := r.poll(ctx); !idle {
			return err
		}
		for _, p := range r.partitions() {
			p.skipGaps(ctx)
		}
	}
	return ctx.Err()
}

// poll delivers what the client has fetched, or reports that nothing came in time.
func (r *reader) poll(ctx context.Context) (idle bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, idleAfter)
	defer cancel()
	if !r.polls.enter(ctx, cancel) {
		return false, nil
	}
	defer r.polls.leave()

	most := 0 // all that there is
	if r.epochs != nil {
		most = max(1, r.epochs.room())
	}
	fetches := r.cluster.PollRecords(ctx, most)
	fetches.EachError(func(topic string, id int32, cause error) {
		if err == nil {
			err = r.fetchError(ctx, topicPartition{topic, id}, cause)
		}
	})
	if err != nil {
		return false, err
	}
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			r.deliver(topic)
		}
	}
	r.budget.renew(r.cluster.Client)
	return errors.Is(fetches.Err0(), context.DeadlineExceeded), nil
}

func (r *reader) deliver(topic kgo.FetchTopic) {
	for _, fetched := range topic.Partitions {
		if p := r.partition(topicPartition{topic.Topic, fetched.Partition}); p != nil && len(fetched.Records) > 0 {
			if r.epochs != nil {
				r.epochs.count(fetched.Records)
			}
			p.deliver(fetched.Records, fetched.LastStableOffset, topic.TopicID)
		}
	}
}

// fetchError returns the error that stops the source, or nil if the client recovers.
func (r *reader) fetchError(ctx context.Context, tp topicPartition, err error) error {
	if _, ok := errors.AsType[*kgo.ErrGroupSession](err); ok {
		return nil // onGroupError has it.
	}
	if loss, ok := errors.AsType[*kgo.ErrDataLoss](err); ok {
		return outOfRange(r.config.Group, tp, loss.ConsumedTo, err)
	}
	switch {
	case isAny(err, errOverBudget, context.Canceled, context.DeadlineExceeded):
		return nil
	case errors.Is(err, kerr.OffsetOutOfRange):
		if p := r.partition(tp); p != nil {
			return outOfRange(r.config.Group, tp, p.progress().read.Offset, err)
		}
		return nil
	case errors.Is(err, kerr.UnknownTopicID):
		// The client forgets a pattern's topic that stays away, but never reads one that has replaced it.
		if r.pattern != nil && len(r.cluster.identify(ctx, tp.topic)) == 0 {
			return nil
		}
		return fmt.Errorf("%w: %w", deleted(tp.topic), err)
	case isTransient(err):
		r.feed.Logger().Warn("a fetch failed, and will be repeated", "partition", tp.String(), "error", err)
		return nil
	}
	return fmt.Errorf("fetch %v: %w", tp, err)
}

// Close implements [connector.Reader].
func (r *reader) Close(ctx context.Context) (err error) {
	// Cancelling a regular commit first could let it reach the broker after the last one.
	if r.epochs != nil {
		err = r.epochs.close(ctx)
	} else {
		err = r.commitPersistently(ctx)
	}
	r.stopLoops()
	r.disconnect(ctx)
	r.loops.Wait()
	return err
}

// disconnect leaves the group, commits nothing more, and closes the client.
func (r *reader) disconnect(ctx context.Context) {
	for _, p := range r.partitions() {
		r.release(p)
	}
	select {
	case <-r.started:
		ctx, cancel := context.WithTimeout(ctx, leaveTimeout)
		defer cancel()
		_ = r.cluster.LeaveGroupContext(ctx) // Otherwise the session times out.
		if r.config.EveryInstance {
			r.deleteGroup(ctx)
		}
	default:
	}
	r.stopClient()
	r.cluster.Close()
	if r.epochs != nil {
		r.epochs.tx.close()
		r.running.CompareAndSwap(r.epochs, nil)
	}
}
