package topology_test

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

var quiet = pipeline.Config{Logger: slog.New(slog.DiscardHandler)}

// run runs the stages until their sources end, and prints any error.
func run(stages ...topology.AnyStage) {
	t, err := topology.New(stages...)
	if err == nil {
		err = pipeline.Start(context.Background(), t, quiet).Wait()
	}
	if err != nil {
		fmt.Println(err)
	}
}

// feed is a source of the values.
func feed(out topology.Channel[string], values ...string) topology.Stage[[]byte] {
	return topology.Read("read", memory.Of("input", values...).Source(), codec.String(), out)
}

// show is a stage that prints what comes down a channel.
func show[T any](ch topology.Channel[T]) topology.Stage[T] {
	return topology.Consume("show "+ch.Name(), ch, func(_ context.Context, m message.Message[T]) error {
		fmt.Printf("%s: %v\n", ch.Name(), m.Payload)
		return nil
	})
}

func ExampleNew() {
	orders, priced := topology.NewChannel[string]("orders"), topology.NewChannel[string]("priced")
	_, err := topology.New(
		topology.Read("read", memory.NewTopic("in").Source(), codec.String(), orders),
		topology.Write("write", priced, codec.String(), memory.NewTopic("out").Sink()),
	)
	fmt.Println(err)
	// Output:
	// invalid topology:
	//   - channel "orders" is written by "read" but has no consumer: end it with Write or Consume
	//   - channel "priced" is read by "write" but has no producer: add a stage that writes to it
}

func ExampleRead() {
	type Order struct{ ID int }
	topic, orders := memory.Of("orders", `{"ID": 7}`), topology.NewChannel[Order]("orders")
	run(
		topology.Read("read", topic.Source(), codec.JSON[Order](), orders),
		show(orders),
	)
	fmt.Println("committed:", topic.Committed())
	// Output:
	// orders: {7}
	// committed: 1
}

func ExampleWrite() {
	topic, names := memory.NewTopic("names"), topology.NewChannel[string]("names")
	run(
		feed(names, "Ada"),
		topology.Write("write", names, codec.JSON[string](), topic.Sink()),
	)
	fmt.Println(topic.Values())
	// Output: ["Ada"]
}

func ExampleMap() {
	words, lengths := topology.NewChannel[string]("words"), topology.NewChannel[int]("lengths")
	run(
		feed(words, "fork", "and"),
		topology.Map("measure", words, lengths, func(_ context.Context, word string) (int, error) {
			return len(word), nil
		}),
		show(lengths),
	)
	// Output:
	// lengths: 4
	// lengths: 3
}

func ExampleMapMessage() {
	words, steered := topology.NewChannel[string]("words"), topology.NewChannel[string]("steered")
	out := memory.NewTopic("words")
	run(
		feed(words, "fork"),
		topology.MapMessage("steer", words, steered, func(_ context.Context, m message.Message[string]) (message.Message[string], error) {
			return m.WithTopic("verbs").WithKey([]byte(m.Payload[:1])), nil
		}),
		topology.Write("write", steered, codec.String(), out.Sink()),
	)
	r := out.Records()[0]
	fmt.Printf("%s %s %s\n", r.Origin.Topic, r.Key, r.Value)
	// Output: verbs f fork
}

func ExampleFilter() {
	words, long := topology.NewChannel[string]("words"), topology.NewChannel[string]("long")
	run(
		feed(words, "a", "braid"),
		topology.Filter("keep", words, long, func(m message.Message[string]) bool { return len(m.Payload) > 1 }),
		show(long),
	)
	// Output: long: braid
}

func ExampleProcess() {
	lines, words := topology.NewChannel[string]("lines"), topology.NewChannel[string]("words")
	run(
		feed(lines, "fork join"),
		topology.Process("split", lines, words, func(ctx context.Context, m message.Message[string], out message.Emitter[string]) error {
			for word := range strings.FieldsSeq(m.Payload) {
				if err := out.Emit(ctx, message.Child(m, word)); err != nil {
					return err
				}
			}
			return nil // the line is committed once all its words are done
		}),
		show(words),
	)
	// Output:
	// words: fork
	// words: join
}

