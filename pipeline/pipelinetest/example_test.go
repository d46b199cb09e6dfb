package pipelinetest_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline/pipelinetest"
	"github.com/braid-go/braid/topology"
)

// printing stands in for the *testing.T that an example lacks.
type printing struct{ testing.TB }

func (printing) Helper()                           {}
func (printing) Context() context.Context          { return context.Background() }
func (printing) Output() io.Writer                 { return io.Discard }
func (printing) Errorf(format string, args ...any) { fmt.Printf(format+"\n", args...) }
func (printing) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func ExampleStage() {
	t := printing{}
	lines, words := topology.NewChannel[string]("lines"), topology.NewChannel[string]("words")
	split := topology.Process("split", lines, words, func(ctx context.Context, m message.Message[string], out message.Emitter[string]) error {
		for word := range strings.FieldsSeq(m.Payload) {
			if err := out.Emit(ctx, message.Child(m, word)); err != nil {
				return err
			}
		}
		return nil
	})

	r := pipelinetest.Stage(t, split, pipelinetest.Values("lines", "to be", "or"))

	r.ExpectCommitted("lines", 2)
	pipelinetest.Output[string](r, "words").Expect("to", "be", "or", "not")
	// Output:
	// pipelinetest: the payloads of "words" differ at index 3
	//  got 3: ["to", "be", "or"]
	// want 4: ["to", "be", "or", "not"]
}

func ExampleRun() {
	t := printing{}
	top, _ := topology.New(
		topology.Read("read", brokerSource("in"), codec.JSON[order](), orders).DeadLetter(brokerSink("dlq")),
		topology.Write("write", orders, codec.JSON[order](), brokerSink("out")),
	)

	r := pipelinetest.Run(t, top,
		pipelinetest.Messages("read", message.New(order{ID: 7}).WithKey([]byte("ada"))),
		pipelinetest.Records("read", message.Record{Value: []byte("not JSON")}))

	pipelinetest.Output[order](r, "write").Expect(order{ID: 7}).ExpectKeys("ada").ExpectTopics("out")
	r.ExpectOutcomes("read", ack.Succeeded, ack.DeadLettered)
	for _, letter := range r.DeadLetters() {
		fmt.Printf("%s gave up on %s: %s\n", letter.Stage, letter.Origin, letter.Record.Value)
	}
	// Output: read gave up on broker in[0]@1: not JSON
}
