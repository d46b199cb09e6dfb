package event_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/message"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	placed struct {
		Key string `json:"key,omitempty"`
		N   int    `json:"n"`
		Pad string `json:"pad,omitempty"`
	}
	shipped struct{ N int }

	routes = map[string]connector.Sink
	inputs = map[string]connector.Source
)

func (p placed) String() string { return fmt.Sprint(p.Key, p.N) }

var (
	errBoom = errors.New("boom")
	errDown = ack.Unavailable(errors.New("down"))
)

func placedType(g event.Guarantee, routes ...string) event.Type[placed] {
	return event.Type[placed]{Name: "placed", Guarantee: g, Routes: routes, Key: func(p placed) string { return p.Key }}
}

func types(all ...event.AnyType) []event.AnyType { return all }

// bubble runs a test on a fake clock, and fails it if it leaves a goroutine.
func bubble(t *testing.T, f func(*testing.T)) {
	t.Parallel()
	synctest.Test(t, f)
}

// pass moves the fake clock on, and lets every goroutine come to rest.
func pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

// list is a slice that is safe for concurrent use.
type list[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *list[T]) add(v T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, v)
}

func (l *list[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.items)
}

func (l *list[T]) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.items)
}

func (l *list[T]) take(_ context.Context, v T) error {
	l.add(v)
	return nil
}

type logbook struct{ list[string] }

func (l *logbook) Write(line []byte) (int, error) {
	l.add(string(line))
	return len(line), nil
}

func (l *logbook) String() string { return strings.Join(l.all(), "") }

// rig is a bus in a test.
type rig struct {
	*event.Bus
	t     *testing.T
	store store.Store
	log   *logbook
	stop  func() error
	done  chan struct{}
}

// newRig makes a bus. By default it is the service "orders", and has placed on the internal route.
func newRig(t *testing.T, c event.Config, sets ...event.HandlerSet) *rig {
	t.Helper()
	r := &rig{t: t, store: c.Store, log: new(logbook)}
	if c.Service == "" {
		c.Service = "orders"
	}
	if c.Types == nil {
		c.Types = types(placedType(event.None), event.Type[shipped]{Name: "shipped"})
	}
	c.Pipeline.Logger = slog.New(slog.NewTextHandler(r.log, nil))
	var err error
	r.Bus, err = event.NewBus(c)
	require.NoError(t, err)
	r.on(sets...)
	return r
}

func (r *rig) on(sets ...event.HandlerSet) (unsubscribe func()) {
	r.t.Helper()
	unsubscribe, err := r.Subscribe(sets...)
	require.NoError(r.t, err)
	return unsubscribe
}

// run starts the bus. Unless the test stops it, it must end without an error.
func (r *rig) run() *rig {
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.t.Context()))
	done, stopped := make(chan struct{}), false
	var err error
	go func() {
		defer close(done)
		err = r.Run(ctx)
	}()
	stop := func() error {
		cancel()
		<-done
		stopped = true
		return err
	}
	r.stop, r.done = stop, done
	r.t.Cleanup(func() {
		if !stopped {
			assert.NoError(r.t, stop())
		}
	})
	return r
}

func (r *rig) publish(e any, options ...event.Option) string {
	r.t.Helper()
	result, err := r.Publish(r.t.Context(), e, options...)
	require.NoError(r.t, err)
	return result.ID
}

// publishAll publishes n events in one transaction.
func (r *rig) publishAll(n int, nth func(int) placed) {
	r.t.Helper()
	require.NoError(r.t, r.Transact(r.t.Context(), func(ctx context.Context) (err error) {
		for i := 0; i < n && err == nil; i++ {
			_, err = r.Submit(ctx, nth(i))
		}
		return err
	}))
}

func unkeyed(n int) placed { return placed{N: n} }

func (r *rig) status(id string) event.Status {
	r.t.Helper()
	s, err := r.Status(r.t.Context(), id)
	require.NoError(r.t, err)
	return s
}

