package message_test

import (
	"fmt"

	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

func ExampleChild() {
	type Tenant string
	order := message.New("order").With(Tenant("acme")).WithKey([]byte("7"))
	line := message.Child(order, 1).WithKey([]byte("7/1"))

	tenant, _ := metadata.Get[Tenant](line)
	fmt.Printf("%s %s %s\n", tenant, line.Key(), order.Key())
	// Output: acme 7/1 7
}

func ExampleJoin() {
	a, b := message.New(1).WithTopic("eu"), message.New(2).WithTopic("us")
	sum := message.Join(a.Payload+b.Payload, a.Envelope, b.Envelope)

	fmt.Println(sum.Target().Err())
	fmt.Println(sum.WithTopic("world").Target().Err())
	// Output:
	// the joined messages target different topics: choose one with WithTopic
	// <nil>
}

func ExampleHeaders() {
	h := message.Headers{{Key: "via", Value: []byte("a")}, {Key: "id", Value: []byte("7")}, {Key: "via", Value: []byte("b")}}
	last, _ := h.Get("via")
	fmt.Printf("%s %s %d\n", last, h.Without("via"), len(h))
	// Output: b [{id 7}] 3
}
