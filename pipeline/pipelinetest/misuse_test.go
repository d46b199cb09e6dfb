package pipelinetest_test

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/message"
	pt "github.com/braid-go/braid/pipeline/pipelinetest"
	"github.com/braid-go/braid/topology"
)

// spy is a test that notes its failures.
type spy struct {
	testing.TB
	failures string
}

func (s *spy) Errorf(format string, args ...any) { s.failures += fmt.Sprintf(format, args...) }

func (s *spy) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

func (*spy) Output() io.Writer { return io.Discard }

func TestEveryMistakeFailsTheTestAndSaysWhy(t *testing.T) {
	one := pt.Values("read", order{1})
	run := func(t testing.TB, options ...pt.Option) *pt.Result {
		return pt.Run(t, build(t, read, check, write, topology.NewInlet("api", orders)), options...)
	}
	output := func(t testing.TB) pt.Outputs[order] { return pt.Output[order](run(t, one), "write") }
	consume := func(t testing.TB, f func(message.Message[order]) error) {
		pt.Stage(t, topology.Consume("hold", orders, func(_ context.Context, m message.Message[order]) error { return f(m) }),
			pt.Values("orders", order{1}))
	}

	for want, mistake := range map[string]func(testing.TB){
		`no input named "raed": the inputs are ["api" "read"]`: func(t testing.TB) { run(t, pt.Values("raed", order{})) },
		`no output named "x": the outputs are ["write"]`:       func(t testing.TB) { pt.Output[order](run(t), "x") },
		`no output named "y"`:                                  func(t testing.TB) { run(t, pt.FailWrites("y", nil)) },
		`"read" carries pipelinetest_test.order, not int`:      func(t testing.TB) { run(t, pt.Values("read", 1)) },
		`"write" carries pipelinetest_test.order, not int`:     func(t testing.TB) { pt.Output[int](run(t), "write") },
		`"api" is an inlet, which takes no records`:            func(t testing.TB) { run(t, pt.Records("api")) },
		`"api" is an inlet, which commits nothing`:             func(t testing.TB) { run(t).Committed("api") },
		`the topology is nil`:                                  func(t testing.TB) { pt.Run(t, nil) },
		`the stage reads the channel "orders"`:                 func(t testing.TB) { pt.Stage(t, check, pt.Values("check", order{})) },
		`Concurrency must be at least 1`:                       func(t testing.TB) { pt.Stage(t, check.Concurrency(0), pt.Values[order]("orders")) },
		`"checked" is a channel, not a sink`:                   func(t testing.TB) { pt.Stage(t, check, pt.Values[order]("orders")).Records("checked") },
		`ExpectError): stage "check" failed`:                   func(t testing.TB) { run(t, pt.Values("read", order{-1})) },
		`was expected to fail`:                                 func(t testing.TB) { run(t, one, pt.ExpectError()) },
		"index 1\n got 1: [{ID:1}]\nwant 2: [{ID:1}, {ID:2}]":  func(t testing.TB) { output(t).Expect(order{1}, order{2}) },
		`the topics of "write" differ`:                         func(t testing.TB) { output(t).ExpectTopics("in") },
		`the keys of "write" differ`:                           func(t testing.TB) { output(t).ExpectKeys("k") },
		`the "h" headers of "write" differ`:                    func(t testing.TB) { output(t).ExpectHeader("h", "v") },
		`tenant entries of "write" differ`:                     func(t testing.TB) { pt.ExpectMetadata(output(t), tenant("")) },
		`the outcomes of "read" differ`:                        func(t testing.TB) { run(t, one).ExpectOutcomes("read", ack.Skipped) },
		`1 inputs of "read" were committed, want 0`:            func(t testing.TB) { run(t, one).ExpectCommitted("read", 0) },
		`the dead letters differ`:                              func(t testing.TB) { run(t, one).ExpectDeadLetters("x") },
		`memory orders[0]@0 is waiting for a staged acknowledgement of stage "hold"`: func(t testing.TB) {
			consume(t, func(m message.Message[order]) error { return m.StageAck().Err() })
		},
		`stage "hold" is waiting: negative ID`: func(t testing.TB) {
			consume(t, func(message.Message[order]) error { return ack.Unavailable(errBad) })
		},
		`the handler called runtime.Goexit`: func(t testing.TB) {
			consume(t, func(message.Message[order]) error { runtime.Goexit(); return nil })
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, done := &spy{TB: t}, make(chan struct{})
			go func() {
				defer close(done)
				mistake(s)
			}()
			<-done
			assert.Contains(t, s.failures, want)
		})
	}
}
