//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/soaktest"
	"github.com/braid-go/braid/pipeline"
)

// asShops makes the test's program the shops and the price service. It holds the prefix of the topics.
const asShops = "BRAID_TEST_AS_SHOPS"

// sale is the number of an order, which decides all about it. So nothing is remembered while the heap is measured.
type sale int

func (s sale) id() string   { return fmt.Sprint("order-", int(s)) }
func (s sale) shop() string { return fmt.Sprintf("shop-%d-%d", s/1000, s%20) }

func (s sale) ordered() bool { return s%100 != 11 }
func (s sale) paid() bool    { return s%50 != 23 }
func (s sale) unknown() bool { return s%200 == 37 }
func (s sale) late() bool    { return s%100 == 59 }

// TestSoak measures a process that holds only the pipeline.
func TestSoak(t *testing.T) {
	duration := soaktest.Duration(t)
	if os.Getenv("BRAID_KAFKA_BROKERS") == "" {
		t.Skip("BRAID_KAFKA_BROKERS is not set: see scripts/services")
	}
	c := kafkatest.New(t)
	if prefix := os.Getenv(asShops); prefix != "" {
		runShops(t, c, prefix, duration)
		return
	}
	prefix := kafkatest.Name("soak") + "-"
	for _, topic := range topics {
		c.CreateTopic(prefix+topic, 3)
	}
	shops := startShops(t, prefix)
	var (
		url   string
		sales sale
	)
	hear(t, shops, &url)

	graph, err := fulfilment(system{
		source: func(topic string) connector.Source {
			return kafka.NewSource(kafka.SourceConfig{Brokers: c.Brokers, Topics: []string{prefix + topic}, Group: prefix + topic})
		},
		sink: func(topic string) connector.Sink {
			return kafka.NewSink(kafka.SinkConfig{Brokers: c.Brokers, Topic: prefix + topic})
		},
		price:    catalog{url, &http.Client{Transport: &http.Transport{}}}.price,
		patience: 3 * time.Second,
	})
	require.NoError(t, err)
	p := pipeline.Start(t.Context(), graph, pipeline.Config{})
	soaktest.Watch(t, func() soaktest.Sample {
		health := p.Health()
		require.True(t, health.Live, health.Reason)
		return soaktest.Self(t)
	})

	hear(t, shops, &sales)
	for _, topic := range []string{prefix + ordersTopic, prefix + paymentsTopic} {
		ends := c.Ends(topic)
		assert.Eventually(t, func() bool { return maps.Equal(ends, c.Committed(topic, topic)) }, soaktest.Drain, time.Second, "%s is committed", topic)
	}
	p.Stop()
	assert.NoError(t, p.Wait())
	account(t, sales, func(topic string) []*kgo.Record { return c.Read(prefix + topic) })
}

// startShops returns the output of runShops, in a process that lasts as long as the test.
func startShops(t *testing.T, prefix string) *bufio.Reader {
	cmd := exec.Command(os.Args[0], append(os.Args[1:], "-test.run=^TestSoak$", "-test.v=false", "-test.count=1")...)
	cmd.Env, cmd.Stderr = append(os.Environ(), asShops+"="+prefix), os.Stderr
	_, err := cmd.StdinPipe() // It closes even if this process dies.
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return bufio.NewReader(stdout)
}

// hear reads a line of JSON. Anything else is the start of a test's failure.
func hear(t *testing.T, shops *bufio.Reader, into any) {
	line, _ := shops.ReadBytes('\n')
	if json.Unmarshal(line, into) != nil {
		rest, _ := io.ReadAll(shops)
		t.Fatalf("the shops have failed: %s%s", line, rest)
	}
}

