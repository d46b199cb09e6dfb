package topology_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

func ExampleBatch() {
	words, lines := topology.NewChannel[string]("words"), topology.NewChannel[string]("lines")
	join := func(_ context.Context, b message.Batch[string]) (string, error) {
		return strings.Join(b.Payloads(), " "), nil
	}
	run(feed(words, "a", "b", "c", "d", "e"), topology.Batch("join", words, lines, topology.Batching{Count: 2}, join), show(lines))
	// Output:
	// lines: a b
	// lines: c d
	// lines: e
}

func ExampleProcessBatch() {
	skus, names := topology.NewChannel[string]("skus"), topology.NewChannel[string]("names")
	lookUp := func(ctx context.Context, b message.Batch[string], out message.Emitter[string]) error {
		found := strings.Fields(strings.ToUpper(strings.Join(b.Payloads(), " "))) // one call for them all
		for i, m := range b.Messages {
			if err := out.Emit(ctx, message.Child(m, found[i])); err != nil {
				return err
			}
		}
		return nil
	}
	run(feed(skus, "tea", "cup"), topology.ProcessBatch("look up", skus, names, topology.Batching{}, lookUp), show(names))
	// Output:
	// names: TEA
	// names: CUP
}

func ExampleConsumeBatch() {
	rows, letters := topology.NewChannel[string]("rows"), memory.NewTopic("letters")
	insert := func(_ context.Context, b message.Batch[string]) error {
		for i, row := range b.Payloads() {
			if row == "?" {
				b.Fail(i, errors.New("not a name"))
			} else {
				fmt.Println("inserted", row)
			}
		}
		return nil
	}
	run(feed(rows, "ada", "?", "bo"), topology.ConsumeBatch("insert", rows, topology.Batching{}, insert).DeadLetter(letters.Sink()))
	fmt.Println("dead letters:", letters.Values())
	// Output:
	// inserted ada
	// inserted bo
	// dead letters: [?]
}

func ExampleFlatMap() {
	lines, words := topology.NewChannel[string]("lines"), topology.NewChannel[string]("words")
	split := func(_ context.Context, line string) ([]string, error) { return strings.Fields(line), nil }
	run(feed(lines, "green tea", ""), topology.FlatMap("split", lines, words, split), show(words))
	// Output:
	// words: green
	// words: tea
}

func ExampleScatter() {
	lines, lengths := topology.NewChannel[string]("lines"), topology.NewChannel[topology.Gathered[string, int]]("lengths")
	measure := func(_ context.Context, word string) (int, error) { return len(word), nil }
	run(feed(lines, "a green teapot"), topology.Scatter("measure", lines, lengths, 8, strings.Fields, measure), show(lengths))
	// Output: lengths: {a green teapot [1 5 6]}
}

func ExamplePair() {
	orders, payments := topology.NewChannel[string]("orders"), topology.NewChannel[int]("payments")
	paid := topology.NewChannel[topology.Paired[string, int]]("paid")
	open := topology.NewChannel[topology.Unpaired[string, int]]("open")
	run(feed(orders, "order 7"),
		topology.Read("read payments", memory.Of("payments", "7").Source(), codec.JSON[int](), payments),
		topology.Pair("match", orders, payments, paid, topology.Pairing[string, int]{
			Left:     func(order string) string { return strings.TrimPrefix(order, "order ") },
			Right:    func(payment int) string { return fmt.Sprint(payment) },
			Within:   time.Minute,
			Unpaired: open,
		}),
		show(paid), show(open))
	// Output: paid: {7 order 7 7}
}

func ExampleAggregate() {
	topic, noon := memory.NewTopic("clicks"), time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)
	for _, second := range []time.Duration{5, 50, 70, 130} {
		topic.Append(message.Record{Key: []byte("home"), Value: []byte("click"), Time: noon.Add(second * time.Second)})
	}
	topic.Close()

	clicks, late := topology.NewChannel[string]("clicks"), topology.NewChannel[string]("late")
	counts := topology.NewChannel[topology.Windowed[int]]("counts")
	run(topology.Read("read", topic.Source(), codec.String(), clicks),
		topology.Aggregate("count", clicks, counts,
			topology.Windows[string]{Size: time.Minute, Grace: 10 * time.Second, Late: late},
			func(n int, _ string) int { return n + 1 }),
		topology.Consume("print", counts, func(_ context.Context, m message.Message[topology.Windowed[int]]) error {
			fmt.Println(m.Payload.Start.Format("15:04"), m.Payload.Key, m.Payload.Value)
			return nil
		}),
		show(late))
	fmt.Println("committed:", topic.Committed()) // the last click's window is still open
	// Output:
	// 12:00 home 2
	// 12:01 home 1
	// committed: 3
}

func ExampleRateLimit() {
	calls, paced := topology.NewChannel[string]("calls"), topology.NewChannel[string]("paced")
	run(feed(calls, "a", "b"), topology.RateLimit("limit", calls, paced, 100, time.Second), show(paced))
	// Output:
	// paced: a
	// paced: b
}

func ExampleDelay() {
	now, later := topology.NewChannel[string]("now"), topology.NewChannel[string]("later")
	run(feed(now, "a", "b"), topology.Delay("delay", now, later, 10*time.Millisecond), show(later))
	// Output:
	// later: a
	// later: b
}

func ExampleDeduplicate() {
	all, once := topology.NewChannel[string]("all"), topology.NewChannel[string]("once")
	run(feed(all, "a", "b", "A"), topology.Deduplicate("once", all, once, topology.Deduplication{TTL: time.Hour}, strings.ToLower), show(once))
	// Output:
	// once: a
	// once: b
}
