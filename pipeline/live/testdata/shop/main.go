// Shop serves the live view of a branching pipeline in which one order never finishes.
// The console's browser tests open it. It prints its URL, and runs until it is killed.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/pipeline/live"
	"github.com/braid-go/braid/topology"
)

func main() {
	source := memory.NewTopic("orders")
	orders, priced := topology.NewBroadcast[int]("orders"), topology.NewChannel[int]("priced")
	t, err := topology.New(
		topology.Read("read", source.Source(), codec.JSON[int](), orders),
		topology.Map("<b>price</b>", orders, priced, func(_ context.Context, n int) (int, error) { return n * 2, nil }),
		topology.Write("write", priced, codec.JSON[int](), memory.NewTopic("priced").Sink()),
		topology.Consume("audit", orders, func(ctx context.Context, m message.Message[int]) error {
			if m.Payload == 0 {
				<-ctx.Done()
			}
			return ctx.Err()
		}).Concurrency(4).DeadLetter(memory.NewTopic("failed").Sink()),
	)
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		for n := 0; ; n++ {
			source.Append(message.Record{Value: fmt.Append(nil, n)})
			time.Sleep(100 * time.Millisecond)
		}
	}()
	http.Handle("/debug/shop/", live.Handler(t, pipeline.Start(context.Background(), t, pipeline.Config{})))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s/debug/shop/\n", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}