// runShops prints the URL of the price service, and after the load the number of sales.
func runShops(t *testing.T, c *kafkatest.Cluster, prefix string, duration time.Duration) {
	service := servePrices()
	defer service.Close()
	fmt.Printf("%q\n", service.URL)
	alive, orphaned := context.WithCancel(t.Context())
	go func() {
		defer orphaned()
		_, _ = io.Copy(io.Discard, os.Stdin)
	}()
	ctx, cancel := context.WithTimeout(alive, duration)
	defer cancel()

	const perRound = 10
	client := c.Client(kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)))
	var next sale
	soaktest.Every(ctx, soaktest.Interval(perRound), func(int) {
		var records []*kgo.Record
		for range perRound {
			records = append(records, next.records(prefix)...)
			next++
		}
		require.NoError(t, client.ProduceSync(alive, records...).FirstErr())
	})
	fmt.Println(int(next))
	<-alive.Done()
}

func (s sale) records(prefix string) (records []*kgo.Record) {
	add := func(topic, key string, v any, at time.Time) {
		value, _ := json.Marshal(v)
		records = append(records, &kgo.Record{Topic: prefix + topic, Key: []byte(key), Value: value, Timestamp: at})
	}
	order, at := Order{ID: s.id(), Lines: []Line{{"tea", 2}, {"cup", 1}, {"pot", 1}}}, time.Now()
	if s.unknown() {
		order.Lines[1].SKU = "saucer"
	}
	if s.late() {
		at = at.Add(-5 * time.Minute)
	}
	if s.ordered() {
		add(ordersTopic, s.shop(), order, at)
	}
	if s.paid() {
		add(paymentsTopic, s.id(), Payment{s.id(), 6000}, time.Now())
	}
	return records
}

func decoded[T any](t *testing.T, records []*kgo.Record) []T {
	values := make([]T, len(records))
	for i, r := range records {
		require.NoError(t, json.Unmarshal(r.Value, &values[i]))
	}
	return values
}

// account checks that each order and each payment has come out once, and that each order is counted or late.
func account(t *testing.T, sales sale, read func(topic string) []*kgo.Record) {
	type fate struct{ Shipped, OpenOrder, OpenPayment, Failed int }
	fates, late, counted := map[string]*fate{}, map[string]int{}, map[string]int{}
	for s := range sales {
		fates[s.id()] = &fate{}
	}
	of := func(id string) *fate {
		require.NotNil(t, fates[id], "%s was never sent", id)
		return fates[id]
	}
	for _, shipments := range decoded[[]Shipment](t, read(manifestsTopic)) {
		for _, s := range shipments {
			require.Equal(t, Shipment{s.Order, 6000, 6000}, s)
			of(s.Order).Shipped++
		}
	}
	for _, item := range decoded[openItem](t, read(openTopic)) {
		if item.Left != nil {
			of(item.Key).OpenOrder++
		} else {
			of(item.Key).OpenPayment++
		}
	}
	for _, order := range decoded[Order](t, read(failedTopic)) {
		of(order.ID).Failed++
	}
	for _, order := range decoded[Order](t, read(lateTopic)) {
		late[order.ID]++
	}
	for _, count := range decoded[orderCount](t, read(countsTopic)) {
		counted[count.Key] += count.Value
	}

	shipped, parted := 0, 0
	for s := range sales {
		var want fate
		switch {
		case s.unknown():
			want = fate{Failed: 1, OpenPayment: 1}
		case !s.ordered():
			want = fate{OpenPayment: 1}
		case !s.paid():
			want = fate{OpenOrder: 1}
		case of(s.id()).Shipped == 0: // A stall may keep partners apart for longer than the patience.
			want = fate{OpenOrder: 1, OpenPayment: 1}
			parted++
		default:
			want = fate{Shipped: 1}
			shipped++
		}
		require.Equal(t, want, *of(s.id()), s.id())
		if s.ordered() {
			counted[s.shop()] -= 1 - late[s.id()]
		}
	}
	maps.DeleteFunc(counted, func(_ string, surplus int) bool { return surplus == 0 })
	assert.Empty(t, counted, "the surplus in the counts of each shop")
	assert.NotEmpty(t, late)
	assert.LessOrEqual(t, parted, shipped/100, "partners that missed each other")
	t.Logf("of %d sales, %d were shipped and %d late; in %d the partners missed each other", sales, shipped, len(late), parted)
}
