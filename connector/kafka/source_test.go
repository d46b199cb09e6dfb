package kafka_test

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector/internal/rig"
	"github.com/braid-go/braid/internal/kafkatest"
)

// holdAll returns a handler that leaves each message unsettled, and their shares.
func holdAll() (handler, <-chan *ack.Staged) {
	held := make(chan *ack.Staged, 1024)
	return func(_ context.Context, m msg) error {
		held <- m.StageAck()
		return nil
	}, held
}

func (f *fixture) deleteBefore(offset int64) {
	var before kadm.Offsets
	before.AddOffset(f.topic, 0, offset, -1)
	deleted, err := f.Admin.DeleteRecords(f.Context(), before)
	require.NoError(f.t, errors.Join(err, deleted.Error()))
}

func TestCommitStaysAtTheFailedRecord(t *testing.T) {
	f := setUp(t, 1)
	f.Produce(f.topic, kafkatest.Numbered(10, 1)...)
	boom := errors.New("boom")

	err := f.Run(read(f.sourceConfig()), consume(func(_ context.Context, m msg) error {
		if incoming(m).Offset == 5 {
			return boom
		}
		return nil
	}))

	require.ErrorIs(t, err, boom)
	assert.ErrorContains(t, err, "kafka "+f.topic+"[0]@5")
	assert.Equal(t, offsets{0: 5}, f.committed())
	assert.Equal(t, rig.Numbers(5, 10), f.rest())
}

func TestOffsetsWithGapsAckedInReverse(t *testing.T) {
	t.Parallel()
	f := setUpOn(t, kafkatest.NewFake(t), 1, "cleanup.policy=compact")
	for _, key := range []string{"a", "b", "b", "b", "b", "b", "b", "c"} {
		f.Produce(f.topic, kgo.KeyStringRecord(key, key))
	}
	f.Fake.Compact()
	require.Len(t, f.Read(f.topic), 3)
	hold, held := holdAll()
	p := f.Join(read(f.sourceConfig()), consume(hold))
	at0, at6, at7 := rig.Receive(t, held), rig.Receive(t, held), rig.Receive(t, held)

	at7.Ack()
	at6.Ack()
	assert.Zero(t, p.Stats().Stage("read").Committed)
	assert.Empty(t, f.committed())
	at0.Ack()
	f.awaitCommitted(offsets{0: 8})
}

func TestMarkersAreCommittedAndAbortedRecordsHidden(t *testing.T) {
	f := setUp(t, 1)
	f.begin("a", "b").end(kgo.TryCommit)
	f.begin("aborted").end(kgo.TryAbort)
	hold, held := holdAll()
	p := f.Join(read(f.sourceConfig()), consume(hold))
	a, b := rig.Receive(t, held), rig.Receive(t, held)

	a.Ack()
	f.awaitCommitted(offsets{0: 1})
	assert.EqualValues(t, 4, p.Stats().Stage("read").Lag)
	b.Ack()
	f.awaitCommitted(offsets{0: 5})

	f.begin("aborted later").end(kgo.TryAbort)
	f.awaitCommitted(offsets{0: 7})
	assert.Zero(t, p.Stats().Stage("read").Lag)
	assert.Empty(t, held)
}

func TestLagGrowsWhilePaused(t *testing.T) {
	f := setUp(t, 2)
	p := f.Join(read(f.sourceConfig()).InFlight(4, 0), consume(new(rig.Seen).Add))
	p.Pause()
	for range 3 {
		f.Produce(f.topic, kafkatest.Numbered(10, 2)...)
	}
	rig.Eventually(t, func() bool { return p.Stats().Stage("read").Lag == 30 })
	p.Resume()
	rig.Eventually(t, func() bool { return p.Stats().Stage("read").Lag == 0 })
}

func TestOffsetOutOfRangeStops(t *testing.T) {
	for name, committed := range map[string]int64{"below the start": 2, "beyond the end": 11} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, 1)
			f.Produce(f.topic, kafkatest.Numbered(10, 1)...)
			f.deleteBefore(5)
			f.Commit(f.group, f.topic, offsets{0: committed})
			var got rig.Seen

			err := f.Run(read(f.finite()), consume(got.Add))

			require.ErrorIs(t, err, kerr.OffsetOutOfRange)
			assert.ErrorContains(t, err, "reset the group's offset")
			assert.Empty(t, got.All())
			assert.Equal(t, offsets{0: committed}, f.committed())
		})
	}
}

func TestNewGroupStartsAtTheEarliestOffset(t *testing.T) {
	f := setUp(t, 1)
	f.Produce(f.topic, kafkatest.Numbered(10, 1)...)
	f.deleteBefore(5)
	assert.Equal(t, rig.Numbers(5, 10), f.rest())
}

func TestStartAtEndSkipsOnlyOnce(t *testing.T) {
	f := setUp(t, 1)
	f.Produce(f.topic, kafkatest.Records("old")...)
	config := f.finite()
	config.StartAtEnd = true
	var got rig.Seen

	require.NoError(t, f.Run(read(config), consume(got.Add)))
	f.Produce(f.topic, kafkatest.Records("new")...)
	require.NoError(t, f.Run(read(config), consume(got.Add)))

	assert.Equal(t, []string{"new"}, got.Values())
}

