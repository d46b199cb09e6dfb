package codec_test

import (
	"context"
	"fmt"

	"github.com/braid-go/braid/codec"
)

func ExampleJSON() {
	c := codec.JSON[map[string]any]()
	order, _ := c.Decode(context.Background(), "orders", []byte(`{"id": 9007199254740993}`))
	order["paid"] = true
	data, _ := c.Encode(context.Background(), "orders", order)
	fmt.Println(string(data))
	// Output: {"id":9007199254740993,"paid":true}
}

func ExampleString() {
	text, _ := codec.String().Decode(context.Background(), "logs", []byte("caf\xe9"))
	fmt.Printf("%q\n", text)
	// Output: "caf\xe9"
}

func ExampleBytes() {
	data, _ := codec.Bytes().Encode(context.Background(), "blobs", nil)
	fmt.Println("tombstone:", data == nil)
	// Output: tombstone: true
}
