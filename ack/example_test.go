package ack_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func ExamplePermanent() {
	err := fmt.Errorf("price: %w", ack.Permanent(errors.New("unknown product")))
	fmt.Println(err, ack.IsPermanent(err))
	// Output: price: unknown product true
}

func ExampleOutcome() {
	o := ack.Outcome{Status: ack.DeadLettered, Err: &ack.StageError{
		Stage: "price", Origin: "kafka orders[3]@17", Attempts: 3, Err: errors.New("unknown product"),
	}}
	fmt.Println(o)
	fmt.Println("may be committed:", o.OK())
	// Output:
	// dead-lettered: stage "price" failed on kafka orders[3]@17 after 3 attempts: unknown product
	// may be committed: true
}

func ExampleStaged() {
	topic, jobs := memory.Of("jobs", "report"), topology.NewChannel[string]("jobs")
	t, _ := topology.New(
		topology.Read("read", topic.Source(), codec.String(), jobs),
		topology.Consume("start", jobs, func(_ context.Context, m message.Message[string]) error {
			share := m.StageAck() // before the handler returns
			go func() {
				fmt.Println("committed while working:", topic.Committed())
				share.Ack()
			}()
			return nil
		}),
	)
	err := pipeline.Run(context.Background(), t)
	fmt.Println("committed afterwards:", topic.Committed(), err)
	// Output:
	// committed while working: 0
	// committed afterwards: 1 <nil>
}
