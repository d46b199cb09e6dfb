package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/braid-go/braid/internal/faults/check"
	"github.com/braid-go/braid/internal/faults/client"
	"github.com/braid-go/braid/internal/syncx"
)

const (
	// burst is how long half of a fault's share of the messages takes to send, in
	// burstSteps parts.
	burst      = 400 * time.Millisecond
	burstSteps = 10
	// stallTimeout is how long the output may stand still with input left and no
	// fault in force.
	stallTimeout = 90 * time.Second
)

// run is one scenario being played.
type run struct {
	scenario
	size
	seed uint64
	dir  string
	log  *log.Logger

	services *services
	fleet    *fleet
	client   client.Client
	live     *check.Tally
	sent     atomic.Int64 // inputs that the broker has confirmed
	// confirmed wakes a fault that waits for more inputs to be confirmed.
	confirmed chan struct{}
	report    report
}

// play starts the brokers and the workers, goes through the faults, and fills in
// the report. It leaves nothing running.
func (r *run) play(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer func() {
		if cause := context.Cause(ctx); err != nil && cause != nil {
			err = cause
		}
	}()

	if r.services, err = newServices(r.dir, r.brokers); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.services.down()) }()
	if err := r.services.up(ctx); err != nil {
		return err
	}
	for _, name := range r.brokers {
		c, err := r.services.connect(ctx, name)
		if err != nil {
			return err
		}
		defer c.Close()
		if r.client == nil {
			r.client = c
		}
	}

	r.fleet = &fleet{route: r.route, services: r.services, dir: r.dir, fail: cancel}
	defer func() { _ = r.fleet.removeAll(ctx, syscall.SIGKILL) }() // Any are left only after an error.
	r.live, r.confirmed = check.NewTally(r.messages, r.shape().branches), make(chan struct{})
	stopFollowing := background(ctx, func(ctx context.Context) { r.client.Follow(ctx, r.live) })
	defer stopFollowing()
	if err := r.drive(ctx); err != nil {
		return err
	}
	stopFollowing()
	r.report.Findings, err = r.client.Audit(ctx, r.live)
	return err
}

// drive takes the workers through all the messages and faults, and stops them.
func (r *run) drive(ctx context.Context) error {
	for _, role := range slices.Repeat(r.shape().roles, firstWorkers) {
		if err := r.fleet.add(role); err != nil {
			return err
		}
	}
	for i, f := range plan(r.scenario, r.seed, r.faults) {
		if err := r.round(ctx, f, r.messages*(i+1)/r.faults); err != nil {
			return fmt.Errorf("fault %d (%s): %w", i+1, f.kind, err)
		}
	}
	err := r.await(ctx, "the input to drain", func(p check.Progress, still time.Duration) bool {
		return (p.Complete == r.messages || still > r.shape().lossTimeout) && r.client.Drained(ctx)
	})
	if err != nil {
		return err
	}
	return r.fleet.removeAll(ctx, syscall.SIGTERM)
}

// round sends one fault's share of the messages, which ends at end. The first half
// shows that the pipeline moves again after the last fault. The fault strikes
// during the second half, just as a part of it reaches the workers.
func (r *run) round(ctx context.Context, f fault, end int) error {
	first, before := int(r.sent.Load()), r.live.Progress()
	share := end - first
	r.live.Writers()
	if err := r.send(ctx, first+share/2); err != nil {
		return err
	}
	// A bounded backlog keeps the messages among the faults, and not behind the last.
	backlog := share
	if r.broken {
		backlog = 0 // A group that is always rebalancing hardly commits, early or not.
	}
	err := r.await(ctx, "messages to flow", func(p check.Progress, _ time.Duration) bool {
		return p.Complete-before.Complete >= share/10 && first-p.Passed <= backlog
	})
	if err != nil {
		return err
	}

	var sendErr error
	sending := make(chan struct{})
	defer background(ctx, func(ctx context.Context) {
		defer close(sending)
		sendErr = r.send(ctx, end)
	})()
	if !syncx.Sleep(ctx, f.delay) {
		return ctx.Err()
	}
	select {
	case <-r.confirmed:
		time.Sleep(f.lag)
	case <-sending:
	}
	if err := r.strike(ctx, f); err != nil {
		return err
	}
	select {
	case <-sending:
		return sendErr
	case <-time.After(stallTimeout):
		return fmt.Errorf("the broker took no input for %s", stallTimeout)
	}
}

// strike notes what is under way, and injects the fault.
func (r *run) strike(ctx context.Context, f fault) error {
	victim, p := r.victim(ctx, f), r.live.Progress()
	h := hit{kind: f.kind, role: f.role, complete: p.Complete, inFlight: max(0, int(r.sent.Load())-p.Passed)}
	r.report.hits = append(r.report.hits, h)
	r.log.Printf("fault %d: %s, %d messages through, %d in flight", len(r.report.hits), f.describe(victim), h.complete, h.inFlight)
	return r.inject(ctx, f, victim)
}

// send sends the inputs up to end, spread over a burst.
func (r *run) send(ctx context.Context, end int) error {
	pace := time.NewTicker(burst / burstSteps)
	defer pace.Stop()
	for left := burstSteps; left > 0; left-- {
		first := int(r.sent.Load())
		next := first + (end-first)/left
		if err := r.client.Send(ctx, first, next); err != nil {
			return fmt.Errorf("sending input: %w", err)
		}
		r.sent.Store(int64(next))
		select {
		case r.confirmed <- struct{}{}:
		default:
		}
		<-pace.C
	}
	return nil
}

// await polls until done, which is told how long the output has stood still.
func (r *run) await(ctx context.Context, what string, done func(p check.Progress, still time.Duration) bool) error {
	var last check.Progress
	for moved := time.Now(); ; {
		p := r.live.Progress()
		if p != last {
			last, moved = p, time.Now()
		}
		still := time.Since(moved)
		if done(p, still) {
			return nil
		}
		if still > stallTimeout {
			return fmt.Errorf("waited %s for %s, with %d of %d messages through", stallTimeout, what, p.Complete, r.sent.Load())
		}
		if !syncx.Sleep(ctx, 10*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// background runs work, and returns a function that cancels it and waits for it.
func background(ctx context.Context, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
