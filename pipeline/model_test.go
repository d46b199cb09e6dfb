package pipeline_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/braid-go/braid/ack"
)

// plan is a random topology, and a model of it that knows no goroutines and no
// acknowledgements. What a step does with a value is a pure function of both.
type plan struct {
	seed                        uint64
	roots, partitions, inFlight int
	steps                       []*step
	broadcast                   []bool // by channel; the source writes to the first
	faultEvery                  int
}

type stepKind int

const (
	mapStep stepKind = iota
	childStep
	filterStep
	routeStep
	splitStep
	lateStep
	flatStep
	scatterStep
	batchStep
	delayStep
	rateStep
	dedupStep
	consumeStep // those from here on end a branch
	writeStep
	storeStep
	joinStep
	pairStep
	windowStep
	stepKinds
)

type step struct {
	id          int
	kind        stepKind
	in          int
	out         []int
	concurrency int
	attempts    int
	timeout     bool
	onFailure   ack.Status
}

func newPlan(seed uint64) *plan {
	r := rand.New(rand.NewPCG(seed, 1))
	p := &plan{
		seed: seed, roots: 10 + r.IntN(40), partitions: pick(r, 1, 1, 2, 3), inFlight: pick(r, 1, 2, 5, 0),
		faultEvery: pick(r, 4, 10, 100),
	}
	mayStop := r.IntN(4) == 0
	var unread []int // a channel for each consumer still to be made
	newChannel := func() int {
		p.broadcast = append(p.broadcast, r.IntN(5) == 0)
		ch := len(p.broadcast) - 1
		if unread = append(unread, ch); p.broadcast[ch] {
			unread = append(unread, ch)
		}
		return ch
	}
	newChannel()
	for budget := 1 + r.IntN(7); len(unread) > 0; budget-- {
		s := &step{
			id: len(p.steps), kind: stepKind(r.IntN(int(consumeStep))), in: unread[0],
			concurrency: pick(r, 1, 1, 1, 4), attempts: pick(r, 1, 1, 3), timeout: r.IntN(6) == 0,
			onFailure: pick(r, ack.Skipped, ack.DeadLettered),
		}
		unread = unread[1:]
		if mayStop && r.IntN(2) == 0 {
			s.onFailure = ack.Failed
		}
		outputs := 1
		switch {
		case budget <= 0:
			s.kind, outputs = consumeStep+stepKind(r.IntN(int(stepKinds-consumeStep))), 0
		case s.kind == routeStep || s.kind == splitStep:
			outputs = 2
		}
		if s.kind == windowStep {
			s.concurrency, s.timeout = 1, false
		}
		for range outputs {
			// Writing to a later channel that exists already makes a fan-in, and often a diamond.
			if n := len(unread); n > 0 && unread[n-1] > s.in && r.IntN(3) == 0 {
				s.out = append(s.out, unread[n-1])
			} else {
				s.out = append(s.out, newChannel())
			}
		}
		p.steps = append(p.steps, s)
	}
	return p
}

// A value names its root in its high bits, and its path in the others.
func rootValue(root int) int { return root << 40 }

func rootOf(v int) int { return v >> 40 }

func derive(s *step, v, i int) int {
	return rootValue(rootOf(v)) | int(hash(uint64(s.id), uint64(v), uint64(i))>>24)
}

func hash(parts ...uint64) (h uint64) {
	for _, part := range parts {
		h = rand.NewPCG(h, part).Uint64()
	}
	return h
}

func (p *plan) roll(salt uint64, s *step, v, n int) int {
	return int(hash(p.seed, salt, uint64(s.id), uint64(v)) >> 8 % uint64(n))
}

func (p *plan) choice(s *step, v, n int) int { return p.roll(1, s, v, n) }

func (p *plan) delay(s *step, v int) time.Duration {
	return time.Duration(max(0, p.roll(2, s, v, 8)-4)) * time.Millisecond
}

type misbehaviour int

const (
	fails misbehaviour = iota + 1
	permanent
	panics
	overruns
	outage
)

// fate is how a step's first attempts on a value go wrong.
type fate struct {
	how   misbehaviour
	times int
}

func (p *plan) fate(s *step, v int) fate {
	if s.neverFails() || p.roll(3, s, v, p.faultEvery) > 0 {
		return fate{}
	}
	f := fate{misbehaviour(1 + p.roll(4, s, v, int(outage))), math.MaxInt}
	if f.how == outage && s.kind == splitStep && !s.withholds() {
		return fate{} // its outputs are not withheld, so they would go on again
	}
	// A value can reach a step twice, round a diamond, and shares its attempts then.
	// So a fault either passes within any one message's attempts, or stays.
	if f.how == outage || f.how != permanent && s.attempts == 3 && p.roll(5, s, v, 2) == 0 {
		f.times = 2
	}
	return f
}

// work is an effect that must precede the commit.
type work struct {
	what        string
	step, value int
}

type expectation struct {
	status ack.Status
	work   map[work]int
	seen   map[[2]int]bool // what deduplication remembers
}

func (p *plan) expect(root int) expectation {
	e := expectation{work: map[work]int{}, seen: map[[2]int]bool{}}
	p.flow(&e, 0, rootValue(root))
	return e
}

func (p *plan) flow(e *expectation, channel, v int) {
	for _, s := range p.steps {
		if s.in == channel {
			p.play(e, s, v)
		}
	}
}

func (p *plan) play(e *expectation, s *step, v int) {
	f := p.fate(s, v)
	if s.kind == lateStep && f.how == permanent || s.kind != lateStep && f.times == math.MaxInt {
		if e.status = max(e.status, s.onFailure); s.onFailure == ack.DeadLettered {
			e.work[work{"letter", s.id, rootValue(rootOf(v))}]++
		}
		if s.kind != splitStep || s.withholds() { // a split emits before it fails
			return
		}
	}
	switch s.kind {
	case delayStep, rateStep:
		p.flow(e, s.out[0], v)
	case dedupStep:
		if key := [2]int{s.id, v}; !e.seen[key] {
			branch := expectation{work: e.work, seen: e.seen}
			p.flow(&branch, s.out[0], v)
			e.status, e.seen[key] = max(e.status, branch.status), branch.status == ack.Succeeded
		}
	case flatStep:
		for i := range p.choice(s, v, 4) {
			p.flow(e, s.out[0], derive(s, v, i))
		}
	case mapStep, childStep, lateStep, scatterStep, batchStep:
		p.flow(e, s.out[0], derive(s, v, 0))
	case filterStep:
		if p.choice(s, v, 4) > 0 {
			p.flow(e, s.out[0], v)
		}
	case routeStep:
		p.flow(e, s.out[p.choice(s, v, 2)], v)
	case splitStep:
		for i := range p.choice(s, v, 4) {
			p.flow(e, s.out[i%2], derive(s, v, i))
		}
	default:
		e.work[work{"end", s.id, v}]++
	}
}

func (s *step) withholds() bool { return s.attempts > 1 || s.timeout }

func (s *step) neverFails() bool {
	return slices.Contains([]stepKind{filterStep, routeStep, delayStep, rateStep, dedupStep, pairStep, windowStep}, s.kind)
}

// givesBack reports whether a stop abandons messages that a step holds on purpose.
func (p *plan) givesBack() bool {
	return slices.ContainsFunc(p.steps, func(s *step) bool { return s.kind == delayStep || s.kind == rateStep || s.kind == pairStep })
}
