package interfaces

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/database"
	"github.com/braid-go/braid/internal/platform/ingest/eventpb"
)

// submit times gRPC with both forms of a payload. One payload is an event, and more are a batch.
func (s *server) submit(b *testing.B, payloads ...string) {
	conn, err := grpc.NewClient(strings.TrimPrefix(s.url, "http://"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(b, err)
	defer conn.Close()
	for _, form := range []string{"json", "struct"} {
		b.Run("send/grpc-"+form, func(b *testing.B) {
			batch := &eventpb.BatchEventRequest{}
			for _, payload := range payloads {
				e := &eventpb.EventRequest{Type: kinds[0], Source: "depot", PayloadJson: []byte(payload)}
				if form == "struct" {
					e.Payload, e.PayloadJson = &structpb.Struct{}, nil
					require.NoError(b, e.Payload.UnmarshalJSON([]byte(payload)))
				}
				batch.Events = append(batch.Events, e)
			}
			call := func() string {
				if len(payloads) == 1 {
					var answer eventpb.EventResponse
					require.NoError(b, conn.Invoke(b.Context(), "/EventService/SubmitEvent", batch.Events[0], &answer))
					return answer.Id
				}
				var answer eventpb.BatchEventResponse
				require.NoError(b, conn.Invoke(b.Context(), "/EventService/SubmitBatch", batch, &answer))
				return join(len(answer.Events), ",", func(i int) string { return answer.Events[i].Id })
			}
			call() // It connects.
			measure(b, s.settle, call, marks{"evt_": len(payloads)})
		})
	}
}

// The size is the bytes of the payload.
func BenchmarkIngestOne(b *testing.B) {
	sized(b, 1_000, 50_000, 500_000, func(b *testing.B, size int) {
		s, payload := serve(b, b.TempDir()), parcel(seeded(), size)
		s.fill(b, seeded(), 1, false) // The producer connects.
		s.run(b, feature{name: "send", route: "POST /api/events", body: event(kinds[0], payload), want: marks{"evt_": 1}, before: s.settle,
			args: words("events send --source depot --type", kinds[0], "--file", file(b, payload))})
		s.submit(b, payload)
	})
}

// The size is the number of events, of 1 kB each. No command sends a batch.
func BenchmarkIngestBatch(b *testing.B) {
	sized(b, 5, 50, 500, func(b *testing.B, n int) {
		s, r := serve(b, b.TempDir()), seeded()
		s.fill(b, r, 1, false) // The producer connects.
		payloads := strings.Split(join(n, "\n", func(int) string { return parcel(r, 1_000) }), "\n")
		s.run(b, feature{name: "send", route: "POST /api/events/batch", want: marks{"evt_": n}, before: s.settle,
			body: "[" + join(n, ",", func(i int) string { return event(kinds[0], payloads[i]) }) + "]"})
		s.submit(b, payloads...)
	})
}

func (s *server) client(b *testing.B, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(s.kafka))...)
	require.NoError(b, err)
	b.Cleanup(client.Close)
	return client
}

// flowing returns a server with a pipeline that has mapped one event, and a function that reads its next outputs.
func flowing(b *testing.B) (s *server, read func(n int) string) {
	s = serve(b, b.TempDir())
	s.deploy(b, "parcels", "events.raw")
	client := s.client(b, kgo.ConsumeTopics("parcels.out"))
	read = func(n int) string {
		ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
		defer cancel()
		var values strings.Builder
		for n > 0 {
			fetches := client.PollFetches(ctx)
			require.NoError(b, fetches.Err())
			for record := range fetches.RecordsAll() {
				values.Write(record.Value)
				n--
			}
		}
		return values.String()
	}
	s.fill(b, seeded(), 1, false)
	read(1)
	s.awaitText(b, "GET /api/status", `"eventsProcessed":1`)
	return s, read
}

// From the request to the mapped record at a consumer. The size is the bytes of the payload.
func BenchmarkEndToEndOne(b *testing.B) {
	sized(b, 1_000, 50_000, 500_000, func(b *testing.B, size int) {
		s, read := flowing(b)
		body := event(kinds[0], parcel(seeded(), size))
		measure(b, s.settle, func() string {
			s.rest(b, "POST /api/events", body)
			return read(1)
		}, marks{`"code":"JJ`: 1, `"stop"`: scans(size), "phone": 0})
	})
}

