package event

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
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
	// Rows go to the pipeline in chunks while the query still runs. The rows of a chunk stay in
	// memory as long as any of them does, so large ones make small chunks.
	chunkRows, chunkBytes = 512, 256 << 10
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
		relay: r, config: config.Outbox, holder: rand.Text(), limit: minQuery, log: feed.Logger(),
		ledger: ledger{config.Store, config.Outbox, r.route, config.Pipeline.Logger}, hold: newHold(), timer: time.NewTimer(config.Outbox.Poll),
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
	log    *slog.Logger

	holder  string
	renewed time.Time // when the lease was last asked for
	leased  bool
	led     bool      // the last answer was that it has the lease
	revived time.Time // when it last looked for what is due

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
		if rows := o.hold.release(); o.polled || o.wanted && o.hold.hasRoom() && rows <= max(minQuery, o.limit/4) {
			if err := o.poll(ctx); err != nil && ctx.Err() == nil {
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
func (o *openRelay) poll(ctx context.Context) (err error) {
	now := time.Now()
	if since := now.Sub(o.renewed); since >= o.config.Lease/3 || !o.leased && since >= o.config.Lease/10 {
		if err := o.renew(ctx, now); err != nil {
			return err
		}
	}
	more := false
	if o.leased && o.polled && now.Sub(o.revived) >= min(time.Second, o.config.Retry.Initial/2, o.config.ReceiptTimeout/2) {
		if more, err = o.ledger.revive(ctx, now); err != nil {
			return err
		} else if !more {
			o.revived = now
		}
	}
	if o.wanted = o.leased; o.leased && o.hold.hasRoom() {
		if err := o.query(ctx); err != nil {
			o.wanted = true
			return err
		}
	}
	if o.polled && !more {
		o.polled = false
		// A slow database is asked less often, but often enough to keep the lease.
		o.timer.Reset(min(o.config.Poll+4*time.Since(now), o.config.Lease/3))
	}
	return nil
}

// renew asks for the lease. To lose it is worth a warning, since both holders may have sent the same rows.
func (o *openRelay) renew(ctx context.Context, now time.Time) (err error) {
	if o.leased, err = o.ledger.Lease(ctx, o.route, o.holder, now, now.Add(o.config.Lease)); err != nil {
		return err
	}
	if o.leased && !o.led {
		o.log.Debug("lease taken", "route", o.route)
	} else if !o.leased && o.led {
		o.log.Warn("lease lost to another instance", "route", o.route)
	}
	o.renewed, o.led = now, o.leased
	return nil
}

func (o *openRelay) query(ctx context.Context) error {
	held, bytes := o.hold.size()
	limit, rows, before := min(o.limit, maxQuery*5/4-held), 0, bytes
	chunk, flushed, damaged := make([]parcel, 0, min(chunkRows, limit)), bytes, false
	flush := func() {
		o.hold.admit(chunk)
		o.deliverReady()
	}
	err := o.ledger.Pending(ctx, o.route, held+limit, func(row store.Parcel) bool {
		if o.hold.has(row.Seq) {
			return true
		}
		p := parcel{seq: row.Seq, attempts: row.Attempts, size: len(row.Record)}
		if p.packed, p.err = unpack(row.Record); p.err != nil {
			p.damaged, damaged = true, true
		} else if damaged {
			return false // It may have the damaged row's key.
		}
		if len(chunk) == cap(chunk) || bytes-flushed >= chunkBytes {
			flush()
			chunk, flushed = make([]parcel, 0, min(chunkRows, 2*len(chunk))), bytes
		}
		chunk, rows, bytes = append(chunk, p), rows+1, bytes+p.size
		return rows < limit && bytes < maxHeldBytes
	})
	flush()
	if o.wanted = rows == limit || bytes >= maxHeldBytes; o.wanted && rows > 0 {
		o.limit = max(1, min(4*rows, maxQuery, maxHeldBytes/2/((bytes-before)/rows+1)))
	} else {
		o.limit = max(min(o.limit, minQuery), min(o.limit, 2*rows))
	}
	o.wanted = o.wanted || damaged
	return err
}

// deliverReady hands the pipeline the rows whose turn has come, and reports whether there were any.
func (o *openRelay) deliverReady() bool {
	ready := o.hold.takeReady()
	if len(ready) > 0 {
		o.to.Deliver(connector.Batch{Records: parcels{o.route, ready}, Settled: func(i int, outcome ack.Outcome) {
			if outcome.Err == nil && o.route == Internal {
				o.bus.succeeded.forget(ready[i].seq)
			}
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
		if unreleased == nil {
			o.log.Debug("lease given up", "route", o.route)
		}
		err = errors.Join(err, unreleased)
	}
	return err
}
