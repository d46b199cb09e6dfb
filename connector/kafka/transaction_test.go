package kafka_test

import (
	"context"
	"net"
	"strconv"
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
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/topology"
)

// outcomes returns a handler that reports how each message has ended.
func outcomes() (handler, <-chan ack.Outcome) {
	ended := make(chan ack.Outcome, 16)
	return func(_ context.Context, m msg) error {
		m.OnSettled(func(o ack.Outcome) { ended <- o })
		return nil
	}, ended
}

func TestExactlyOnceAcrossCutConnections(t *testing.T) {
	f := setUp(t, 3)
	to := f.Topic(3)
	var link kafkatest.Link
	p := f.Join(copying(f.sourceConfig(link.Option(), kgo.TransactionTimeout(2*time.Second)), through(pass), to)...)
	stop := f.flow(3)
	for i := range 4 {
		before := f.committed()[0]
		rig.Eventually(t, func() bool { return f.committed()[0] > before })
		if i%2 == 0 {
			link.SwallowProduceReplies()
			rig.Eventually(t, link.Swallowed)
		}
		if link.Cut(); i == 3 {
			f.AwaitOutage(p, "")
		}
		link.Restore()
	}
	stop()
	f.assertCopied(to)
	require.NoError(t, f.Stop(p))
}

func TestExactlyOnceAcrossABrokerRestart(t *testing.T) {
	t.Parallel()
	dir, topic, to := kfake.DataDir(t.TempDir()), kafkatest.Name("from"), kafkatest.Name("to")
	first := kfake.MustCluster(dir, kfake.NumBrokers(1), kfake.SeedTopics(1, topic, to))
	defer first.Close()
	_, address, _ := net.SplitHostPort(first.ListenAddrs()[0])
	port, _ := strconv.Atoi(address)
	client, err := kgo.NewClient(kgo.SeedBrokers(first.ListenAddrs()...), kgo.DefaultProduceTopic(topic))
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, client.ProduceSync(t.Context(), kafkatest.Numbered(10, 1)...).FirstErr())

	f := &fixture{Cluster: &kafkatest.Cluster{Brokers: first.ListenAddrs()}, Pipelines: rig.New(t), t: t, topic: topic, group: kafkatest.Name("group")}
	g := gateAt("5")
	p := f.Start(copying(f.sourceConfig(), through(g.handle), to)...)
	rig.Eventually(t, func() bool { return p.Stats().Stage("write").Succeeded == 5 })
	first.Close()
	close(g.open)
	f.AwaitOutage(p, "")

	f.Cluster = kafkatest.NewFake(t, dir, kfake.Ports(port))
	f.assertCopied(to)
	require.NoError(t, f.Stop(p))
}

func TestFencedProducerIsReplaced(t *testing.T) {
	for name, held := range map[string]string{"before a write": "1", "before the commit": "dropped"} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, 1)
			f.Produce(f.topic, kafkatest.Records("0", "1", "dropped")...)
			to, g := f.Topic(1), gateAt(held)
			p := f.Start(copying(f.sourceConfig(kgo.InstanceID("one")), topology.Filter("hold", in, out, func(m msg) bool {
				return g.handle(t.Context(), m) == nil && string(m.Payload) != "dropped"
			}), to)...)
			rig.Receive(t, g.reached)
			f.Await(to, map[string]int{"1": 1, "dropped": 2}[held])

			_, _, err := f.Client(kgo.TransactionalID(f.group + "-one-writes")).ProducerID(f.Context())
			require.NoError(t, err)
			close(g.open)

			f.awaitCommitted(offsets{0: 3})
			require.NoError(t, f.Stop(p))
			assert.Equal(t, []string{"0", "1"}, f.output(to))
		})
	}
}

