package engine

import (
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/internal/panics"
	"github.com/braid-go/braid/internal/syncx"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// stage is a node in one run. It is also the connector.Host of its connector.
type stage struct {
	Node
	run       *Run
	log       *slog.Logger
	fused     bool // it runs on its producer's strand
	anonymous bool // from here on, nothing can tell a child from its parent
	workers   []*worker
	holders   []holder
	site      acktree.Site
	entry     entry // set in a source or an inlet

	attach     func(s *strand, input int) any
	sendLetter func(failure, *ack.StageError) error

	recounted atomic.Int64           // messages that a worker passed, and that came to it again
	broken    atomic.Bool            // it has stopped the run, so its outages will not end
	counts    [verdicts]atomic.Int64 // the rare verdicts: workers count the others

	mu      sync.Mutex
	outages map[any]error // by whoever has met them
}

// holder is something in a stage that messages wait in.
type holder interface {
	// each visits the messages that it has, for diagnosis.
	each(visit func(acktree.Position, Holding))
	// count adds its share to the stage's statistics.
	count(*Stats)
	// purge abandons the messages that have become futile.
	purge()
	// close abandons every message, now and later, and lets its goroutines end.
	close()
}

func (r *Run) newStage(n Node, nodes []Node) *stage {
	st := &stage{Node: n, run: r, log: r.cfg.Logger.With("stage", n.Name), outages: map[any]error{}}
	st.fused = n.Concurrency <= 1 && n.Buffer == 0 && n.Kind != KindInlet && len(n.In) <= 1
	for _, ch := range n.In {
		producers := r.wiring.producers[ch.Name]
		st.fused = st.fused && len(producers) == 1 && nodes[producers[0].node].Concurrency <= 1
	}

	type refusal struct {
		staged *acktree.Staged
		cause  error
	}
	refusals := syncx.NewSerial(&r.group, func(f refusal) { st.refused(f.staged, f.cause) })
	st.site.OnNack = func(s *acktree.Staged, cause error) { refusals.Push(refusal{s, cause}) }
	st.site.OnMisuse = st.Fail
	return st
}

// refused applies the policy to a staged acknowledgement that got a Nack.
func (st *stage) refused(s *acktree.Staged, cause error) {
	meta, payload := s.Subject()
	st.dispose(st.judge(s.Node(), nil, cause), failure{env: st.envelope(s.Node(), meta), input: payload, cause: cause})
}

// envelope returns a message as this stage hands it to user code.
func (st *stage) envelope(node *acktree.Node, meta metadata.Set) message.Envelope {
	return message.Envelope(envelope.New(node, meta, &st.site))
}

// Logger implements connector.Host.
func (st *stage) Logger() *slog.Logger { return st.log }

// Fail implements connector.Host.
func (st *stage) Fail(err error) {
	if !st.broken.Swap(true) {
		st.run.fail(fmt.Errorf("stage %q: %w", st.Name, err))
	}
}

// Report implements connector.Host.
func (st *stage) Report(outage error) { st.reportFor(st, outage) }

// reportFor notes that who is waiting for a dependency, or with nil that it no longer is.
func (st *stage) reportFor(who any, outage error) {
	st.mu.Lock()
	before := len(st.outages)
	if outage == nil {
		delete(st.outages, who)
	} else {
		st.outages[who] = outage
	}
	after := len(st.outages)
	st.mu.Unlock()

	switch {
	case before == 0 && after > 0:
		st.log.Warn("unavailable, waiting", "error", outage)
	case before > 0 && after == 0 && st.run.intake.Err() == nil:
		st.log.Info("available")
	}
	if before != after {
		st.run.progress.Fire()
	}
}

func (st *stage) outage() error {
	st.mu.Lock()
	defer st.mu.Unlock()
	for _, err := range st.outages {
		return err
	}
	return nil
}

// recoveredAfter is how long a repeated call must last without failing to end the
// outage: a Read that has reconnected may block for as long as its source is idle.
const recoveredAfter = 5 * time.Second

// persist repeats a connector's call for as long as it is unavailable and intake goes on.
func (st *stage) persist(call func() error) error {
	err := safely(call)
	if !unavailable(err) {
		return err
	}
	who := new(int)
	defer st.reportFor(who, nil)
	for n := 1; unavailable(err) && st.run.intake.Err() == nil; n++ {
		st.reportFor(who, err)
		if !syncx.Sleep(st.run.intake, outageBackoff.Delay(n)) {
			break
		}
		recovered := time.AfterFunc(recoveredAfter, func() { st.reportFor(who, nil) })
		err = safely(call)
		recovered.Stop()
	}
	return err
}

// safely turns a panic of call into an error.
func safely(call func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = panics.Error(r)
		}
	}()
	return call()
}

// withInput returns a Node.bind for a stage with one input. build makes one worker's step.
func withInput[I any](build func(*worker) func(I)) func(*stage) func(*strand, int) any {
	return func(st *stage) func(*strand, int) any {
		if st.fused {
			return func(s *strand, _ int) any { return build(st.newWorker(s)) }
		}
		q := startQueue(st, st.bufferBound(), build)
		return func(s *strand, _ int) any {
			return func(payload I) { q.push(s.node, s.meta, payload) }
		}
	}
}
