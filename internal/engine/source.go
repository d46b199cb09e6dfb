package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/acktree"
	"github.com/braid-go/braid/internal/envelope"
	"github.com/braid-go/braid/internal/syncx"
)

// DefaultInFlight is a source's limit unless it sets its own.
var DefaultInFlight = Load{Count: 1 << 16, Bytes: 64 << 20}

const (
	// maxChunk is how many records of one partition are started before another has its turn.
	maxChunk = 512
	// trackEvery is how often progress is looked for while the pump is too busy to look.
	trackEvery = 2 * time.Millisecond
	// pauseAfter is how long a partition may keep the others from being read before it is paused.
	pauseAfter = 100 * time.Millisecond
)

// Read declares a source stage.
func Read[T any](name string, src connector.Source, c codec.Codec[T], out Channel) Node {
	decoder := withInput(func(w *worker) func([]byte) {
		s, initialize := w.strand, initializer[T](w)
		return attempts(w, func(ctx context.Context, data []byte) (payload T, err error) {
			if data == nil {
				s.meta = s.meta.Add(envelope.Tombstone{})
			} else if payload, err = c.Decode(ctx, s.node.Home().Owner.(*assignment).Topic, data); err != nil {
				return payload, codecError("decode", err)
			}
			if initialize != nil {
				return initialize(ctx, payload)
			}
			return payload, nil
		}, output[T](w, 0))
	})
	n := Node{Name: name, Kind: KindSource, Out: []Channel{out}, Source: src, Payload: reflect.TypeFor[[]byte]()}
	n.bind = func(st *stage) func(*strand, int) any {
		s := st.run.newStrand()
		st.entry = newSource(st, s, decoder(st)(s, 0).(func([]byte)))
		return nil
	}
	return withCodec(n, c)
}

func withCodec[T any](n Node, c codec.Codec[T]) Node {
	n.Encode = func(ctx context.Context, topic string, value any) ([]byte, error) {
		v, _ := value.(T)
		return c.Encode(ctx, topic, v)
	}
	n.Decode = func(ctx context.Context, topic string, data []byte) (any, error) { return c.Decode(ctx, topic, data) }
	return n
}

// codecError marks a codec's error as permanent, unless it is unavailable or was interrupted.
func codecError(op string, err error) error {
	if err = fmt.Errorf("%s: %w", op, err); ack.IsUnavailable(err) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return ack.Permanent(err)
}

// source is the engine's side of a connector.Source, and its connector.Feed.
//
// Three goroutines serve it. The reader fills the assignments' backlogs. The pump
// starts records from them as the limit allows, and runs the stages that are fused
// to the source. The tracker commits finished prefixes while the pump cannot.
type source struct {
	*stage
	strand     *strand
	step       func([]byte)
	limit      Load
	redelivers bool
	window     int    // the broker's own limit, or 0
	endFlush   func() // the pump's: set while it is starved
	reader     connector.Reader
	epoch      *acktree.Epoch
	reading    syncx.Group

	mu          sync.Mutex
	assignments []*assignment
	turns       []*assignment // those with a backlog, the next to be served first
	backlog     Load          // delivered and not started
	parked      Load          // the part of backlog that paused partitions have
	inFlight    Load          // from each assignment's oldest unsettled record onward
	committed   int64
	dropped     int       // records that an assignment ended without
	heldSince   time.Time // since when the backlog has been full of what cannot start
	revoking    int       // how many calls of Revoke are waiting
	blockage    error     // why an assignment has just got stuck
	exhausted   bool      // the reader has ended
	torn        bool      // a record that was started in this epoch will not be committed
	closed      bool

	interrupted               atomic.Bool  // the pump is to look up from its chunk
	shared                    atomic.Bool  // another instance reads a part
	draining                  atomic.Int32 // the calls of Drain that wait
	wakePump, wakeReader, due syncx.Bell

	dirtyMu sync.Mutex
	dirty   []*assignment // whose oldest unsettled record has finished
}

func newSource(st *stage, s *strand, step func([]byte)) *source {
	return &source{
		epoch: st.run.forest.NewEpoch(),
		stage: st, strand: s, step: step, limit: st.inFlightLimit(), redelivers: st.Info().Redelivers, window: st.Info().Prefetch,
		wakePump: syncx.NewBell(), wakeReader: syncx.NewBell(), due: syncx.NewBell(),
	}
}

func (st *stage) inFlightLimit() Load {
	return Load{cmp.Or(st.InFlight.Count, DefaultInFlight.Count), cmp.Or(st.InFlight.Bytes, DefaultInFlight.Bytes)}
}

func (s *source) open() error {
	return s.persist(func() error {
		reader, err := s.Source.Open(s.run.intake, s)
		if err == nil {
			s.reader = reader
		}
		return err
	})
}

func (s *source) start() {
	s.reading.Go(s.read)
	s.run.group.Go(s.pump)
	s.run.group.Go(s.track)
}

// readAhead is how much backlog the reader keeps, so that the pump does not wait for it.
func (s *source) readAhead() Load { return s.limit.over(4).plus(Load{1, 1}) }

func (s *source) wantsMore() bool {
	return s.backlog.minus(s.parked).below(s.readAhead()) && s.parked.Bytes < max(s.limit.Bytes, DefaultInFlight.Bytes)
}

func (s *source) read() {
	ctx := s.run.intake
	read := func() error { return s.reader.Read(ctx) }
	for ctx.Err() == nil {
		s.mu.Lock()
		more := s.wantsMore()
		s.mu.Unlock()
		if !more {
			select {
			case <-s.wakeReader:
			case <-ctx.Done():
			}
			continue
		}
		switch err := s.persist(read); {
		case err == nil:
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is a broken connection, not the end
			s.mu.Lock()
			s.exhausted = true
			s.mu.Unlock()
			s.wakePump.Ring()
			s.run.progress.Fire()
			return
		case ctx.Err() == nil || !errors.Is(err, context.Canceled) && !unavailable(err):
			s.Fail(err)
		}
	}
}

// state reports whether nothing is in flight, and whether nothing more will come.
func (s *source) state() (settled, finished bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	settled = s.inFlight.Count == 0
	return settled, settled && s.exhausted && s.backlog.Count == 0
}

// close commits what is finished, and abandons the rest.
func (s *source) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, a := range slices.Clone(s.assignments) {
		a.end()
	}
}

func (s *source) disconnect(ctx context.Context) error {
	defer s.epoch.Close()
	if s.reader == nil {
		return nil
	}
	_ = s.reading.Wait(ctx) // a Read that ignores its context may need Close to end it
	err := safely(func() error { return s.reader.Close(ctx) })
	if s.reading.Wait(ctx) != nil {
		err = errors.Join(err, errors.New("the connector's Read has not returned"))
	}
	return err
}

// oldest returns the unsettled message that has held its partition back the longest.
func (s *source) oldest() (u unsettled) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.assignments {
		if len(a.chunks) > 0 && (u.node == nil || a.movedAt.Before(u.since)) {
			c := a.chunks[0]
			u = unsettled{&c.nodes[c.done], c.batch.Records.Origin(c.first + c.done).String(), c.startedAt, a.movedAt}
		}
		if e := a.oldestEmission(); e.node != nil && (u.node == nil || e.since.Before(u.since)) {
			u = e
		}
	}
	return u
}

func (s *source) count(st *Stats) {
	s.mu.Lock()
	defer s.mu.Unlock()
	st.InFlight, st.Committed = s.inFlight.Count, s.committed
	for _, a := range s.assignments {
		st.Lag += a.lag.Load()
	}
}
