package archive

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/platform/web"
	"github.com/braid-go/braid/mapping"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// fixture is an archive that knows the pipelines "a" and "b", which share their source and their dead-letter topic.
type fixture struct {
	*Archive
	tb     testing.TB
	kafka  *kafkatest.Cluster
	client platformtest.Client

	mu       sync.Mutex
	deployed []Version
	outage   error
}

func each(t *testing.T, test func(t *testing.T, f *fixture)) {
	platformtest.EachDatabase(t, func(t *testing.T, db *database.DB) { test(t, newFixture(t, db)) })
}

func newFixture(tb testing.TB, db *database.DB) *fixture {
	cluster, kafka := platformtest.Cluster(tb)
	api, client := platformtest.API(tb)
	f := &fixture{tb: tb, kafka: kafka, client: client}
	f.deploy(version("a", envelope.RawTopic), version("b", envelope.RawTopic))
	var err error
	f.Archive, err = Open(tb.Context(), db, cluster, func(context.Context) ([]Version, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		return slices.Clone(f.deployed), f.outage
	})
	require.NoError(tb, err)
	f.Register(api)
	return f
}

func version(name, source string) Version {
	return Version{Definition: mapping.Definition{
		Name: name, SourceTopic: source, DestinationTopic: name + ".out", ErrorHandling: &mapping.ErrorHandling{DeadLetterTopic: "failed"},
	}}
}

func (f *fixture) deploy(versions ...Version) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.deployed = append(f.deployed, versions...)
}

func (f *fixture) write(records ...message.Record) error {
	r, err := f.routes(f.tb.Context())
	if err != nil {
		return err
	}
	return f.store(f.tb.Context(), r, slices.Values(records))
}

// put stores records as one batch.
func (f *fixture) put(records ...message.Record) {
	f.tb.Helper()
	require.NoError(f.tb, f.write(records...))
}

func (f *fixture) event(id string) StoredEvent {
	f.tb.Helper()
	return platformtest.Expect[StoredEvent](f.client, http.StatusOK, "GET /api/events/"+url.PathEscape(id), "")
}

func (f *fixture) page(query string) web.Page[StoredEvent] {
	f.tb.Helper()
	return platformtest.Expect[web.Page[StoredEvent]](f.client, http.StatusOK, "GET /api/events?"+query, "")
}

func (f *fixture) stats() EventStats {
	f.tb.Helper()
	return platformtest.Expect[EventStats](f.client, http.StatusOK, "GET /api/events/stats", "")
}

func (f *fixture) letters(pipeline, query string) []DeadLetter {
	f.tb.Helper()
	return platformtest.Expect[web.Page[DeadLetter]](f.client, http.StatusOK, "GET /api/pipelines/"+pipeline+"/dead-letters?"+query, "").Content
}

func record(topic string, offset int, value string) message.Record {
	return message.Record{Origin: message.Origin{System: "kafka", Topic: topic, Offset: int64(offset)}, Value: []byte(value), Time: noon}
}

func wrap(id, typ, source string, at time.Time, payload string) string {
	return fmt.Sprintf(`{"id":%q,"type":%q,"source":%q,"timestamp":%q,"payload":%s,"status":"RECEIVED"}`, id, typ, source, at.Format(time.RFC3339Nano), payload)
}

// raw is the event "e<n>" as ingest writes it.
func raw(n int, payload string) message.Record {
	return record(envelope.RawTopic, n, wrap(fmt.Sprint("e", n), "order", "shop", noon, payload))
}

// with returns a record with more headers, given as names and values.
func with(r message.Record, headers ...string) message.Record {
	for h := range slices.Chunk(headers, 2) {
		r.Headers = append(r.Headers.Without(h[0]), message.Header{Key: h[0], Value: []byte(h[1])})
	}
	return r
}

// output is what a pipeline makes of the event "e<n>".
func output(pipeline string, n int) message.Record {
	r := raw(n, `{"mapped":true}`)
	r.Origin.Topic = pipeline + ".out"
	return with(r, envelope.HeaderPipeline, pipeline, envelope.HeaderVersion, "2")
}

// dead is a pipeline's dead letter of a record.
func dead(pipeline string, r message.Record, cause string) message.Record {
	r = with(r, envelope.HeaderPipeline, pipeline, envelope.HeaderVersion, "1",
		topology.HeaderStage, "map", topology.HeaderError, cause, topology.HeaderAttempts, "3", topology.HeaderOrigin, r.Origin.String())
	r.Origin.Topic = "failed"
	return r
}

// replayed is a record as a pipeline reads it from its replay topic.
func replayed(pipeline string, r message.Record) message.Record {
	r.Origin.Topic, r.Time = envelope.ReplayTopic(pipeline), r.Time.Add(time.Hour)
	return r
}

func summary(e StoredEvent) (lines []string) {
	for _, o := range e.Outcomes {
		lines = append(lines, fmt.Sprintf("%s v%d %s %s", o.Pipeline, o.Version, o.Status, o.ErrorMessage))
	}
	return lines
}