func ExampleTo() {
	tokens := topology.NewChannel[string]("tokens")
	words, numbers := topology.NewChannel[string]("words"), topology.NewChannel[int]("numbers")
	run(
		feed(tokens, "route", "66"),
		topology.Process("sort", tokens, words, func(ctx context.Context, m message.Message[string], out message.Emitter[string]) error {
			if n, err := strconv.Atoi(m.Payload); err == nil {
				return topology.To(numbers, out).Emit(ctx, message.WithPayload(m, n))
			}
			return out.Emit(ctx, m)
		}).AlsoTo(numbers),
		show(words), show(numbers),
	)
	// Output:
	// words: route
	// numbers: 66
}

func ExampleConsume() {
	votes, tally := topology.NewChannel[string]("votes"), map[string]int{}
	run(
		feed(votes, "yes", "no", "yes"),
		topology.Consume("count", votes, func(_ context.Context, m message.Message[string]) error {
			tally[m.Payload]++ // no lock: the calls come one at a time
			return nil
		}),
	)
	fmt.Println(tally)
	// Output: map[no:1 yes:2]
}

func ExampleRoute() {
	logs := topology.NewChannel[string]("logs")
	alerts, rest := topology.NewChannel[string]("alerts"), topology.NewChannel[string]("rest")
	isError := func(m message.Message[string]) bool { return strings.HasPrefix(m.Payload, "ERROR") }
	run(
		feed(logs, "INFO started", "ERROR disk full"),
		topology.Route("triage", logs, topology.When(isError, alerts), topology.Otherwise(rest)),
		show(alerts), show(rest),
	)
	// Output:
	// rest: INFO started
	// alerts: ERROR disk full
}

func ExampleNewBroadcast() {
	events := topology.NewBroadcast[string]("events")
	live, archive := memory.NewTopic("live"), memory.NewTopic("archive")
	run(
		feed(events, "login"), // committed once both branches have written it
		topology.Write("publish", events, codec.String(), live.Sink()),
		topology.Write("archive", events, codec.String(), archive.Sink()),
	)
	fmt.Println(live.Values(), archive.Values())
	// Output: [login] [login]
}

func ExampleChannel_fanIn() {
	orders := topology.NewChannel[string]("orders")
	run(
		topology.Read("web", memory.Of("web", "book").Source(), codec.String(), orders),
		topology.Read("shop", memory.Of("shop", "pen").Source(), codec.String(), orders),
		show(orders),
	)
	// Unordered output:
	// orders: book
	// orders: pen
}

func ExampleStage_Concurrency() {
	steps, done := topology.NewChannel[string]("steps"), topology.NewChannel[string]("done")
	adas := topology.NewChannel[string]("ada")
	user := func(step string) string { return strings.Fields(step)[0] }
	run(
		feed(steps, "ada signs up", "bob signs up", "ada pays", "bob leaves", "ada logs out"),
		topology.Map("apply", steps, done, func(_ context.Context, step string) (string, error) {
			return step, nil // different users run at once, and each user's steps in order
		}).Concurrency(8).Key(user),
		topology.Filter("pick", done, adas, func(m message.Message[string]) bool { return user(m.Payload) == "ada" }),
		show(adas),
	)
	// Output:
	// ada: ada signs up
	// ada: ada pays
	// ada: ada logs out
}

func ExampleInlet() {
	requests, numbers := topology.NewChannel[string]("requests"), topology.NewChannel[int]("numbers")
	inlet := topology.NewInlet("api", requests)
	t, _ := topology.New(inlet, topology.Map("parse", requests, numbers, parse), show(numbers))

	ctx := context.Background()
	p := pipeline.Start(ctx, t, quiet)
	for _, body := range []string{"x", "2"} { // a failure is the sender's, and stops nothing
		outcome, _ := inlet.Send(ctx, message.New(body))
		fmt.Println(outcome)
	}
	p.Stop()
	fmt.Println(p.Wait())
	// Output:
	// failed: stage "parse" failed on a message sent to "api": not a number
	// numbers: 2
	// succeeded
	// <nil>
}

type greeter struct{ origin message.Origin }

func (g greeter) greet(_ context.Context, name string) (string, error) {
	return fmt.Sprintf("hello %s, from %v", name, g.origin), nil
}

func ExampleMapWith() {
	names, greetings := topology.NewChannel[string]("names"), topology.NewChannel[string]("greetings")
	newGreeter := func(e message.Envelope) (greeter, error) { return greeter{e.Origin()}, nil }
	run(feed(names, "ada"), topology.MapWith("greet", names, greetings, newGreeter, greeter.greet), show(greetings))
	// Output: greetings: hello ada, from memory input[0]@0
}
