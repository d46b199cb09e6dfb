package event

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/syncx"
)

const (
	// A query asks for few rows at first, since they may be large, and for more while it gets all that it asks for.
	minQuery, maxQuery = 64, 1 << 15
	// maxHeldBytes bounds the rows that are read and not yet recorded. There are at most 1.25 times maxQuery.
	maxHeldBytes = 32 << 20
	// chunk is how many rows go to the pipeline while the query still runs.
	chunk = 512
)

// relay is the source of a route's pending deliveries.
//
// Every query reads from the start, since a cursor would skip a transaction that commits
// late. It therefore passes over the rows that the relay holds already. The lease only saves
// work: two relays at once would send duplicates, but each in the order of its keys.
type relay struct {
	bus   *Bus
	route string
	wake  syncx.Bell
}

func (b *Bus) newRelay(route string) *relay {
	r := &relay{b, route, syncx.NewBell()}
	b.wakeups = append(b.wakeups, r.wake)
	return r
}

func (r *relay) Info() connector.Info {
	return connector.Info{System: "outbox", Topic: r.route, Redelivers: true}
}

func (r *relay) Open(ctx context.Context, feed connector.Feed) (connector.Reader, error) {
	config := r.bus.config
	o := &openRelay{
		relay: r, config: config.Outbox, holder: rand.Text(), limit: minQuery,
		ledger: ledger{config.Store, config.Outbox, r.route}, hold: newHold(), timer: time.NewTimer(config.Outbox.Poll),
		to: feed.Assign(connector.Partition{Topic: r.route}), wanted: true, polled: true, recorded: make(chan struct{}),
	}
	ctx, o.stopRecording = context.WithCancel(context.WithoutCancel(ctx))
	go o.record(ctx, feed)
	return o, nil
}

// openRelay is a relay in one run. Only Read uses its fields, but for the hold.
type openRelay struct {
	*relay
	config Outbox
	ledger ledger
	hold   *hold
	to     connector.Assignment

	holder  string
	renewed time.Time // when the lease was last asked for
	leased  bool

	timer  *time.Timer
	polled bool // the timer has fired
	wanted bool // there may be rows that the last query did not get
	limit  int

	stopRecording context.CancelFunc
	recorded      chan struct{}
}

func (o *openRelay) Read(ctx context.Context) error {
	for !o.deliverReady() {
		// A query reads the held rows again, so it waits until they are few, or for the timer.
		rows, bytes := o.hold.release()
		if room := rows < maxQuery && bytes < maxHeldBytes; o.polled || room && o.wanted && rows <= max(minQuery, o.limit/4) {
			if err := o.poll(ctx, room); err != nil && ctx.Err() == nil {
				return ack.Unavailable(fmt.Errorf("read the outbox: %w", err))
			}
			return nil
		}
		select {
		case <-o.hold.changed:
		case <-o.wake:
			o.wanted = true
		case <-o.timer.C:
			o.polled = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// poll keeps the lease, revives what is due, and reads what is pending if there is room.
func (o *openRelay) poll(ctx context.Context, room bool) (err error) {
	now := time.Now()
	if since := now.Sub(o.renewed); since >= o.config.Lease/3 || !o.leased && since >= o.config.Lease/10 {
		if o.leased, err = o.ledger.Lease(ctx, o.route, o.holder, now, now.Add(o.config.Lease)); err != nil {
			return err
		}
		o.renewed = now
	}
	more := false
	if o.leased && o.polled {
		if more, err = o.ledger.revive(ctx, now); err != nil {
			return err
		}
	}
	if o.wanted = false; o.leased && room {
		if err := o.query(ctx); err != nil {
			o.wanted = true
			return err
		}
	}
	if o.polled && !more {
		o.polled = false
		o.timer.Reset(o.config.Poll + 4*time.Since(now))
	}
	return nil
}

func (o *openRelay) query(ctx context.Context) error {
	held, bytes := o.hold.size()
	limit, rows, before := min(o.limit, maxQuery*5/4-held), 0, bytes
	batch := make([]parcel, 0, min(chunk, limit))
	flush := func() {
		o.hold.admit(batch)
		o.deliverReady()
		batch = batch[len(batch):]
	}
	err := o.ledger.Pending(ctx, o.route, held+limit, func(row store.Parcel) bool {
		if o.hold.has(row.Seq) {
			return true
		}
		if len(batch) == cap(batch) {
			flush()
			batch = make([]parcel, 0, chunk)
		}
		p := parcel{seq: row.Seq, attempts: row.Attempts, size: len(row.Record)}
		p.packed, p.err = unpack(row.Record)
		batch, rows, bytes = append(batch, p), rows+1, bytes+p.size
		return rows < limit && bytes < maxHeldBytes
	})
	flush()
	if o.wanted = rows == limit || bytes >= maxHeldBytes; o.wanted && rows > 0 {
		o.limit = max(1, min(4*rows, maxQuery, maxHeldBytes/2/((bytes-before)/rows+1)))
	} else {
		o.limit = max(min(o.limit, minQuery), min(o.limit, 2*rows))
	}
	return err
}

// deliverReady hands the pipeline the rows whose turn has come, and reports whether there were any.
func (o *openRelay) deliverReady() bool {
	ready := o.hold.takeReady()
	if len(ready) > 0 {
		o.to.Deliver(connector.Batch{Records: parcels{o.route, ready}, Settled: func(i int, outcome ack.Outcome) {
			if outcome.Status != ack.Abandoned {
				o.hold.settle(ready[i], outcome.Err)
			}
		}})
	}
	return len(ready) > 0
}

// record writes outcomes to the store beside the queries, until ctx is done.
func (o *openRelay) record(ctx context.Context, host connector.Host) {
	defer close(o.recorded)
	for failing := false; ctx.Err() == nil; {
		select {
		case <-o.hold.settled:
		case <-ctx.Done():
			return
		}
		err := o.hold.flush(ctx, o.ledger.record)
		if (err != nil || failing) && ctx.Err() == nil {
			host.Report(err)
		}
		if failing = err != nil; failing && syncx.Sleep(ctx, o.config.Poll) {
			o.hold.settled.Ring()
		}
	}
}

// Close records the last outcomes, and lets another instance have the route at once.
func (o *openRelay) Close(ctx context.Context) error {
	o.timer.Stop()
	o.stopRecording()
	<-o.recorded
	err := o.hold.flush(ctx, o.ledger.record)
	if now := time.Now(); o.leased {
		_, unreleased := o.ledger.Lease(ctx, o.route, o.holder, now, now)
		err = errors.Join(err, unreleased)
	}
	return err
}