// From the resume of a pipeline to the last of the events that waited for it.
func BenchmarkEndToEndBacklog(b *testing.B) {
	sized(b, 500, 5_000, 50_000, func(b *testing.B, n int) {
		s, read := flowing(b)
		r := seeded()
		measure(b, func(b *testing.B) {
			s.rest(b, "POST /api/pipelines/parcels/pause", "")
			s.fill(b, r, n, false)
			s.settle(b)
		}, func() string {
			s.rest(b, "POST /api/pipelines/parcels/resume", "")
			return read(n)
		}, marks{`"code":"JJ`: n, "phone": 0})
	})
}

// The size is the number of archived events, a tenth of which are dead letters. Those fail again when they are replayed.
func BenchmarkArchive(b *testing.B) {
	sized(b, 1_000, 10_000, 100_000, func(b *testing.B, n int) {
		const letters = "/api/pipelines/parcels/dead-letters"
		s := serve(b, b.TempDir())
		s.deploy(b, "parcels", "events.raw")
		events := s.fill(b, seeded(), n, true)
		quiet := func(b *testing.B) {
			s.awaitText(b, "GET "+letters+"?replayed=false&size=1", fmt.Sprintf(`"totalElements":%d,`, n/10))
			s.awaitText(b, "GET /api/status", `"archive":0`, `"parcels":0`, fmt.Sprintf(`"eventsProcessed":%d`, n-n/10))
		}
		quiet(b)
		from, to, between := events[n/4].Timestamp, events[n*3/4-1].Timestamp, 0
		for _, e := range events {
			if !e.Timestamp.Before(from) && !e.Timestamp.After(to) {
				between++
			}
		}
		search := func(name, query string, total int) feature {
			return feature{name: "search-" + name, route: "GET /api/events?" + query, want: marks{"evt_": 50}, total: total,
				args: words("events search --" + strings.ReplaceAll(query, "&", " --"))}
		}
		last := search("last-page", fmt.Sprint("page=", n/50-1), 0)
		last.want[events[0].ID] = 1
		s.run(b,
			feature{name: "topics-list", route: "GET /api/topics", args: words("topics list"), want: marks{"events.raw": 1, "parcels.out": 1}},
			feature{name: "topics-sample", route: "GET /api/topics/events.raw/sample", args: words("topics sample events.raw"),
				want: marks{"evt_": 5, events[n-1].ID: 1}},
			feature{name: "topics-schema", route: "GET /api/topics/events.raw/schema", args: words("topics schema events.raw"),
				want: marks{"string": 5, "boolean": 1, "integer": 1}},
			search("type", "type="+kinds[3], n/len(kinds)),
			search("failed", "status=FAILED", n/10),
			search("processed", "status=PROCESSED", n-n/10),
			search("time", "from="+from.Format(time.RFC3339Nano)+"&to="+to.Format(time.RFC3339Nano), between),
			last,
			feature{name: "event", route: "GET /api/events/" + events[n/2+1].ID, want: marks{string(events[n/2+1].Payload): 1}},
			feature{name: "dead-letters", route: "GET " + letters, args: words("pipelines dead-letters parcels"), want: marks{"TO_DOUBLE": 50}, total: n / 10},
			feature{name: "replay", route: "POST " + letters + "/replay", args: words("pipelines replay parcels"), want: marks{fmt.Sprint(n / 10): 1}, before: quiet},
		)
	})
}

// The size is the number of open alerts, which are stored before the server starts.
func BenchmarkAlerts(b *testing.B) {
	sized(b, 100, 1_000, 10_000, func(b *testing.B, n int) {
		dir, r := b.TempDir(), seeded()
		db, err := database.SQLite(filepath.Join(dir, "braid.db"))
		require.NoError(b, err)
		store, err := alert.Open(b.Context(), db)
		require.NoError(b, err)
		require.NoError(b, db.Transact(b.Context(), func(ctx context.Context) (err error) {
			for i := 0; i < n && err == nil; i++ {
				err = store.Raise(ctx, alert.Finding{Key: fmt.Sprint(i), Detector: alert.Content, Severity: alert.High, EventType: kinds[i%len(kinds)],
					Source: "depot", Title: fmt.Sprintf("sensor%d is %dx its usual value", i, 30+r.IntN(70)), Sample: []byte(parcel(r, 400))})
			}
			return err
		}))
		require.NoError(b, db.Close())
		s := serve(b, dir)
		await(b, "the alerts to be published", func() bool {
			_, answer := s.try(b, "GET /api/topics/events.alerts/sample?count=1", "")
			return strings.Contains(answer, fmt.Sprintf("sensor%d ", n-1))
		})
		s.run(b, feature{name: "list", route: "GET /api/alerts?resolved=false", args: words("alerts list"), want: marks{"usual value": 50}, total: n})
	})
}
