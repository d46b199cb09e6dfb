package pipeline_test

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

type total = topology.Windowed[int]

var (
	totals = topology.NewChannel[total]("totals")
	late   = topology.NewChannel[int]("late")
	// dawn is the time of the tests' events: long before a bubble's present.
	dawn = time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC)
)

func add(sum, n int) int { return sum + n }

func event(key string, second, n int) message.Record {
	return message.Record{Key: []byte(key), Value: fmt.Append(nil, n), Time: dawn.Add(time.Duration(second) * time.Second)}
}

// results keeps what a window stage puts out.
type results struct {
	mu     sync.Mutex
	totals []string
	late   []int
}

func (r *results) of(topic *memory.Topic, w topology.Windows[int]) []topology.AnyStage {
	w.Late = late
	return []topology.AnyStage{
		topology.Read("read", topic.Source(), ints, in),
		topology.Aggregate("sum", in, totals, w, add),
		topology.Consume("totals", totals, func(_ context.Context, m message.Message[total]) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.totals = append(r.totals, fmt.Sprintf("%s %v-%v %d", m.Key(), m.Time().Sub(dawn), m.Payload.End.Sub(dawn), m.Payload.Value))
			return nil
		}),
		topology.Consume("late", late, func(_ context.Context, m msg) error {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.late = append(r.late, m.Payload)
			return nil
		}),
	}
}

func (r *results) take() (totals []string, late []int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	totals, late, r.totals, r.late = r.totals, r.late, nil, nil
	return totals, late
}

func TestAWindowClosesAfterItsGraceAndAStopLeavesOpenOnesUncommitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topic, r := memory.NewTopic("events"), &results{}
		stages := r.of(topic, topology.Windows[int]{Size: 10 * time.Second, Grace: 5 * time.Second, Idle: time.Hour})
		topic.Append(event("a", 1, 1), event("b", 2, 2), event("a", 11, 4), event("a", 9, 8), event("a", 15, 16), event("a", 3, 32))
		p := start(t, stages...)
		settle()
		p.Stop()
		require.NoError(t, p.Wait())
		emitted, missed := r.take()
		assert.Equal(t, []string{"a 0s-10s 9", "b 0s-10s 2"}, emitted)
		assert.Equal(t, []int{32}, missed)
		assert.EqualValues(t, 2, topic.Committed(), "the first record of the open window")

		topic.Append(event("a", 25, 64))
		topic.Close()
		require.NoError(t, start(t, stages...).Wait())
		emitted, _ = r.take()
		assert.Equal(t, []string{"a 10s-20s 20"}, emitted, "the record at 9 s is read again, and reopens nothing")
	})
}

func TestASlidingWindowCountsAMessageInEach(t *testing.T) {
	topic, r := memory.NewTopic("events"), &results{}
	topic.Append(event("a", 1, 1), event("a", 6, 2), event("a", 4, 4), event("a", 100, 0))
	topic.Close()
	require.NoError(t, start(t, r.of(topic, topology.Windows[int]{Size: 10 * time.Second, Slide: 5 * time.Second})...).Wait())
	emitted, missed := r.take()
	assert.Equal(t, []string{"a -5s-5s 1", "a 0s-10s 7", "a 5s-15s 2"}, emitted)
	assert.Equal(t, []int{4}, missed, "it missed the first window")
}

func TestAnIdlePartitionClosesItsWindowsButAPausedOneDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		topic, r := memory.NewTopic("events"), &results{}
		topic.Append(event("a", 1, 1))
		p := start(t, r.of(topic, topology.Windows[int]{Size: 10 * time.Second})...)
		time.Sleep(50 * time.Second)
		p.Pause()
		time.Sleep(time.Hour)
		emitted, _ := r.take()
		assert.Empty(t, emitted)

		p.Resume()
		time.Sleep(2 * time.Minute)
		emitted, _ = r.take()
		assert.Equal(t, []string{"a 0s-10s 1"}, emitted)
		assert.EqualValues(t, 1, topic.Committed())

		topic.Append(event("a", 2, 2), event("a", 12, 4))
		time.Sleep(2 * time.Minute)
		emitted, missed := r.take()
		assert.Equal(t, []string{"a 10s-20s 4"}, emitted, "the clock closed only what was open")
		assert.Equal(t, []int{2}, missed)
	})
}

