package main

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"github.com/braid-go/braid/internal/faults/proxy"
	"github.com/braid-go/braid/internal/syncx"
)

// inject causes a fault, and returns when it has been lifted. The workers may
// still be recovering then, so the next fault can find them at it.
func (r *run) inject(ctx context.Context, f fault, victim *member) error {
	switch f.kind {
	case killWorker:
		return r.replace(ctx, victim, syscall.SIGKILL)
	case restartWorker:
		return r.replace(ctx, victim, syscall.SIGTERM)
	case join:
		return r.fleet.add(f.role)
	case leave:
		return r.fleet.remove(ctx, victim, syscall.SIGTERM)
	case freezeWorker:
		victim.signal(syscall.SIGSTOP)
		defer victim.signal(syscall.SIGCONT)
		syncx.Sleep(ctx, f.length)
		return ctx.Err()
	case cut:
		return disturb(ctx, victim, proxy.Cut, f.length)
	case stall:
		return disturb(ctx, victim, proxy.Stalled, f.length)
	case loseReplies:
		victim.setNetwork(proxy.Deaf)
		syncx.Sleep(ctx, f.length)
		return disturb(ctx, victim, proxy.Cut, 0)
	case killBroker:
		if _, err := r.services.command(ctx, "kill", f.broker); err != nil {
			return err
		}
		fallthrough
	case restartBroker:
		_, err := r.services.command(ctx, "restart", f.broker)
		return err
	}
	return fmt.Errorf("there is no fault %q", f.kind)
}

func (r *run) replace(ctx context.Context, m *member, signal syscall.Signal) error {
	if err := r.fleet.remove(ctx, m, signal); err != nil {
		return err
	}
	return r.fleet.add(m.role)
}

func disturb(ctx context.Context, m *member, state proxy.State, length time.Duration) error {
	m.setNetwork(state)
	defer m.setNetwork(proxy.Open)
	syncx.Sleep(ctx, length)
	return ctx.Err()
}
