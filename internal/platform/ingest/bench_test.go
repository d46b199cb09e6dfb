package ingest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/envelope"
)

const benchClients = 64

// benchEvent has 400 bytes.
const benchEvent = `{"type":"order.created","source":"order-service","payload":{"orderId":5001,"total":"129.99","currency":"EUR",` +
	`"customer":{"name":"Aino Virtanen","email":"aino@example.com","city":"Helsinki","country":"fi"},` +
	`"items":[{"sku":"A-1001","quantity":2,"price":49.99},{"sku":"B-2002","quantity":1,"price":30.01}],` +
	`"createdAt":"2026-03-04T05:06:07Z","note":"Please leave it with the man next door","debug":true}}`

// BenchmarkIngest compares single events through the guard with the least that a handler could do.
func BenchmarkIngest(b *testing.B) {
	require.Len(b, benchEvent, 400)
	for _, peer := range []struct {
		name  string
		serve func(*testing.B, *kafkatest.Cluster) string
	}{{"braid", serveBraid}, {"bare", serveBare}} {
		b.Run("peer="+peer.name, func(b *testing.B) {
			kafka := kafkatest.NewFake(b)
			kafka.CreateTopic(envelope.RawTopic, 1)
			url := peer.serve(b, kafka) + "/api/events"
			client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: benchClients}}
			defer client.CloseIdleConnections()
			const warmUp = 10 * benchClients
			require.NoError(b, load(client, url, warmUp))
			b.ReportAllocs()
			b.ResetTimer()
			require.NoError(b, load(client, url, b.N))
			b.StopTimer()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
			require.Equal(b, kafkatest.Offsets{0: int64(warmUp + b.N)}, kafka.Ends(envelope.RawTopic))
		})
	}
}

func serveBraid(b *testing.B, kafka *kafkatest.Cluster) string {
	cluster, err := broker.Connect(broker.Config{Brokers: kafka.Brokers})
	require.NoError(b, err)
	b.Cleanup(cluster.Close)
	return serve(b, start(b, cluster, broker.ConfirmTimeout).Register).URL
}

func serveBare(b *testing.B, kafka *kafkatest.Cluster) string {
	producer, err := kgo.NewClient(kgo.SeedBrokers(kafka.Brokers...), kgo.RequiredAcks(kgo.AllISRAcks()), kgo.ProducerLinger(0))
	require.NoError(b, err)
	b.Cleanup(producer.Close)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || producer.ProduceSync(r.Context(), &kgo.Record{Topic: envelope.RawTopic, Value: body}).FirstErr() != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		w.WriteHeader(http.StatusAccepted)
	}))
	b.Cleanup(server.Close)
	return server.URL
}

func load(client *http.Client, url string, events int) error {
	var (
		sent    atomic.Int64
		clients errgroup.Group
	)
	for range benchClients {
		clients.Go(func() (err error) {
			for err == nil && sent.Add(1) <= int64(events) {
				err = post(client, url)
			}
			return err
		})
	}
	return clients.Wait()
}

func post(client *http.Client, url string) error {
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(benchEvent))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+ingestToken)
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusAccepted {
		return fmt.Errorf("answered %s", response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
