package kafkadi_test

import (
	"fmt"

	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/di/kafkadi"
	"github.com/braid-go/braid/message"
)

func Example() {
	a := message.New("a").With(kafka.Incoming{Topic: "orders", Offset: 1})
	b := message.New("b").With(kafka.Incoming{Topic: "orders", Offset: 2})
	both := message.Join("ab", a.Envelope, b.Envelope)

	fmt.Println(kafkadi.Incoming(a.Envelope))
	fmt.Println(kafkadi.MultiIncoming(a.Envelope))
	fmt.Println(kafkadi.MultiIncoming(both.Envelope))
	_, err := kafkadi.Incoming(both.Envelope)
	fmt.Println(err)
	// Output:
	// orders[0]@1 <nil>
	// orders[0]@1 <nil>
	// orders[0]@1 orders[0]@2 <nil>
	// the message has no metadata of type kafka.Incoming
}
