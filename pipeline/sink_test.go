package pipeline_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

func TestAPipelinedSinkRepeatsFailedWritesInOrder(t *testing.T) {
	for seed := range uint64(20) {
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			// A connection that confirms in order, and at times breaks with all that is on it.
			type write struct {
				record message.Record
				done   connector.Confirmation
			}
			var (
				mu     sync.Mutex
				wire   []write
				broken bool
				sink   = &fakeSink{}
				r      = rand.New(rand.NewPCG(seed, 0))
			)
			sink.write = func(_ context.Context, w *connector.Write) error {
				time.Sleep(100 * time.Microsecond)
				mu.Lock()
				defer mu.Unlock()
				if broken {
					broken = false
					return errDown
				}
				wire = append(wire, write{recordOf(w), w.Later()})
				return nil
			}
			src, part := finite(500)
			p := start(t, src.stage(), sink.stage(in))
			for part.commit() < 500 {
				time.Sleep(time.Millisecond)
				mu.Lock()
				for _, w := range wire {
					if broken = broken || r.IntN(40) == 0; broken {
						w.done.Done(errDown)
					} else {
						sink.keep(w.record)
						w.done.Done(nil)
					}
				}
				wire = nil
				mu.Unlock()
			}
			require.NoError(t, p.Wait())
			assert.Equal(t, upTo(500), sink.numbers(), "each once, and in order")
			assert.EqualValues(t, 500, p.Stats().Stage("write").Succeeded)
		})
	}
}

func TestOneRefusedWriteIsDeadLetteredAlone(t *testing.T) {
	src, part := finite(50)
	sink, letters := &fakeSink{}, &fakeSink{}
	sink.write = func(_ context.Context, w *connector.Write) error {
		if number(w.Value) == 17 {
			go w.Later().Done(ack.Permanent(errBoom))
		} else {
			sink.keep(recordOf(w))
			go w.Later().Done(nil)
		}
		return nil
	}
	p := start(t, src.stage(), sink.stage(in).DeadLetter(letters))
	require.NoError(t, p.Wait())
	assert.Len(t, sink.all(), 49)
	assert.Equal(t, []int{17}, letters.numbers())
	assert.Equal(t, 50, part.commit())
	assert.EqualValues(t, 49, p.Stats().Stage("write").Succeeded)
}

func TestASinksTimeoutCoversTheConfirmation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, _ := finite(1)
		var writes atomic.Int32
		silent := &fakeSink{write: func(_ context.Context, w *connector.Write) error {
			writes.Add(1)
			w.Later()
			return nil
		}}
		err := start(t, src.stage(), silent.stage(in).Timeout(time.Second).Retry(topology.Backoff{})).Wait()
		require.ErrorContains(t, err, "after 3 attempts: timed out after 1s")
		assert.EqualValues(t, 3, writes.Load())
	})
}

func TestASlowSinkHoldsBackAnEndlessFork(t *testing.T) {
	for name, c := range map[string]struct {
		write func(context.Context, *connector.Write) error
		most  int64
	}{
		"blocked": {func(ctx context.Context, _ *connector.Write) error {
			<-ctx.Done()
			return ctx.Err()
		}, 1024},
		"never confirming": {func(_ context.Context, w *connector.Write) error {
			w.Later()
			return nil
		}, 1<<17 + 1025},
	} {
		bubble(t, name, func(t *testing.T) {
			src, _ := finite(1)
			var emitted atomic.Int64
			p := start(t, src.stage(), (&fakeSink{write: c.write}).stage(out).Buffer(1024),
				topology.Process("endless", in, out, func(ctx context.Context, _ msg, out message.Emitter[int]) error {
					for {
						if err := out.Emit(ctx, message.New(0)); err != nil {
							return err
						}
						emitted.Add(1)
					}
				}))
			time.Sleep(10 * time.Minute)
			assert.LessOrEqual(t, emitted.Load(), c.most)
			assert.True(t, p.Health().Live, "it is the destination that is slow")
			p.Stop()
			require.ErrorIs(t, p.Wait(), ack.ErrAbandoned)
		})
	}
}

// connSink is pipelined; each opened writer is a FIFO connection with its own latency.
type connSink struct {
	fakeSink
	opened int
}
type connWriter struct {
	*connSink
	latency time.Duration
}

func (s *connSink) Open(context.Context, connector.Host) (connector.Writer, error) {
	s.opened++
	return connWriter{s, time.Duration(s.opened) * 10 * time.Millisecond}, nil
}
func (c connWriter) Write(_ context.Context, w *connector.Write) error {
	r, done := recordOf(w), w.Later()
	time.AfterFunc(c.latency, func() { c.keep(r); done.Done(nil) })
	return nil
}

func TestAConcurrentPipelinedSinkKeepsAKeyInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, sink := &fakeSource{}, &connSink{}
		ready(t, src.stage(), topology.Write("write", in, ints, sink).Concurrency(4))
		part := src.assign(&partition{key: func(int) []byte { return []byte("k") }})
		for i := range 8 {
			part.deliver(i)
			time.Sleep(time.Millisecond)
		}
		settle()
		assert.Equal(t, upTo(8), sink.numbers())
	})
}

func TestAWriteThatIsConfirmedLateIsNotRepeatedOutOfOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, sink := &fakeSource{}, &fakeSink{}
		wire := make(chan func(), 100)
		defer close(wire)
		go func() { // a strictly ordered broker that stalls for 1.2 s
			time.Sleep(1200 * time.Millisecond)
			for f := range wire {
				f()
			}
		}()
		sink.write = func(_ context.Context, w *connector.Write) error {
			r, c := recordOf(w), w.Later()
			wire <- func() { sink.keep(r); c.Done(nil) }
			return nil
		}
		ready(t, src.stage(), sink.stage(in).Timeout(time.Second).Retry(topology.Backoff{}))
		part := src.assign(&partition{key: func(int) []byte { return []byte("k") }})
		part.deliver(0)
		time.Sleep(500 * time.Millisecond)
		part.deliver(1)
		settle()
		got := sink.numbers()
		assert.Equal(t, 1, got[len(got)-1], "written %v, commit %d", got, part.commit())
	})
}

type hostSink struct {
	fakeSink
	host connector.Host
}

func (s *hostSink) Open(_ context.Context, h connector.Host) (connector.Writer, error) {
	s.host = h
	return s, nil
}

func TestATimeoutInAReportedOutageDeadLettersNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, sink, dl := &fakeSource{}, &hostSink{}, &fakeSink{}
		sink.write = func(_ context.Context, w *connector.Write) error { w.Later(); return nil }
		ready(t, src.stage(), topology.Write("write", in, ints, sink),
			topology.Defaults().Timeout(time.Second).Retry(topology.Backoff{}).DeadLetter(dl))
		sink.host.Report(errDown)
		part := src.assign(&partition{})
		part.deliver(0, 1, 2)
		settle()
		assert.Empty(t, dl.numbers(), "commit %d", part.commit())
	})
}

func TestATimedOutWriteGivesOneDeadLetter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, _ := finite(1)
		sink, dl := &fakeSink{}, &fakeSink{}
		sink.write = func(ctx context.Context, w *connector.Write) error {
			c := w.Later()
			<-ctx.Done() // the client's buffer is full
			c.Done(ctx.Err())
			return nil
		}
		_ = start(t, src.stage(), sink.stage(in).Timeout(time.Second).DeadLetter(dl)).Wait()
		assert.Equal(t, []int{0}, dl.numbers())
	})
}
