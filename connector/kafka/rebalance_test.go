package kafka_test

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// impatient is a source that gives up on its records at once in a rebalance.
func (f *fixture) impatient(options ...kgo.Opt) kafka.SourceConfig {
	config := f.sourceConfig(options...)
	config.RevokeTimeout = 10 * time.Millisecond
	return config
}

// visit lets a member join the group, take a partition and leave, having read nothing.
func (f *fixture) visit(options ...kgo.Opt) {
	f.t.Helper()
	assigned := make(chan struct{})
	signal := sync.OnceFunc(func() { close(assigned) })
	visitor := f.Client(append(options,
		kgo.ConsumerGroup(f.group), kgo.ConsumeTopics(f.topic), kgo.DisableAutoCommit(), kgo.HeartbeatInterval(100*time.Millisecond),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			if len(partitions[f.topic]) > 0 {
				signal()
			}
		}))...)
	rig.Receive(f.t, assigned)
	visitor.Close()
}

func TestOldAcksDoNothingAfterManyRebalances(t *testing.T) {
	for name, test := range map[string]struct {
		balancer kgo.GroupBalancer
		visits   int
	}{
		"cooperative": {kgo.CooperativeStickyBalancer(), 20},
		"eager":       {kgo.RangeBalancer(), 5},
	} {
		t.Run(name, func(t *testing.T) {
			const records = 4000
			f := setUp(t, 4)
			f.Produce(f.topic, kafkatest.Numbered(records, 4)...)
			type share struct {
				*ack.Staged
				from kafka.Incoming
			}
			var (
				mu      sync.Mutex
				held    []share
				flowing bool
				acked   = map[int32]map[int64]bool{0: {}, 1: {}, 2: {}, 3: {}}
			)
			finish := func(s share) {
				acked[s.from.Partition][s.from.Offset] = true
				s.Ack()
			}
			p := f.Join(read(f.impatient(kgo.Balancers(test.balancer))).InFlight(40, 0), consume(func(_ context.Context, m msg) error {
				mu.Lock()
				defer mu.Unlock()
				if s := (share{m.StageAck(), incoming(m)}); flowing {
					finish(s)
				} else {
					held = append(held, s)
				}
				return nil
			}))
			release := func(flow bool) {
				mu.Lock()
				defer mu.Unlock()
				for _, s := range slices.Backward(held) {
					finish(s)
				}
				held, flowing = nil, flow
			}

			last := offsets{}
			for range test.visits {
				f.visit(kgo.Balancers(test.balancer))
				release(false)
				now := f.committed()
				for partition := range int32(4) {
					require.GreaterOrEqual(t, now[partition], last[partition], "a commit fell")
					for offset := range now[partition] {
						mu.Lock()
						done := acked[partition][offset]
						mu.Unlock()
						require.True(t, done, "offset %d was committed unfinished", offset)
					}
				}
				last = now
			}
			release(true)

			f.awaitCommitted(f.Ends(f.topic))
			require.NoError(t, f.Stop(p))
			for offsets := range maps.Values(acked) {
				assert.Len(t, offsets, records/4)
			}
		})
	}
}

func TestLateAckDoesNotCommitForTheNextTenure(t *testing.T) {
	f := setUp(t, 1)
	f.Produce(f.topic, kafkatest.Records("a")...)
	f.Config.DrainTimeout = time.Millisecond
	eager := kgo.Balancers(kgo.RangeBalancer())
	hold, held := holdAll()
	p := f.Join(read(f.impatient(eager)), consume(hold))
	old := rig.Receive(t, held)

	// A member of another topic makes the partition leave and come back.
	f.Client(kgo.ConsumerGroup(f.group), kgo.ConsumeTopics(f.Topic(1)), eager)
	rig.Receive(t, held)
	old.Ack()

	require.ErrorIs(t, f.Stop(p), ack.ErrAbandoned)
	assert.Empty(t, f.committed())
}

func TestRevocationCommitsWhatIsFinished(t *testing.T) {
	f := setUp(t, 2)
	f.Produce(f.topic, kafkatest.Numbered(10, 2)...)
	config := f.sourceConfig()
	config.CommitInterval = time.Hour
	var got rig.Seen
	f.Join(read(config), consume(got.Add))
	got.Await(t, 10)

	f.visit()

	assert.NotEmpty(t, f.committed())
	for _, offset := range f.committed() {
		assert.EqualValues(t, 5, offset)
	}
}

