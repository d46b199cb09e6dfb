//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/braid-go/braid/internal/platform/client"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/ingest/eventpb"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/platform/web"
	"github.com/braid-go/braid/internal/soaktest"
	"github.com/braid-go/braid/internal/syncx"
)

var soakBrokers = flag.String("soak-brokers", "", "the `addresses` of a new Kafka cluster, which takes the broker out of the server's heap")

// soak is a load on one server. Each of its requests has a new connection.
type soak struct {
	t       *testing.T
	address string
	rest    *client.Client
	flows   []flow

	mu       sync.Mutex
	made     int
	accepted map[string]soakEvent
}

// soakEvent is the number of an event, which decides all about it.
type soakEvent int

func (e soakEvent) fails() bool { return e%101 == 100 }

func (e soakEvent) payload() string {
	total := fmt.Sprintf("%d.99", e%500)
	if e.fails() {
		total = "unknown"
	}
	return fmt.Sprintf(`{"orderId":%d,"total":%q,"currency":"EUR","customer":{"city":"Helsinki","country":"fi"},"debug":true}`, e, total)
}

func (s *soak) flowOf(e soakEvent) flow { return s.flows[int(e)%len(s.flows)] }

func TestSoak(t *testing.T) {
	soaktest.Duration(t)
	in := serveBinary(t)
	api := in.client()
	rest, err := client.New(api.URL, "", nil)
	require.NoError(t, err)
	s := &soak{t: t, address: strings.TrimPrefix(api.URL, "http://"), rest: rest, flows: []flow{deploy(api), deploy(api)}, accepted: map[string]soakEvent{}}
	for _, f := range s.flows {
		platformtest.Expect[object](api, http.StatusCreated, f.route("POST", "/draft"), "")
	}

	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	every := func(interval time.Duration, f func(round int)) {
		clients.Go(func() { soaktest.Every(ctx, interval, f) })
	}
	const perRound = 20 // the sum of the sizes below
	every(soaktest.Interval(perRound), func(int) { s.send(1, s.overREST); s.send(1, s.overREST) })
	every(soaktest.Interval(perRound), func(int) { s.send(10, s.overREST) })
	every(soaktest.Interval(perRound), func(int) { s.send(1, s.overGRPC); s.send(7, s.overGRPC) })
	every(time.Second/2, s.browse)
	every(30*time.Second, func(round int) { s.operate(ctx, round) })

	soaktest.Watch(t, func() soaktest.Sample { return sampleOf(api) })
	stop()
	clients.Wait()
	t.Logf("%d of %d events were accepted", len(s.accepted), s.made)
	require.NotEmpty(t, s.accepted)
	s.checkTopics(in)
	s.checkArchive(api)
}

// serveBinary runs the command as it is released, without what the test's program links.
func serveBinary(t *testing.T) *instance {
	binary := filepath.Join(t.TempDir(), "braid")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "github.com/braid-go/braid/cmd/braid").CombinedOutput()
	require.NoError(t, err, "%s", output)
	defer func(self string) { os.Args[0] = self }(os.Args[0])
	os.Args[0] = binary
	t.Setenv("GOGC", "100") // which also turns the ballast off
	t.Setenv("BRAID_BROKERS", *soakBrokers)
	return serve(t, "--data", t.TempDir())
}

func sampleOf(api platformtest.Client) soaktest.Sample {
	metrics := api.Do("GET /metrics", "").Body
	gauge := func(name string) float64 {
		found := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(metrics)
		require.NotNil(api.TB, found, "/metrics has no %s", name)
		value, err := strconv.ParseFloat(found[1], 64)
		require.NoError(api.TB, err)
		return value
	}
	// With GOGC=100, the next collection is due at twice what the last one found live.
	return soaktest.Sample{Heap: gauge("go_memstats_next_gc_bytes") / 2, Goroutines: gauge("go_goroutines"), Files: gauge("process_open_fds")}
}

