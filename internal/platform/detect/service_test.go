package detect

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/platform/web"
	"github.com/braid-go/braid/mapping"
	"github.com/braid-go/braid/message"
)

type fixture struct {
	Platform
	t      *testing.T
	kafka  *kafkatest.Cluster
	client platformtest.Client
}

// newFixture has a pipeline that reads the topic "orders", and masks the field "salary".
func newFixture(t *testing.T, db *database.DB) fixture {
	cluster, kafka := platformtest.Cluster(t)
	require.NoError(t, cluster.Ensure(t.Context(), envelope.RawTopic, alert.Topic))
	kafka.CreateTopic("orders", 1)
	alerts, err := alert.Open(t.Context(), db)
	require.NoError(t, err)
	api, client := platformtest.API(t)
	alerts.Register(api)
	versions := func(context.Context) ([]catalog.Version, error) {
		return []catalog.Version{{State: catalog.Active, Definition: mapping.Definition{
			SourceTopic: "orders", FieldMappings: []mapping.Field{{SourceField: "salary", Conversion: mapping.Mask}},
		}}}, nil
	}
	return fixture{Platform{db, cluster, alerts, versions, platformtest.Logger(t)}, t, kafka, client}
}

func (f fixture) open(config Config) *Service {
	s, err := Open(f.t.Context(), f.Platform, config)
	require.NoError(f.t, err)
	return s
}

func (f fixture) start(config Config) (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	s := f.open(config)
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(f.t, s.Run(ctx)) })
	stop = func() {
		cancel()
		running.Wait()
	}
	f.t.Cleanup(stop)
	return stop
}

func (f fixture) send(n int, payload string) {
	var values []string
	for i := range n {
		values = append(values, fmt.Sprintf(`{"id":"evt_%d","type":"order","source":"shop","payload":%s}`, i, payload))
	}
	f.kafka.Produce("orders", kafkatest.Records(values...)...)
}

func TestBaselinesPassToTheNextLeaderAndSecretsStayOut(t *testing.T) {
	platformtest.EachDatabase(t, func(t *testing.T, db *database.DB) {
		f, seen := newFixture(t, db), make(chan envelope.Event, 100)
		config := Config{SampleSize: 10, MinimumValues: 10, SchemaInterval: 20 * time.Millisecond}
		observed := config
		observed.Observers = []func(envelope.Event){func(e envelope.Event) { seen <- e }}
		stop := f.start(observed)
		f.kafka.Produce("orders", kafkatest.Records("not JSON", `{"bare":1}`)...)
		f.send(50, `{"total":20,"salary":1000}`)
		for range 50 {
			assert.Equal(t, "order", (<-seen).Type)
		}
		f.start(config)
		stop()

		f.send(5, `{"total":940,"salary":987654,"discount":true}`)
		titles := map[string]string{}
		for n := 3; len(titles) < 3; n++ {
			for _, record := range f.kafka.Await(alert.Topic, n) {
				var a alert.Alert
				require.NoError(t, json.Unmarshal(record.Value, &a))
				titles[a.Field] = a.Title
				assert.NotContains(t, string(record.Value), `:987654`)
			}
		}
		assert.Equal(t, map[string]string{
			"total": "total is 47x its usual value", "salary": "salary has an unusual value", "discount": "order events from shop now include discount",
		}, titles)
		alerts, err := f.Alerts.Unexplained(t.Context(), 10)
		require.NoError(t, err)
		require.Len(t, alerts, 3)
		for _, a := range alerts {
			assert.NotContains(t, fmt.Sprint(a.Description, a.Details, string(a.Sample)), "987654")
		}
	})
}

func TestObserversMissNoEvent(t *testing.T) {
	f, seen := newFixture(t, platformtest.SQLite(t)), 0
	f.send(2*batching.Count, `{}`)
	stop := f.start(Config{Observers: []func(envelope.Event){func(envelope.Event) { seen++ }}})
	f.kafka.AwaitCommitted(Group, "orders", f.kafka.Ends("orders"))
	stop()
	assert.Equal(t, 2*batching.Count, seen)
}