func TestAWindowRefusesWhatWouldMakeItWrong(t *testing.T) {
	minute := topology.Windows[int]{Size: time.Minute, Late: late}
	for want, record := range map[string]message.Record{
		"has no time":   {Key: []byte("a"), Value: []byte("1")},
		"has no key":    {Value: []byte("1"), Time: dawn},
		"in the future": {Key: []byte("a"), Value: []byte("1"), Time: time.Now().Add(48 * time.Hour)},
	} {
		topic := memory.NewTopic("events")
		topic.Append(record)
		assert.ErrorContains(t, start(t, new(results).of(topic, minute)...).Wait(), want)
	}

	topic := memory.NewTopic("events")
	topic.Append(event("a", 1, 1), event("a", 61, 1))
	topic.Close()
	require.NoError(t, start(t, new(results).of(topic, minute)...).Wait())
	assert.ErrorContains(t, start(t, new(results).of(topic, topology.Windows[int]{Size: time.Hour})...).Wait(), "have Size 1m0s")

	stages, window := new(results).of(topic, minute), topology.Aggregate("sum", in, totals, minute, add)
	for want, change := range map[string][2]topology.AnyStage{
		"could span partitions":   {stages[0], window.Key(func(int) string { return "" })},
		"stores its watermark":    {new(fakeSource).stage(), window},
		"cannot have Concurrency": {stages[0], window.Concurrency(2)},
		"needs a Late channel":    {stages[0], topology.Aggregate("sum", in, totals, topology.Windows[int]{Size: 1}, add)},
	} {
		_, err := topology.New(change[0], change[1], stages[2], stages[3])
		assert.ErrorContains(t, err, want)
	}
}

// checkpointing is a source that says that it stores checkpoints.
type checkpointing struct{ fakeSource }

func (*checkpointing) Info() connector.Info { return connector.Info{System: "fake", Checkpoints: true} }

// eventLog is one partition of a broker. Commits reach it only when the test flushes them.
type eventLog struct {
	records connector.RecordSlice

	mu                        sync.Mutex
	committed, finished, stop int64
	stored, state             string
}

func (l *eventLog) locked(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

func (l *eventLog) flush() {
	l.locked(func() { l.committed, l.stored = min(l.finished, l.stop), l.state })
}

// tenure assigns the partition, and returns what delivers its next n records.
func (l *eventLog) tenure(feed connector.Feed, id int) (a connector.Assignment, deliver func(n int)) {
	l.locked(func() { l.finished, l.stop, l.state = l.committed, math.MaxInt64, l.stored })
	a = feed.Assign(connector.Partition{ID: int32(id), Checkpoint: func(limit int64, state string) {
		l.locked(func() { l.stop, l.state = limit, state })
	}})
	a.Restore(l.stored)
	next := int(l.committed)
	return a, func(n int) {
		first := next
		next = min(next+n, len(l.records))
		a.Deliver(connector.Batch{Records: l.records[first:next], Commit: func(n int) { l.locked(func() { l.finished = int64(first + n) }) }})
	}
}

func TestWindowsAreRightAfterAnyCrashOrRebalance(t *testing.T) {
	for seed := range uint64(320) {
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) { crashWindows(t, rand.New(rand.NewPCG(seed, 2))) })
	}
}

