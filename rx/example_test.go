package rx_test

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/rx"
	"github.com/braid-go/braid/topology"
)

var (
	in    = topology.NewChannel[string]("in")
	out   = topology.NewChannel[string]("out")
	quiet = pipeline.Config{Logger: slog.New(slog.DiscardHandler)}
)

// show runs a stage from in to out over the values, and prints its outputs.
func show(stage topology.AnyStage, values ...string) {
	topic := memory.Of("input", values...)
	t, err := topology.New(
		topology.Read("read", topic.Source(), codec.String(), in),
		stage,
		topology.Consume("show", out, func(_ context.Context, m message.Message[string]) error {
			if to := m.Target().Topic; to != "" {
				fmt.Print(to, ": ")
			}
			fmt.Println(m.Payload)
			return nil
		}),
	)
	if err == nil {
		err = pipeline.Start(context.Background(), t, quiet).Wait()
	}
	if err != nil {
		fmt.Println(err)
	}
	fmt.Println("committed:", topic.Committed())
}

func parentAndChild(_ context.Context, m message.Message[string]) ([]message.Message[string], error) {
	return []message.Message[string]{m, message.Child(m, m.Payload).WithTopic("copies")}, nil
}

func ExampleProcess() {
	show(rx.Process("copy", in, out, func(s rx.Stream[string]) rx.Stream[string] {
		return rx.FlatMap(s, parentAndChild).Delay(time.Millisecond)
	}), "hello")
	// Output:
	// hello
	// copies: hello
	// committed: 1
}