// call may be used on any goroutine. It decodes the answer unless into is nil.
func (s *soak) call(route, body string, into any) error {
	method, path, _ := strings.Cut(route, " ")
	answer, err := s.rest.Do(s.t.Context(), method, path, []byte(body))
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

func (s *soak) expect(route, body string, into any) {
	assert.NoError(s.t, s.call(route, body, into), route)
}

// send makes one request with n new events, and keeps the IDs that they are given.
func (s *soak) send(n int, over func([]soakEvent) (ids []string, err error)) {
	events := make([]soakEvent, n)
	s.mu.Lock()
	for i := range events {
		events[i] = soakEvent(s.made)
		s.made++
	}
	s.mu.Unlock()
	ids, err := over(events)
	if !assert.NoError(s.t, err) || !assert.Len(s.t, ids, n) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, id := range ids {
		s.accepted[id] = events[i]
	}
}

func (s *soak) overREST(events []soakEvent) (ids []string, err error) {
	var bodies []string
	for _, e := range events {
		bodies = append(bodies, s.flowOf(e).event(e.payload()))
	}
	answers := make([]envelope.Event, 1)
	if len(events) == 1 {
		err = s.call("POST /api/events", bodies[0], &answers[0])
	} else {
		err = s.call("POST /api/events/batch", "["+strings.Join(bodies, ",")+"]", &answers)
	}
	for _, answer := range answers {
		ids = append(ids, answer.ID)
	}
	return ids, err
}

func (s *soak) overGRPC(events []soakEvent) (ids []string, err error) {
	conn, err := grpc.NewClient(s.address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	batch, answers := &eventpb.BatchEventRequest{}, &eventpb.BatchEventResponse{Events: []*eventpb.EventResponse{{}}}
	for _, e := range events {
		batch.Events = append(batch.Events, &eventpb.EventRequest{Type: string(s.flowOf(e)), Source: "till", PayloadJson: []byte(e.payload())})
	}
	if len(events) == 1 {
		err = conn.Invoke(ctx, "/EventService/SubmitEvent", batch.Events[0], answers.Events[0])
	} else {
		err = conn.Invoke(ctx, "/EventService/SubmitBatch", batch, answers)
	}
	for _, answer := range answers.Events {
		ids = append(ids, answer.Id)
	}
	return ids, err
}

// browse makes one of the requests of an open console.
func (s *soak) browse(round int) {
	f := s.flows[round%len(s.flows)]
	routes := []string{
		"GET /api/status", "GET /api/events?type=" + string(f), "GET /api/events?status=FAILED", "GET /api/events/stats",
		"GET /api/events?source=till&from=" + time.Now().UTC().Add(-time.Minute).Format(time.RFC3339),
		"GET /api/topics", "GET /api/alerts", f.route("GET", "/runtime"), f.route("GET", "/dead-letters"),
	}
	s.expect(routes[round%len(routes)], "", nil)
}

// operate deploys the other version of one pipeline, and pauses the other pipeline. It replays only
// the newest dead letters: they fail again, so a replay of all would be an ever larger load.
func (s *soak) operate(ctx context.Context, round int) {
	first, second := s.flows[round%2], s.flows[1-round%2]
	s.expect(first.route("POST", fmt.Sprintf("/versions/%d/deploy", 2-round/2%2)), "", nil)
	s.expect(second.route("POST", "/pause"), "", nil)
	syncx.Sleep(ctx, 3*time.Second) // A backlog builds up.
	s.expect(second.route("POST", "/resume"), "", nil)

	var letters web.Page[struct{ ID json.Number }]
	s.expect(first.route("GET", "/dead-letters?size=10"), "", &letters)
	var ids []string
	for _, letter := range letters.Content {
		ids = append(ids, letter.ID.String())
	}
	if len(ids) > 0 {
		var done struct{ Replayed int }
		s.expect(first.route("POST", "/dead-letters/replay"), `{"ids":[`+strings.Join(ids, ",")+`]}`, &done)
		assert.Equal(s.t, len(ids), done.Replayed)
	}
}

// findAll waits until look has crossed off every accepted event.
func (s *soak) findAll(where string, look func(missing map[string]soakEvent)) {
	missing := maps.Clone(s.accepted)
	ctx, cancel := context.WithTimeout(s.t.Context(), soaktest.Drain)
	defer cancel()
	soaktest.Every(ctx, time.Second, func(int) {
		if look(missing); len(missing) == 0 {
			cancel()
		}
	})
	for id, e := range missing {
		s.t.Errorf("%d events are not %s, such as %s (number %d)", len(missing), where, id, e)
		break
	}
}

func (s *soak) checkTopics(in *instance) {
	if *soakBrokers != "" {
		in.brokers = *soakBrokers
	}
	const deadLetters = "events.failed"
	kafka := in.kafka()
	s.findAll("in their destination or dead letters", func(missing map[string]soakEvent) {
		for _, topic := range []string{string(s.flows[0]), string(s.flows[1]), deadLetters} {
			for _, r := range kafka.Read(topic) {
				if e, ok := s.accepted[string(r.Key)]; ok {
					want := string(s.flowOf(e))
					if e.fails() {
						want = deadLetters
					}
					require.Equal(s.t, want, topic, "the topic of %s", r.Key)
					delete(missing, string(r.Key))
				}
			}
		}
	})
}

func (s *soak) checkArchive(api platformtest.Client) {
	s.findAll("in the archive with their outcome", func(missing map[string]soakEvent) {
		for n, pages := 0, 1; n < pages; n++ {
			page := platformtest.Expect[web.Page[envelope.Event]](api, http.StatusOK, fmt.Sprint("GET /api/events?sort=timestamp,asc&size=500&page=", n), "")
			pages = page.TotalPages
			for _, stored := range page.Content {
				want := envelope.Processed
				if s.accepted[stored.ID].fails() {
					want = envelope.Failed
				}
				if stored.Status == want {
					delete(missing, stored.ID)
				}
			}
		}
	})
}
