package rabbitmqdi_test

import (
	"fmt"

	"github.com/braid-go/braid/connector/rabbitmq"
	"github.com/braid-go/braid/di/rabbitmqdi"
	"github.com/braid-go/braid/message"
)

func Example() {
	m := message.New("a").With(rabbitmq.Incoming{Queue: "orders", DeliveryTag: 1})

	fmt.Println(rabbitmqdi.Incoming(m.Envelope))
	_, err := rabbitmqdi.Incoming(message.New("b").Envelope)
	fmt.Println(err)
	// Output:
	// orders@1 <nil>
	// the message has no metadata of type rabbitmq.Incoming
}