func crashWindows(t *testing.T, r *rand.Rand) {
	const perPartition, size = 120, 10
	slide, grace, workers := pick(r, 10, 10, 5, 4), pick(r, 0, 6, 15), pick(r, 1, 1, 4)
	disorder := grace + 1 + pick(r, 0, 12) // with 12, some messages are late

	// The truth, by the rule alone. A message's value is its number, from 1.
	type slot struct {
		key   string
		start int
	}
	want, wantLate, logs := map[slot]int{}, map[int]bool{}, []*eventLog{{}, {}}
	for id, log := range logs {
		latest := math.MinInt32
		for i := range perPartition + 1 {
			n, key, at := 1+id*1000+i, fmt.Sprint(id, r.IntN(3)), 100+i-r.IntN(disorder)
			if i == perPartition {
				n, at = 0, 1000 // closes all the others
			}
			for start := at - at%slide; n > 0 && start+size > at; start -= slide {
				if start+size > latest-grace {
					want[slot{key, start}] += n
				} else {
					wantLate[n] = true
				}
			}
			latest = max(latest, at)
			record := event(key, at, n)
			record.Time, record.Origin = time.Unix(int64(at), 0), message.Origin{System: "fake", Partition: int32(id), Offset: int64(i)}
			log.records = append(log.records, record)
		}
	}

	var mu sync.Mutex
	got, gotLate := map[slot]int{}, map[int]bool{}
	work := func(ctx context.Context, n int, effect func()) error {
		if err := takes(time.Duration(hash(uint64(n))%4)*time.Millisecond)(ctx, nil); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		effect()
		return nil
	}
	for life, last := 0, false; !last; life++ {
		src := &checkpointing{}
		p := startWith(t, pipeline.Config{DrainTimeout: time.Nanosecond},
			topology.Read("read", src, ints, in).InFlight(pick(r, 1, 7, 0), 0),
			topology.Map("work", in, mid, func(ctx context.Context, n int) (int, error) { return n, work(ctx, n, func() {}) }).Concurrency(workers),
			topology.Aggregate("sum", mid, totals, topology.Windows[int]{
				Size: size * time.Second, Slide: time.Duration(slide) * time.Second, Grace: time.Duration(grace) * time.Second, Late: late, Idle: time.Hour,
			}, add),
			topology.Consume("totals", totals, func(ctx context.Context, m message.Message[total]) error {
				return work(ctx, m.Payload.Value, func() {
					s := slot{m.Payload.Key, int(m.Payload.Start.Unix())}
					assert.Equal(t, want[s], m.Payload.Value, "a partial total for %v", s)
					got[s] = m.Payload.Value
				})
			}).Concurrency(pick(r, 1, 3)),
			topology.Consume("late", late, func(ctx context.Context, m msg) error {
				return work(ctx, m.Payload, func() { gotLate[m.Payload] = true })
			}).Buffer(4))
		require.NoError(t, p.WaitReady(t.Context()))

		assignments, deliver := make([]connector.Assignment, 2), make([]func(int), 2)
		for id, log := range logs {
			assignments[id], deliver[id] = log.tenure(src.feed, id)
		}
		for range 25 {
			id := r.IntN(2)
			deliver[id](1 + r.IntN(12))
			time.Sleep(time.Duration(r.IntN(20)) * time.Millisecond)
			if r.IntN(3) == 0 {
				logs[id].flush()
			}
			if r.IntN(15) == 0 { // a rebalance, which may be too short to commit
				assignments[id].Revoke(within(t, time.Duration(r.IntN(3))*5*time.Millisecond))
				if r.IntN(2) == 0 {
					logs[id].flush()
				}
				assignments[id], deliver[id] = logs[id].tenure(src.feed, id)
			}
		}
		if last = life == 3; last {
			for id, log := range logs {
				deliver[id](math.MaxInt32)
				require.NoError(t, src.feed.Drain(t.Context()))
				log.flush()
				assert.EqualValues(t, perPartition, log.committed, "only the last record's window is open")
			}
		}
		p.Stop() // with no time to drain and no commit: a crash
		<-p.Done()
	}
	assert.Equal(t, want, got)
	assert.Equal(t, wantLate, gotLate)
}

// endless is records that are made when they are asked for, over 1,000 keys.
type endless struct{ first, n int }

var endlessKeys = func() (keys [1000][]byte) {
	for i := range keys {
		keys[i] = fmt.Append(nil, i)
	}
	return keys
}()

func (e endless) Len() int { return e.n }

func (endless) Value(int) ([]byte, int) { return endlessKeys[1], 1 }

func (e endless) Attributes(i int) ([]byte, message.Headers, time.Time) {
	return endlessKeys[(e.first+i)%len(endlessKeys)], nil, dawn
}

func (e endless) Origin(i int) message.Origin {
	return message.Origin{System: "fake", Offset: int64(e.first + i)}
}

func TestAWindowsMemoryFollowsItsKeysNotItsMessages(t *testing.T) {
	messages := 10_000_000
	if raceDetector {
		messages /= 20
	}
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	src, before, grown := &checkpointing{}, heap(), int64(0)
	src.read = func(ctx context.Context) error {
		a := src.feed.Assign(connector.Partition{})
		for first := 0; first < messages; first += 50_000 {
			a.Deliver(connector.Batch{Records: endless{first, 50_000}})
			if err := src.feed.Drain(ctx); err != nil {
				return err
			}
		}
		grown = heap() - before
		return io.EOF
	}
	bytes, lateBytes := topology.NewChannel[[]byte]("bytes"), topology.NewChannel[[]byte]("late")
	p := start(t, topology.Read("read", src, codec.Bytes(), bytes),
		topology.Aggregate("count", bytes, totals, topology.Windows[[]byte]{Size: time.Hour, Late: lateBytes, Idle: time.Hour}, func(n int, _ []byte) int { return n + 1 }),
		topology.Consume("totals", totals, func(context.Context, message.Message[total]) error { return errBoom }),
		topology.Consume("late", lateBytes, func(context.Context, message.Message[[]byte]) error { return errBoom }))
	require.NoError(t, p.Wait())
	assert.EqualValues(t, messages, p.Stats().Stage("count").Succeeded)
	assert.Less(t, grown, int64(1<<20))
}
