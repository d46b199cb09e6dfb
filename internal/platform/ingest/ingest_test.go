package ingest

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/platform/web"
)

const (
	token       = "the-token-of-everything"
	ingestToken = "the-token-of-ingest"
)

// rig is a guarded service on a cluster of its own, with a client that has the ingest token.
type rig struct {
	platformtest.Client
	kafka   *kafkatest.Cluster
	link    *kafkatest.Link
	service *Service
}

func newRig(tb testing.TB, patience time.Duration) rig {
	r := rig{kafka: kafkatest.NewFake(tb), link: new(kafkatest.Link)}
	cluster, err := broker.Connect(broker.Config{Brokers: r.kafka.Brokers, Partitions: 1, Options: []kgo.Opt{r.link.Option()}})
	require.NoError(tb, err)
	tb.Cleanup(cluster.Close)
	r.service = start(tb, cluster, patience)
	r.Client = serve(tb, r.service.Register)
	return r
}

func start(tb testing.TB, cluster *broker.Cluster, patience time.Duration) *Service {
	s, err := newService(cluster, platformtest.Logger(tb), patience)
	require.NoError(tb, err)
	ctx, stop := context.WithCancel(context.WithoutCancel(tb.Context()))
	var running sync.WaitGroup
	running.Go(func() { _ = s.Run(ctx) }) // A test that has broken the link leaves events that cannot drain.
	tb.Cleanup(func() {
		stop()
		running.Wait()
	})
	require.Eventually(tb, func() bool { return s.Health().Ready }, kafkatest.Patience, kafkatest.Tick)
	return s
}

func serve(tb testing.TB, register func(*web.API)) platformtest.Client {
	api := web.NewAPI("test", platformtest.Logger(tb))
	register(api)
	server := httptest.NewUnstartedServer(web.Guard{Token: token, IngestToken: ingestToken}.Protect(api.Mux))
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	tb.Cleanup(server.Close)
	return platformtest.Client{TB: tb, URL: server.URL, Token: ingestToken}
}

func (r rig) records() []string { return kafkatest.Values(r.kafka.Read(envelope.RawTopic)) }

func eventOf(payload string) string { return `{"type":"t","source":"s","payload":` + payload + `}` }

func TestNoSuccessWithoutTheBrokersConfirmation(t *testing.T) {
	for name, fault := range map[string]func(*kafkatest.Link){
		"broker down":  (*kafkatest.Link).Cut,
		"replies lost": (*kafkatest.Link).SwallowProduceReplies,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 200*time.Millisecond)
			fault(r.link)
			for route, body := range map[string]string{"POST /api/events": eventOf("{}"), "POST /api/events/batch": "[" + eventOf("{}") + "]"} {
				p := platformtest.Expect[problem](r.Client, http.StatusServiceUnavailable, route, body)
				assert.Contains(t, p.Detail, "has not confirmed")
			}
			assertUnavailable(t, r)
		})
	}
}

func TestAnswerWaitsOutALostReply(t *testing.T) {
	r := newRig(t, kafkatest.Patience)
	r.link.SwallowProduceReplies()
	answered := make(chan error, 1)
	go func() {
		_, err := r.service.postEvent(t.Context(), []byte(eventOf("{}")))
		answered <- err
	}()
	require.Eventually(t, r.link.Swallowed, kafkatest.Patience, kafkatest.Tick)
	assert.Len(t, r.records(), 1)
	assert.Empty(t, answered, "the broker has the event, but has not said so")
	r.link.Cut()
	r.link.Restore()
	require.NoError(t, <-answered)
	assert.Len(t, r.records(), 1, "the retry is no duplicate")
}

func TestARefusalByTheBrokerInvitesNoRetry(t *testing.T) {
	kafka := kafkatest.NewFake(t)
	kafka.CreateTopic(envelope.RawTopic, 1, "max.message.bytes=1000")
	cluster, err := broker.Connect(broker.Config{Brokers: kafka.Brokers})
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	s := start(t, cluster, kafkatest.Patience)
	client, large := serve(t, s.Register), `{"a":"`+platformtest.Noise(5000)+`"}`

	assert.Contains(t, platformtest.Expect[problem](client, http.StatusRequestEntityTooLarge, "POST /api/events", eventOf(large)).Detail, "has refused")
	batch := "[" + eventOf("{}") + "," + eventOf(large) + "]"
	assert.Contains(t, platformtest.Expect[problem](client, http.StatusRequestEntityTooLarge, "POST /api/events/batch", batch).Detail, "event 2 of 2")
	_, err = s.submitEvent(t.Context(), &submission{events: []accepted{{record: []byte(large)}}})
	assert.Equal(t, connect.CodeResourceExhausted, connect.CodeOf(err))
	assert.Equal(t, http.StatusAccepted, client.Do("POST /api/events", eventOf("{}")).Status)
}