func TestLostPartitionsCommitNothing(t *testing.T) {
	t.Parallel()
	f := setUpOn(t, kafkatest.NewFake(t), 1)
	f.Produce(f.topic, kafkatest.Numbered(3, 1)...)
	config := f.sourceConfig()
	config.CommitInterval = time.Hour
	var got rig.Seen
	f.Join(read(config), consume(got.Add))
	got.Await(t, 3)

	f.Fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.IllegalGeneration})

	got.Await(t, 6)
	assert.Empty(t, f.committed())
}

// clientOf is a hook that keeps the client it is given to.
type clientOf struct{ atomic.Pointer[kgo.Client] }

func (c *clientOf) OnNewClient(client *kgo.Client) { c.Store(client) }

func TestPausedPartitionLeavesAndComesBack(t *testing.T) {
	f := setUp(t, 2)
	f.Produce(f.topic, kafkatest.Numbered(200, 1)...)
	var (
		client  clientOf
		flowing atomic.Bool
	)
	eager := kgo.Balancers(kgo.RangeBalancer())
	f.Join(read(f.impatient(eager, kgo.WithHooks(&client))).InFlight(8, 0), consume(func(_ context.Context, m msg) error {
		if incoming(m).Partition == 0 && !flowing.Load() {
			m.StageAck()
		}
		return nil
	}))
	rig.Eventually(t, func() bool { return len(client.Load().PauseFetchPartitions(nil)) > 0 })
	f.Produce(f.topic, &kgo.Record{Partition: 1})
	f.awaitCommitted(offsets{1: 1})

	flowing.Store(true)
	f.visit(eager)

	f.Produce(f.topic, kafkatest.Records("more")...)
	f.awaitCommitted(offsets{0: 201, 1: 1})
}

func TestStuckHandlerDoesNotHoldUpARebalance(t *testing.T) {
	f := setUp(t, 4)
	f.Config.DrainTimeout = time.Millisecond
	f.Produce(f.topic, kgo.KeyStringRecord("stuck", "stuck"))
	stuck := make(chan struct{}, 8)
	handle := consume(func(ctx context.Context, m msg) error {
		if string(m.Payload) == "stuck" {
			stuck <- struct{}{}
			<-ctx.Done()
		}
		return nil
	}).Concurrency(4)
	eager := kgo.Balancers(kgo.RangeBalancer()) // so that the stuck partition is revoked
	f.Join(read(f.impatient(eager)), handle)
	rig.Receive(t, stuck)

	f.Join(read(f.impatient(eager)), handle)

	f.Produce(f.topic, kafkatest.Numbered(4, 4)[1:]...)
	f.awaitCommitted(offsets{1: 1, 2: 1, 3: 1})
}

func TestHalfFilledBatchIsFlushedWhenAMemberJoins(t *testing.T) {
	f := setUp(t, 4)
	f.Produce(f.topic, kafkatest.Numbered(8, 4)...)
	to, taken := f.Topic(1), topology.NewChannel[[]byte]("taken")
	var got rig.Seen
	member := func() []topology.AnyStage {
		return []topology.AnyStage{
			read(f.sourceConfig()),
			topology.MapMessage("note", in, taken, func(ctx context.Context, m msg) (msg, error) { return m, got.Add(ctx, m) }),
			topology.Batch("join", taken, out, topology.Batching{Count: 100, Wait: time.Hour},
				func(_ context.Context, b message.Batch[[]byte]) ([]byte, error) {
					return bytes.Join(b.Payloads(), []byte(" ")), nil
				}),
			write(out, f.sink(to)),
		}
	}
	first := f.Join(member()...)
	got.Await(t, 8)

	second := f.Join(member()...)
	f.Await(to, 1)
	require.NoError(t, errors.Join(f.Stop(first), f.Stop(second)))

	assert.Equal(t, f.Ends(f.topic), f.committed())
	assert.ElementsMatch(t, rig.Numbers(0, 8), strings.Fields(strings.Join(kafkatest.Values(f.Read(to)), " ")))
}