func TestSeveralTopics(t *testing.T) {
	f := setUp(t, 1)
	other := f.Topic(1)
	f.Produce(f.topic, kafkatest.Records("a")...)
	f.Produce(other, kafkatest.Records("b")...)
	config := f.finite()
	config.Topics = append(config.Topics, other)
	var got rig.Seen

	require.NoError(t, f.Run(read(config), consume(got.Add)))

	assert.ElementsMatch(t, []string{"a", "b"}, got.Values())
	assert.Equal(t, offsets{0: 1}, f.Committed(f.group, other))
}

func TestPatternFindsLaterTopics(t *testing.T) {
	f := setUp(t, 1)
	f.Produce(f.topic, kafkatest.Records("unmatched")...)
	config := f.sourceConfig(kgo.MetadataMaxAge(100 * time.Millisecond))
	config.Topics, config.Pattern = nil, "^"+regexp.QuoteMeta(f.topic)+"-"
	var got rig.Seen
	p := f.Start(read(config), consume(got.Add))
	f.AwaitOutage(p, "no topic matches")

	for i, name := range []string{"a", "b"} {
		f.CreateTopic(f.topic+"-"+name, 1)
		f.Produce(f.topic+"-"+name, kafkatest.Records(name)...)
		got.Await(t, i+1)
	}

	require.NoError(t, f.Stop(p))
	assert.Equal(t, []string{"a", "b"}, got.Values())
}

func TestMissingSourceTopic(t *testing.T) {
	f := setUp(t, 1)
	f.topic = kafkatest.Name("missing")
	require.ErrorContains(t, f.Run(read(f.finite()), consume(new(rig.Seen).Add)), "does not exist")

	p := f.Start(read(f.sourceConfig()), consume(new(rig.Seen).Add))
	f.AwaitOutage(p, `topic "`+f.topic+`" does not exist`)
	f.CreateTopic(f.topic, 1)
	f.Produce(f.topic, kafkatest.Records("a")...)
	f.awaitCommitted(offsets{0: 1})
}

func TestCaughtUpLeavesLaterRecords(t *testing.T) {
	f := setUp(t, 4) // The last stays empty, and the third is committed already.
	f.Produce(f.topic, kafkatest.Numbered(6, 3)...)
	f.Commit(f.group, f.topic, offsets{2: 2})
	hold, held := holdAll()
	p := f.Join(read(f.finite()), consume(hold))

	f.Produce(f.topic, kafkatest.Numbered(8, 4)...)
	for range 4 {
		rig.Receive(t, held).Ack()
	}

	require.NoError(t, f.Wait(p))
	assert.Empty(t, held)
	assert.Equal(t, offsets{0: 2, 1: 2, 2: 2}, f.committed())
	assert.Len(t, f.rest(), 8)
	assert.Empty(t, f.rest())
}

func TestCaughtUpOnLogsThatEndWithoutARecord(t *testing.T) {
	for name, test := range map[string]struct {
		prepare func(*fixture)
		want    []string
		end     offsets
	}{
		"empty": {prepare: func(*fixture) {}, end: offsets{}},
		"all deleted": {prepare: func(f *fixture) {
			f.Produce(f.topic, kafkatest.Records("a")...)
			f.deleteBefore(1)
		}, end: offsets{}},
		"a marker": {prepare: func(f *fixture) {
			f.begin("a").end(kgo.TryCommit)
			f.begin("aborted").end(kgo.TryAbort)
		}, want: []string{"a"}, end: offsets{0: 4}},
		"aborted records, whose marker is behind an open transaction": {prepare: func(f *fixture) {
			f.Produce(f.topic, kafkatest.Records("a")...)
			aborted := f.begin("aborted")
			f.begin("open")
			aborted.end(kgo.TryAbort)
		}, want: []string{"a"}, end: offsets{0: 2}},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, 1)
			test.prepare(f)
			assert.Equal(t, test.want, f.rest())
			assert.Equal(t, test.end, f.committed())
		})
	}
}

func TestCaughtUpWaitsForAnotherMemberAndTakesOver(t *testing.T) {
	f := setUp(t, 2)
	var got rig.Seen
	idle := f.Join(read(f.sourceConfig()), consume(got.Add))
	idle.Pause()
	f.Produce(f.topic, kafkatest.Numbered(10, 2)...)

	p := f.Start(read(f.finite()), consume(got.Add))
	rig.Eventually(t, func() bool { return len(f.committed()) == 1 })
	assert.True(t, p.Health().Live, "ended although a partition is unread")
	require.NoError(t, f.Stop(idle))

	require.NoError(t, f.Wait(p))
	assert.ElementsMatch(t, rig.Numbers(0, 10), got.Values())
	assert.Equal(t, offsets{0: 5, 1: 5}, f.committed())
}

func TestCaughtUpMembersEndTogether(t *testing.T) {
	f := setUp(t, 4)
	f.Produce(f.topic, kafkatest.Numbered(1000, 4)...)
	var got rig.Seen
	a, b := f.Start(read(f.finite()), consume(got.Add)), f.Start(read(f.finite()), consume(got.Add))

	require.NoError(t, f.Wait(a))
	assert.Equal(t, f.Ends(f.topic), f.committed())
	require.NoError(t, f.Wait(b))
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(got.Values()))), 1000)
}