func (r *rig) state(id string) event.State { return r.status(id).Deliveries[0].State }

func (r *rig) history(id string) (words []string) {
	for _, step := range r.status(id).History {
		words = append(words, strings.TrimSpace(step.What+" "+step.Consumer))
	}
	return words
}

func (r *rig) drained() bool {
	backlog, err := r.Backlog(r.t.Context())
	return err == nil && len(backlog) == 0
}

// outbox returns the configuration of a bus that relays placed to a sink.
func outbox(s store.Store, sink connector.Sink) event.Config {
	return event.Config{Store: s, Types: types(placedType(event.Sent, "out")), Routes: routes{"out": sink}}
}

// broker is a pipelined sink that a test can break.
type broker struct {
	list[message.Record]
	down atomic.Bool
	// before may refuse a record. after may withhold the confirmation of one that has arrived.
	before, after func(context.Context, message.Record) error
}

func (*broker) Info() connector.Info { return connector.Info{System: "test", MaxBatch: 100} }

func (b *broker) Open(context.Context, connector.Host) (connector.Writer, error) {
	if b.down.Load() {
		return nil, errDown
	}
	return b, nil
}

func (*broker) Close(context.Context) error { return nil }

func (b *broker) Write(ctx context.Context, batch []connector.Write) error {
	if b.down.Load() {
		return errDown
	}
	for i := range batch {
		w := &batch[i]
		r := message.Record{Value: w.Value}
		if r.Key, r.Headers, r.Time = w.Envelope.Outgoing(); b.before != nil {
			w.Err = b.before(ctx, r)
		}
		if w.Err == nil {
			if b.add(r); b.after != nil {
				w.Err = b.after(ctx, r)
			}
		}
	}
	return nil
}

func (b *broker) ids() []string { return headers(b.all(), "ce_id") }

func header(r message.Record, name string) string {
	value, _ := r.Headers.Get(name)
	return string(value)
}

func headers(records []message.Record, name string) (values []string) {
	for _, r := range records {
		values = append(values, header(r, name))
	}
	return values
}

// record makes a record of a value and of headers, given as names and values in turn.
func record(value string, pairs ...string) message.Record {
	r := message.Record{Value: []byte(value)}
	for pair := range slices.Chunk(pairs, 2) {
		r.Headers = append(r.Headers, message.Header{Key: pair[0], Value: []byte(pair[1])})
	}
	return r
}

func placedRecord(id, value string, pairs ...string) message.Record {
	return record(value, append([]string{"ce_id", id, "ce_type", "placed", "ce_source", "shop"}, pairs...)...)
}

func topicOf(records ...message.Record) *memory.Topic {
	topic := memory.NewTopic("in")
	topic.Append(records...)
	return topic
}

// faulty is a store that asks gate before the calls that the relay and the clean-up make.
type faulty struct {
	store.Store
	gate func(ctx context.Context, call string) error
}

func gated(gate func(ctx context.Context, call string) error) faulty {
	return faulty{memstore.New(), gate}
}

func (f faulty) Lease(ctx context.Context, route, holder string, now, until time.Time) (bool, error) {
	if err := f.gate(ctx, "Lease"); err != nil {
		return false, err
	}
	return f.Store.Lease(ctx, route, holder, now, until)
}

func (f faulty) Pending(ctx context.Context, route string, limit int, yield func(store.Parcel) bool) error {
	if err := f.gate(ctx, "Pending"); err != nil {
		return err
	}
	return f.Store.Pending(ctx, route, limit, yield)
}

func (f faulty) Finish(ctx context.Context, seqs ...int64) error {
	if err := f.gate(ctx, "Finish"); err != nil {
		return err
	}
	return f.Store.Finish(ctx, seqs...)
}

func (f faulty) Purge(ctx context.Context, before time.Time, limit int) (bool, error) {
	if err := f.gate(ctx, fmt.Sprint("Purge ", limit)); err != nil {
		return false, err
	}
	return f.Store.Purge(ctx, before, limit)
}