func TestStaticMemberAbortsWhatItsPredecessorLeftOpen(t *testing.T) {
	f := setUp(t, 1)
	to := f.Topic(1)
	killed := f.Client(kgo.TransactionalID(f.group+"-one-writes"), kgo.TransactionTimeout(10*time.Minute), kgo.DefaultProduceTopic(to))
	require.NoError(t, killed.BeginTransaction())
	require.NoError(t, killed.ProduceSync(f.Context(), kafkatest.Records("a")...).FirstErr())
	f.Produce(f.topic, kafkatest.Records("a")...)

	f.Start(copying(f.sourceConfig(kgo.InstanceID("one")), through(pass), to)...)
	f.assertCopied(to)
}

func TestExpelledMemberCommitsNothing(t *testing.T) {
	f := setUp(t, 1)
	f.Produce(f.topic, kafkatest.Numbered(10, 1)...)
	to, g := f.Topic(1), gateAt("5")
	eager := kgo.Balancers(kgo.RangeBalancer()) // A cooperative member sends a heartbeat soon after it joins.
	unaware := f.sourceConfig(eager, kgo.HeartbeatInterval(time.Minute), kgo.SessionTimeout(3*time.Minute), kgo.TransactionTimeout(time.Minute))
	unaware.RevokeTimeout = time.Minute
	zombie := f.Start(copying(unaware, through(g.handle), to)...)
	f.Await(to, 5)
	groups, err := f.Admin.DescribeGroups(f.Context(), f.group)
	require.NoError(t, err)
	leave := kmsg.NewPtrLeaveGroupRequest()
	leave.Group, leave.Members = f.group, []kmsg.LeaveGroupRequestMember{{MemberID: groups[f.group].Members[0].MemberID}}
	_, err = leave.RequestWith(f.Context(), f.Client())
	require.NoError(t, err)

	f.Start(copying(f.sourceConfig(eager), through(pass), to)...)
	f.awaitCommitted(offsets{0: 10})
	close(g.open)
	rig.Eventually(t, func() bool { return zombie.Stats().Stage("write").Succeeded >= 10 })

	require.NoError(t, f.Stop(zombie))
	f.assertCopied(to)
}

func TestUnknownResultOfACommitIsLookedUp(t *testing.T) {
	for name, committed := range map[string]bool{"committed": true, "aborted": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := setUpOn(t, kafkatest.NewFake(t), 1)
			f.Produce(f.topic, kafkatest.Records("a")...)
			to, relay := f.Topic(1), f.Client()
			var taken atomic.Bool
			f.Fake.ControlKey(int16(kmsg.EndTxn), func(req kmsg.Request) (kmsg.Response, error, bool) {
				if taken.Swap(true) {
					return nil, nil, false
				}
				resp := req.ResponseKind().(*kmsg.EndTxnResponse)
				if resp.ErrorCode = kerr.UnknownServerError.Code; committed {
					f.Fake.SleepControl(func() { _, _ = relay.Request(context.Background(), new(*req.(*kmsg.EndTxnRequest))) })
				}
				return resp, nil, true
			})
			handle, ended := outcomes()

			require.NoError(t, f.Run(copying(f.finite(), through(handle), to)...))

			f.assertCopied(to)
			if !committed {
				assert.Equal(t, ack.Abandoned, rig.Receive(t, ended).Status)
			}
			assert.Equal(t, ack.Succeeded, rig.Receive(t, ended).Status)
			assert.Empty(t, ended)
		})
	}
}

func TestRefusedTransactionalIDStopsThePipeline(t *testing.T) {
	t.Parallel()
	f := setUpOn(t, kafkatest.NewFake(t), 1)
	f.Fake.ControlKey(int16(kmsg.InitProducerID), func(req kmsg.Request) (kmsg.Response, error, bool) {
		resp := req.ResponseKind().(*kmsg.InitProducerIDResponse)
		resp.ErrorCode = kerr.TransactionalIDAuthorizationFailed.Code
		return resp, nil, true
	})
	assert.ErrorIs(t, f.Run(copying(f.sourceConfig(), through(pass), f.Topic(1))...), kerr.TransactionalIDAuthorizationFailed)
}
