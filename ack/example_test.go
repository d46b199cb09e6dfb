package ack_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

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

func ExampleStaged_emit() {
	skus, names := topology.NewChannel[string]("skus"), topology.NewChannel[string]("names")
	slowLookup, results := strings.ToUpper, memory.NewTopic("names")
	t, _ := topology.New(
		topology.Read("read", memory.Of("skus", "tea").Source(), codec.String(), skus),
		topology.Process("look up", skus, names, func(ctx context.Context, m message.Message[string], out message.Emitter[string]) error {
			s := m.StageAck()
			go func() {
				if err := out.Via(s).Emit(ctx, message.Child(m, slowLookup(m.Payload))); err != nil {
					s.Nack(err)
					return
				}
				s.Ack()
			}()
			return nil
		}),
		topology.Write("write", names, codec.String(), results.Sink()),
	)
	err := pipeline.Run(context.Background(), t)
	fmt.Println(results.Values(), err)
	// Output: [TEA] <nil>
}
