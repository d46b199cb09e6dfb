package topology_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

var plain, loud = topology.NewChannel[string]("plain"), topology.NewChannel[string]("loud")

func editing(name string, in, out topology.Channel[string], edit func(string) string) topology.Stage[string] {
	return topology.Map(name, in, out, func(_ context.Context, s string) (string, error) { return edit(s), nil })
}

// shouting reads "hello" and prints it in upper case.
func shouting() *topology.Topology {
	t, err := topology.New(feed(plain, "hello"), editing("shout", plain, loud, strings.ToUpper).Label("team", "voice"), show(loud))
	if err != nil {
		log.Fatal(err)
	}
	return t
}

// runVisited runs what the visitor makes of shouting.
func runVisited(v topology.Visitor) {
	t, err := shouting().Visit(v)
	if err == nil {
		err = pipeline.Start(context.Background(), t, quiet).Wait()
	}
	if err != nil {
		fmt.Println(err)
	}
}

func appending(suffix string) func(at topology.Node, in, out topology.Channel[string]) topology.AnyStage {
	return func(at topology.Node, in, out topology.Channel[string]) topology.AnyStage {
		return editing(at.Name()+suffix, in, out, func(s string) string { return s + suffix })
	}
}

func ExampleTopology_Select() {
	t := shouting()
	for n := range t.Select(topology.Labeled("team").Or(topology.OfConnector("memory"))) {
		for next := range t.Consumers(n.Outputs()[0].Channel) {
			fmt.Println(n.Name(), "->", next.Name())
		}
	}
	// Output:
	// read -> shout
	// shout -> show loud
}

func ExampleTopology_Visit() {
	t := shouting()
	redact := func(_ context.Context, s string) (string, error) { return strings.Repeat("*", len(s)), nil }
	safe, err := t.Visit(
		topology.Remove(topology.Labeled("team", "voice")),
		topology.InsertBefore(topology.OfKind(topology.KindConsume),
			func(at topology.Node, in, out topology.Channel[string]) topology.AnyStage {
				return topology.Map("redact for "+at.Name(), in, out, redact)
			}),
	)
	if err != nil {
		log.Fatal(err)
	}
	for n := range safe.Nodes() {
		fmt.Println(n.Name())
	}
	// Output:
	// read
	// redact for show loud
	// show loud
}

func ExampleInsertBefore() {
	runVisited(topology.InsertBefore(topology.Named("shout"), appending(" you")))
	// Output: loud: HELLO YOU
}

func ExampleInsertAfter() {
	runVisited(topology.InsertAfter(topology.Named("shout"), appending(" you")))
	// Output: loud: HELLO you
}

func ExampleWrap() {
	runVisited(topology.Wrap(topology.Labeled("team", "voice"), appending(" you"), appending(" there")))
	// Output: loud: HELLO YOU there
}

func ExampleReplace() {
	runVisited(topology.Replace(topology.Named("shout"), func(old topology.Node) []topology.AnyStage {
		return []topology.AnyStage{editing(old.Name(), plain, loud, func(s string) string { return s + "!" })}
	}))
	// Output: loud: hello!
}

func ExampleRemove() {
	runVisited(topology.Remove(topology.Named("shout")))
	// Output: loud: hello
}

func ExampleConfigure() {
	runVisited(topology.Configure(topology.All(), func(s topology.Stage[any]) topology.Stage[any] {
		return s.Retry(topology.Backoff{Attempts: 5})
	}))
	// Output: loud: HELLO
}

func copying() *topology.Topology {
	t, err := topology.New(
		feed(plain),
		topology.Write("write", plain, codec.String(), memory.NewTopic("output").Sink()).DeadLetter(memory.NewTopic("failed").Sink()),
	)
	if err != nil {
		log.Fatal(err)
	}
	return t
}

func ExampleTopology_Mermaid() {
	fmt.Print(copying().Mermaid())
	// Output:
	// flowchart LR
	//   n0(["read<br/>source: memory input"])
	//   n1(["write<br/>sink: memory output"])
	//   n2(["dead-letter<br/>sink: memory failed"])
	//   n0 -->|"plain<br/>string"| n1
	//   n1 -.->|"dead-letter<br/>[]byte"| n2
}

func ExampleTopology_Graphviz() {
	fmt.Print(copying().Graphviz())
	// Output:
	// digraph topology {
	//   rankdir=LR;
	//   node [shape=box];
	//   n0 [label="read\nsource: memory input", style=rounded];
	//   n1 [label="write\nsink: memory output", style=rounded];
	//   n2 [label="dead-letter\nsink: memory failed", style=rounded];
	//   n0 -> n1 [label="plain\nstring"];
	//   n1 -> n2 [label="dead-letter\n[]byte", style=dashed];
	// }
}
