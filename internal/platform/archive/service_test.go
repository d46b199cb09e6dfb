package archive

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/message"
)

// run starts an instance, which stops with the test.
func (f *fixture) run(retention time.Duration) *Service {
	s := f.Service(retention, platformtest.Logger(f.tb))
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(f.tb, s.Run(ctx)) })
	f.tb.Cleanup(func() {
		cancel()
		running.Wait()
	})
	return s
}

func (f *fixture) produce(r message.Record) {
	require.NoError(f.tb, f.cluster.Ensure(f.tb.Context(), r.Origin.Topic))
	out := &kgo.Record{Value: r.Value}
	for _, h := range r.Headers {
		out.Headers = append(out.Headers, kgo.RecordHeader(h))
	}
	f.kafka.Produce(r.Origin.Topic, out)
}

func (f *fixture) await(what string, condition func() bool) {
	f.tb.Helper()
	require.Eventually(f.tb, condition, kafkatest.Patience, kafkatest.Tick, what)
}

func (f *fixture) awaitCount(status envelope.Status, want int64) {
	f.tb.Helper()
	f.await("events that are "+string(status), func() bool {
		stats, err := f.Stats(f.tb.Context())
		return err == nil && stats.ByStatus[string(status)] == want
	})
}

func TestTheServiceFollowsThePipelines(t *testing.T) {
	each(t, func(t *testing.T, f *fixture) {
		draft := version("draft", "unread")
		draft.Draft = true
		f.deploy(draft)
		f.produce(record("unread", 0, "{}"))
		s := f.run(0)
		f.produce(raw(1, "{}"))
		f.produce(message.Record{Origin: message.Origin{Topic: envelope.RawTopic}})
		f.awaitCount(envelope.Received, 2)

		f.deploy(version("late", envelope.RawTopic))
		f.produce(output("late", 1))
		f.awaitCount(envelope.Processed, 1)
		f.await("no lag", func() bool {
			lag, err := f.Lag(t.Context())
			return err == nil && lag == 0 && s.Health().Ready
		})
		assert.EqualValues(t, 2, f.stats().Total)
		assert.Contains(t, s.Pipelines(), "archive")
	})
}

func TestTheServiceOutlastsFailures(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	rename := func(from, to string) {
		_, err := f.db.Do(t.Context(), "ALTER TABLE "+from+" RENAME TO "+to)
		require.NoError(t, err)
	}
	f.outage = errors.New("no catalog")
	rename(payloadTable.name, "away")
	f.produce(raw(1, "{}"))
	s := f.run(0)
	f.await("the reason", func() bool { return s.Health().Reason == "no catalog" })

	f.mu.Lock()
	f.outage = nil
	f.mu.Unlock()
	f.await("the failure", func() bool { return !s.Health().Live })
	rename("away", payloadTable.name)
	f.awaitCount(envelope.Received, 1)
}

func TestTheServiceAppliesItsRetention(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	f.put(record("in", 0, wrap("old", "t", "s", time.Now().Add(-48*time.Hour), "{}")), record("in", 1, wrap("new", "t", "s", time.Now(), "{}")))
	f.run(24 * time.Hour)
	f.awaitCount(envelope.Received, 1)
	f.event("new")
}
