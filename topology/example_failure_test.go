package topology_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

var texts, numbers = topology.NewChannel[string]("texts"), topology.NewChannel[int]("numbers")

func parse(_ context.Context, text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, ack.Permanent(errors.New("not a number"))
	}
	return n, nil
}

// failing is like parse, but its first calls return err.
func failing(calls int, err error) func(context.Context, string) (int, error) {
	return func(ctx context.Context, text string) (int, error) {
		if calls--; calls >= 0 {
			fmt.Printf("%s: %v\n", text, err)
			return 0, err
		}
		return parse(ctx, text)
	}
}

func ExampleStage_Timeout() {
	run(
		feed(texts, "1"),
		topology.Consume("call", texts, func(ctx context.Context, _ message.Message[string]) error {
			<-ctx.Done() // a service that never answers
			return ctx.Err()
		}).Timeout(time.Millisecond),
	)
	// Output: stage "call" failed on memory input[0]@0: timed out after 1ms: context deadline exceeded
}

func ExampleStage_Retry() {
	run(
		feed(texts, "1", "x"),
		topology.Map("parse", texts, numbers, failing(2, errors.New("busy"))).
			Retry(topology.Backoff{Attempts: 5, Initial: time.Millisecond}), // but not a permanent error
		show(numbers),
	)
	// Output:
	// 1: busy
	// 1: busy
	// numbers: 1
	// stage "parse" failed on memory input[0]@1: not a number
}

// An outage spends no attempts, so it needs no Retry and skips nothing.
func ExampleStage_Retry_unavailable() {
	run(
		feed(texts, "1"),
		topology.Map("parse", texts, numbers, failing(1, ack.Unavailable(errors.New("database down")))).Skip(),
		show(numbers),
	)
	// Output:
	// 1: database down
	// numbers: 1
}

func ExampleStage_DeadLetter() {
	rejects := memory.NewTopic("rejects")
	run(
		feed(texts, "x", "2"),
		topology.Map("parse", texts, numbers, parse).DeadLetter(rejects.Sink()),
		show(numbers),
	)
	letter := rejects.Records()[0]
	fmt.Printf("rejected: %s\n", letter.Value)
	for _, h := range letter.Headers {
		fmt.Printf("%s: %s\n", h.Key, h.Value)
	}
	// Output:
	// numbers: 2
	// rejected: x
	// braid-stage: parse
	// braid-error: not a number
	// braid-attempts: 1
	// braid-origin: memory input[0]@0
}

func ExampleStage_DeadLetterTo() {
	rejects := topology.NewChannel[topology.Failed[string]]("rejects")
	run(
		feed(texts, "x"),
		topology.Map("parse", texts, numbers, parse).DeadLetterTo(rejects),
		show(numbers),
		topology.Consume("report", rejects, func(_ context.Context, m message.Message[topology.Failed[string]]) error {
			fmt.Printf("%s gave up on %q: %v\n", m.Payload.Stage, m.Payload.Input, m.Payload.Err)
			return nil
		}),
	)
	// Output: parse gave up on "x": not a number
}

func ExampleStage_Skip() {
	run(
		feed(texts, "1", "x", "3"),
		topology.Map("parse", texts, numbers, parse).Skip(),
		show(numbers),
	)
	// Output:
	// numbers: 1
	// numbers: 3
}

func ExampleStage_Redeliver() {
	run(
		feed(texts, "1", "2"),
		topology.Map("parse", texts, numbers, failing(1, errors.New("not yet"))).Redeliver(),
		show(numbers),
	)
	// Output:
	// 1: not yet
	// numbers: 2
	// numbers: 1
}

func ExampleStage_StopOnFailure() {
	run(
		topology.Defaults().Skip(),
		feed(texts, "1", "x", "3"),
		topology.Map("parse", texts, numbers, parse).StopOnFailure(), // this stage may lose nothing
		show(numbers),
	)
	// Output:
	// numbers: 1
	// stage "parse" failed on memory input[0]@1: not a number
}

func ExampleDefaults() {
	rejects := memory.NewTopic("rejects")
	run(
		topology.Defaults().Retry(topology.Backoff{Initial: time.Millisecond}).DeadLetter(rejects.Sink()),
		feed(texts, "1", "x"),
		topology.Map("parse", texts, numbers, failing(1, errors.New("busy"))),
		show(numbers),
	)
	fmt.Println("rejected:", rejects.Values())
	// Output:
	// 1: busy
	// numbers: 1
	// rejected: [x]
}
