//go:build unix

package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/internal/cli"
	"github.com/braid-go/braid/internal/kafkatest"
)

const (
	definition = `{"name":"orders","sourceTopic":%q,"destinationTopic":%q,"eventTypes":["order.created"],
		"errorHandling":{"deadLetterTopic":%q},"fieldMappings":[
		{"sourceField":"orderId","destinationField":"id"},
		{"sourceField":"amount","destinationField":"total","conversion":"TO_DOUBLE"},
		{"sourceField":"customer.email","destinationField":"buyer.email"},
		{"sourceField":"shipping.address.city","destinationField":"city"},
		{"sourceField":"status","destinationField":"status","conversion":"TO_UPPER"}]}`
	order = `{"id":"evt_%032x","type":%q,"source":"shop","timestamp":"2026-03-14T09:26:53.123456Z","payload":` +
		`{"orderId":"ord-%d","createdAt":"2026-03-14T09:26:53Z","amount":"1249.50","currency":"EUR",` +
		`"customer":{"id":%d,"name":"Ada Byron","email":"ada@example.com"},` +
		`"items":[{"sku":"SKU-%05d","name":"Walnut desk tray","qty":1,"price":24.99,"gift":false}],` +
		`"shipping":{"method":"express","address":{"street":"12 Rua Augusta","city":"Lisbon","zip":"1100-053"}},` +
		`"status":"shipped","note":null},"status":"RECEIVED"}`
	mapped = `{"id":"ord-%s","total":1249.5,"buyer":{"email":"ada@example.com"},"city":"Lisbon","status":"SHIPPED"}`
)

// BenchmarkMapping maps a full topic of enveloped orders, of which a tenth are of a type that is not selected.
func BenchmarkMapping(b *testing.B) {
	for name, run := range map[string]func(*job) cost{"braid": mapByServer, "streams": func(j *job) cost { return runStreams(j, "map") }} {
		b.Run("peer="+name, func(b *testing.B) {
			j := newJob(b, 800_000, "snappy")
			j.seedOrders()
			took := run(j)
			require.Equal(b, j.records/10*9, total(j.cluster.Ends(j.to)), "records written")
			j.checkFirstOrder()
			b.ReportMetric(float64(took.cpu)/float64(j.records), "cpu-ns/record")
		})
	}
}

func total(offsets kafkatest.Offsets) (n int) {
	for _, offset := range offsets {
		n += int(offset)
	}
	return n
}

func (j *job) seedOrders() {
	random := rand.New(rand.NewPCG(1, 2))
	j.produceAll(func(i int, chosen bool) *kgo.Record {
		kind := map[bool]string{true: "order.created", false: "order.viewed"}[chosen]
		return &kgo.Record{Value: fmt.Appendf(nil, order, random.Uint64(), kind, i, random.IntN(1e5), random.IntN(1e5))}
	})
}

func (j *job) checkFirstOrder() {
	fetches := j.client(kgo.ConsumeTopics(j.to)).PollRecords(j.Context(), 1)
	require.NoError(j, fetches.Err())
	var e struct {
		Status  string
		Payload json.RawMessage
	}
	r := fetches.Records()[0]
	require.NoError(j, json.Unmarshal(r.Value, &e))
	require.Equal(j, "PROCESSED", e.Status)
	require.JSONEq(j, fmt.Sprintf(mapped, r.Key), string(e.Payload))
}

// mapByServer runs "braid serve", and is timed from the deploy until the server has committed and stopped.
func mapByServer(j *job) cost {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(j, err)
	address := listener.Addr().String()
	require.NoError(j, listener.Close())
	braid := func(ctx context.Context, args ...string) (status int, stderr string) {
		var text strings.Builder
		return cli.Run(ctx, args, io.Discard, &text), text.String()
	}

	ctx, stop := context.WithCancel(j.Context())
	defer stop()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		status, log := braid(ctx, "serve", "--roles", "admin,runner", "--brokers", j.brokerList(), "--listen", address,
			"--data", j.TempDir(), "--partitions", strconv.Itoa(partitions))
		assert.Zero(j, status, log)
	}()
	require.Eventually(j, func() bool {
		status, _ := braid(ctx, "status", "--url", "http://"+address)
		return status == 0
	}, kafkatest.Patience, kafkatest.Tick)

	file := filepath.Join(j.TempDir(), "orders.json")
	require.NoError(j, os.WriteFile(file, fmt.Appendf(nil, definition, j.from, j.to, j.cluster.Topic(1)), 0o600))
	return j.measure(func() {
		status, problem := braid(ctx, "pipelines", "apply", file, "--deploy", "--url", "http://"+address)
		require.Zero(j, status, problem)
		require.Eventually(j, func() bool { return total(j.cluster.Ends(j.to)) >= j.records/10*9 }, time.Minute, 50*time.Millisecond)
		stop()
		<-stopped
	})
}
