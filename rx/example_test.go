package rx_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/reactivex/rxgo/v2"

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

func payload(_ context.Context, item any) (any, error) {
	return item.(message.Message[string]).Payload, nil
}

func words(_ context.Context, m message.Message[string]) (words []message.Message[string], _ error) {
	for word := range strings.FieldsSeq(m.Payload) {
		words = append(words, message.New(word))
	}
	return words, nil
}

func ExampleProcessBatch() {
	show(rx.ProcessBatch("distinct", in, out, topology.Batching{Count: 4, Wait: time.Hour}, func(s rx.Stream[string]) rx.Stream[string] {
		return rx.Pipe[string](s, func(o rxgo.Observable) rxgo.Iterable { return o.Distinct(payload) })
	}), "a", "b", "a", "b")
	// Output:
	// a
	// b
	// committed: 4
}

func ExamplePipe() {
	show(rx.Process("middle", in, out, func(s rx.Stream[string]) rx.Stream[string] {
		return rx.Pipe[string](rx.FlatMap(s, words), func(o rxgo.Observable) rxgo.Iterable { return o.Skip(1).Take(2) })
	}), "one two three four")
	// Output:
	// two
	// three
	// committed: 1
}

func ExampleBuffer() {
	show(rx.Process("pairs", in, out, func(s rx.Stream[string]) rx.Stream[string] {
		long := rx.FlatMap(s, words).Filter(func(m message.Message[string]) bool { return len(m.Payload) > 1 })
		return rx.Map(rx.Buffer(long, 2), func(_ context.Context, pair []string) (string, error) {
			return strings.Join(pair, "+"), nil
		})
	}), "one a two three")
	// Output:
	// one+two
	// three
	// committed: 1
}