func TestABacklogIsNotJudged(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	s := f.open(Config{})
	_, err := s.lease.hold(t.Context(), monday)
	require.NoError(t, err)
	term := &term{service: s, topics: []string{"orders"}, detector: newDetector(Config{}, monday)}
	now := feed(term.detector, monday, 60, 100, nil).Add(10 * time.Minute)
	f.send(3, `{}`)

	require.NoError(t, term.judgeVolume(t.Context(), now))
	assert.Empty(t, term.due)

	f.kafka.Commit(Group, "orders", f.kafka.Ends("orders"))
	f.send(3, `{}`) // What has come since holds up nothing.
	require.NoError(t, term.judgeVolume(t.Context(), now))
	require.NoError(t, term.deliver(t.Context(), s.lease.whileHeld))
	alerts := platformtest.Expect[web.Page[alert.Alert]](f.client, http.StatusOK, "GET /api/alerts", "").Content
	require.Len(t, alerts, 1)
	assert.Equal(t, "order events from shop have stopped", alerts[0].Title)
}

func TestATopicThatIsNoLongerReadHasNoOutage(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	s := f.open(Config{})
	_, err := s.lease.hold(t.Context(), monday)
	require.NoError(t, err)
	before := &term{service: s, detector: newDetector(Config{}, monday)}
	for _, topic := range []string{"orders", "gone"} {
		before.detector.observe(&envelope.Event{Type: topic, Timestamp: time.Now()}).Topic = topic
	}
	require.NoError(t, before.save(t.Context()))

	after, err := s.beginTerm(t.Context(), []string{"orders"})
	require.NoError(t, err)
	after.pipeline.Stop()
	require.NoError(t, after.pipeline.Wait())
	assert.Len(t, after.detector.streams, 1)
	assert.Contains(t, after.detector.streams, streamID{Type: "orders"})
}

func TestARedeployKeepsItsTopic(t *testing.T) {
	f := newFixture(t, platformtest.SQLite(t))
	f.Versions = func(context.Context) ([]catalog.Version, error) {
		return []catalog.Version{{State: catalog.Deploying, Definition: mapping.Definition{SourceTopic: "orders"}}}, nil
	}
	topics, err := f.open(Config{}).topics(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{envelope.RawTopic, "orders"}, topics)
}

func TestAWrongClockGivesWayToTheRecordsTime(t *testing.T) {
	now := monday.Add(24 * time.Hour)
	for timestamp, want := range map[string]time.Time{
		"2026-03-01T23:59:00Z": monday.Add(-time.Minute),
		"2026-03-01T23:00:00Z": monday,
		"2026-03-02T01:00:00Z": monday,
		"none":                 monday,
	} {
		e, ok := eventOf(message.Record{Time: monday, Value: fmt.Appendf(nil, `{"id":"e","timestamp":%q,"payload":{}}`, timestamp)}, now, 5*time.Minute)
		require.True(t, ok)
		assert.Equal(t, want, e.Timestamp, timestamp)
	}
	e, _ := eventOf(message.Record{Value: []byte(`{"id":"e","payload":{}}`)}, now, 5*time.Minute)
	assert.Equal(t, now, e.Timestamp, "with no time at all")
}

func TestOneInstanceLeads(t *testing.T) {
	platformtest.EachDatabase(t, func(t *testing.T, db *database.DB) {
		require.NoError(t, db.Migrate(t.Context(), "detect", migrations))
		a, b := newLease(db), newLease(db)
		holds := func(l *lease, leases time.Duration) bool {
			held, err := l.hold(t.Context(), monday.Add(leases*leaseTime))
			require.NoError(t, err)
			return held
		}
		assert.True(t, holds(a, 0))
		assert.False(t, holds(b, 0))
		assert.True(t, holds(a, 1))
		assert.False(t, holds(b, 1), "the leader has renewed")
		assert.True(t, holds(b, 2), "the leader is silent")
		assert.ErrorIs(t, a.store(t.Context(), []byte("stale")), errNotLeader)
		assert.False(t, holds(a, 2))
		require.NoError(t, b.release(t.Context()))
		assert.True(t, holds(a, 2))
	})
}
