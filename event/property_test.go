package event_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/memstore"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/message"
)

// dice is a seeded source of chance that is safe for concurrent use.
type dice struct {
	mu sync.Mutex
	r  *rand.Rand
}

func (d *dice) roll(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.r.IntN(n)
}

func (d *dice) dawdle(ms int) { <-time.After(time.Duration(1+d.roll(ms)) * time.Millisecond) }

// lagging is a store whose queries answer with rows that have changed since, and
// whose rows can be hidden, as those of a transaction that commits late are.
type lagging struct {
	store.Store
	dice   *dice
	hidden sync.Map // by Seq
}

func (l *lagging) Pending(ctx context.Context, route string, limit int, yield func(store.Parcel) bool) error {
	var rows []store.Parcel
	err := l.Store.Pending(ctx, route, 1<<30, func(p store.Parcel) bool {
		if _, hidden := l.hidden.Load(p.Seq); !hidden {
			rows = append(rows, p)
		}
		return len(rows) < limit
	})
	l.dice.dawdle(20)
	for _, p := range rows {
		if l.dice.roll(500) == 0 {
			return errDown
		}
		if !yield(p) {
			break
		}
	}
	return err
}

// write publishes the events of one key. Some are rolled back, and some commit late.
func (l *lagging) write(r *rig, key string, n, pause int) (committed []string) {
	for i := range n {
		id, seq, rollBack := fmt.Sprint(key, "-", i), int64(0), l.dice.roll(10) == 0
		if r.Transact(r.t.Context(), func(ctx context.Context) error {
			_, err := r.Publish(ctx, placed{Key: key}, event.WithID(id))
			if !assert.NoError(r.t, err) || rollBack {
				return errBoom
			}
			entries, err := l.Load(ctx, id)
			seq = entries[0].Deliveries[0].Seq
			l.hidden.Store(seq, true)
			return err
		}) == nil {
			committed = append(committed, id)
		}
		if pause > 0 || l.dice.roll(20) == 0 {
			l.dice.dawdle(pause + 300)
		}
		l.hidden.Delete(seq)
	}
	return committed
}

// firsts returns the first occurrence of each ID, by key.
func firsts(records []message.Record) map[string][]string {
	byKey, seen := map[string][]string{}, map[string]bool{}
	for _, r := range records {
		if id := header(r, "ce_id"); !seen[id] {
			seen[id], byKey[string(r.Key)] = true, append(byKey[string(r.Key)], id)
		}
	}
	return byKey
}

func TestRelayProperties(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { bubble(t, func(t *testing.T) { checkRelay(t, seed) }) })
	}
}

func checkRelay(t *testing.T, seed uint64) {
	d := &dice{r: rand.New(rand.NewPCG(seed, 1))}
	mishap := func(context.Context, message.Record) error {
		switch d.roll(40) {
		case 0:
			return errBoom
		case 1:
			return errDown
		case 2, 3, 4:
			d.dawdle(50)
		}
		return nil
	}
	var stuck, calm atomic.Bool
	refuse := refusing(&stuck)
	out := broker{after: mishap, before: func(ctx context.Context, r message.Record) error {
		if err := refuse(ctx, r); err != nil {
			return err
		}
		return mishap(ctx, r)
	}}
	s := &lagging{Store: memstore.New(), dice: d}

	var relays, writers sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer relays.Wait()
	defer stop()
	for range 2 {
		var dead atomic.Bool
		c := outbox(faulty{s, func(_ context.Context, call string) error {
			if d.dawdle(10); dead.Load() || d.roll(20) == 0 {
				return errDown
			}
			return nil
		}}, &out)
		c.Outbox.Lease, c.Outbox.Retry.Initial, c.Outbox.Retry.Max = 300*time.Millisecond, 10*time.Millisecond, time.Second
		r := newRig(t, c)
		relays.Go(func() {
			for ctx.Err() == nil {
				life, end := context.WithTimeout(ctx, time.Duration(200+d.roll(3000))*time.Millisecond)
				crash := !calm.Load() && d.roll(2) == 0 // It records nothing more, and keeps its lease.
				dead.Store(false)
				context.AfterFunc(life, func() { dead.Store(crash) })
				_ = r.Run(life)
				end()
				d.dawdle(200)
			}
		})
	}

	w := newRig(t, outbox(s, &out))
	w.publish(placed{Key: "k0"}, event.WithID("stuck"))
	committed := make([][]string, 8)
	for i := range committed {
		writers.Go(func() {
			if key := fmt.Sprint("k", i); i < 3 {
				committed[i] = s.write(w, key, 100, 0)
			} else {
				committed[i] = s.write(w, key, 15, 500)
			}
		})
	}
	writers.Wait()
	calm.Store(true)
	want := map[string][]string{}
	for i, ids := range committed[1:] {
		want[fmt.Sprint("k", i+1)] = ids
	}
	await := func(left int) {
		for range 300 {
			backlog, err := w.Backlog(ctx)
			require.NoError(t, err)
			if counts := backlog["out"].Counts; counts[event.Pending]+counts[event.Retrying] == left {
				return
			}
			pass(time.Second)
		}
		t.Error("the backlog has not drained")
	}
	await(1 + len(committed[0]))
	require.Equal(t, want, firsts(out.all()), "while one key is stuck")

	stuck.Store(false)
	await(0)
	want["k0"] = slices.Insert(committed[0], 0, "stuck")
	require.Equal(t, want, firsts(out.all()))
}
