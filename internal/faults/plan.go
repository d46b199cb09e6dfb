package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/braid-go/braid/internal/faults/worker"
)

// kind is a kind of fault.
type kind string

const (
	killWorker    kind = "kill"
	restartWorker kind = "restart"
	freezeWorker  kind = "freeze"
	join          kind = "join"
	leave         kind = "leave"
	cut           kind = "cut"
	stall         kind = "stall"
	loseReplies   kind = "lose-replies"
	restartBroker kind = "broker-restart"
	killBroker    kind = "broker-kill"
)

const (
	// firstWorkers is how many workers of each role a run starts with. The deck keeps
	// their number within one of that.
	firstWorkers = 3
	// faultsPerOutage keeps a broker's restart or kill rare: each takes many seconds.
	faultsPerOutage = 25
)

// fault is one step of a plan.
type fault struct {
	kind   kind
	broker string        // the one that is restarted or killed
	role   worker.Role   // of the victim
	victim int           // chooses among the workers of that role, modulo their number
	delay  time.Duration // from the start of a burst until the fault waits for its next part
	lag    time.Duration // from that part's confirmation to the fault
	length time.Duration // of a freeze or a fault of the network
}

// plan returns n faults, which depend on the scenario and the seed alone. From ten
// faults on it has every kind.
func plan(s scenario, seed uint64, n int) []fault {
	random := rand.New(rand.NewPCG(seed, 0))
	between := func(low, high time.Duration) time.Duration {
		return (low + time.Duration(random.Int64N(int64(high-low)))).Round(time.Millisecond)
	}
	faults := make([]fault, n)
	if !s.broken {
		outages := min(n/5, max(2*len(s.brokers), n/faultsPerOutage))
		for i, at := range random.Perm(n)[:outages] {
			faults[at].kind = []kind{killBroker, restartBroker}[i%2]
			faults[at].broker = s.brokers[(i+i/2)%len(s.brokers)]
		}
	}
	var hand []int
	shape, deals := s.shape(), 0
	for i := range faults {
		f := &faults[i]
		if s.broken {
			f.kind, f.role = killWorker, worker.Whole
		} else if f.kind == "" {
			if len(hand) == 0 {
				hand, deals = random.Perm(len(shape.deck)), deals+1
			}
			// Each card moves on to the next role with each deal.
			f.kind, f.role, hand = shape.deck[hand[0]], shape.roles[(hand[0]+deals)%len(shape.roles)], hand[1:]
		}
		f.victim = random.IntN(1 << 16)
		f.delay = between(0, burst*3/4)
		if s.broken {
			f.delay = burst * 3 / 4 // By then the burst's first stragglers are committed.
		}
		f.lag = between(0, 3*time.Millisecond)
		f.length = between(100*time.Millisecond, 600*time.Millisecond)
		if random.IntN(2) == 0 {
			// The worker comes back to find that its partitions, or its lease, are another's.
			f.length += worker.SessionTimeout + 200*time.Millisecond
		}
	}
	return faults
}

// describe says what the fault does, given the worker that was chosen for it.
func (f fault) describe(victim *member) string {
	switch f.kind {
	case join:
		return string(f.kind)
	case restartBroker, killBroker:
		return fmt.Sprintf("%s of %s", f.kind, f.broker)
	case killWorker, restartWorker, leave:
		return fmt.Sprintf("%s of %s", f.kind, victim)
	default:
		return fmt.Sprintf("%s of %s for %s", f.kind, victim, f.length)
	}
}
