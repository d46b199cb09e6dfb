package logging_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/interceptor/logging"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

type Order struct {
	ID   int
	Item string
}

// logger prints from the info level up, without what differs from run to run.
func logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey || a.Key == "duration" {
			return slog.Attr{}
		}
		return a
	}}))
}

// ship runs two orders, of which the second is skipped.
func ship(logs topology.Interceptor) {
	topic, orders := memory.Of("orders", `{"ID":1,"Item":"tea"}`, `{"ID":2,"Item":"crème brûlée"}`), topology.NewChannel[Order]("orders")
	t, err := topology.New(
		topology.Read("read", topic.Source(), codec.JSON[Order](), orders),
		topology.Consume("ship", orders, func(_ context.Context, m message.Message[Order]) error {
			if m.Payload.Item != "tea" {
				return errors.New("sold out")
			}
			return nil
		}).Skip(),
	)
	if err == nil {
		quiet := pipeline.Config{Logger: slog.New(slog.DiscardHandler)}
		err = pipeline.Start(context.Background(), t.Intercept(logs), quiet).Wait()
	}
	if err != nil {
		fmt.Println(err)
	}
}

func ExampleNew() {
	ship(logging.New(logger()))
	// Output:
	// level=WARN msg="stage attempt" stage=ship origin="memory orders[0]@1" outcome=skipped error="sold out"
}

func ExampleLevel() {
	ship(logging.New(logger(), logging.Level[Order](slog.LevelError, interceptor.Skipped)))
	// Output:
	// level=ERROR msg="stage attempt" stage=ship origin="memory orders[0]@1" outcome=skipped error="sold out"
}

func ExampleExclude() {
	ship(logging.New(logger(), logging.Level[any](slog.LevelInfo), logging.Exclude[Order](interceptor.Succeeded)))
	// Output:
	// level=INFO msg="stage attempt" stage=ship origin="memory orders[0]@1" outcome=skipped error="sold out"
}

func ExamplePayloads() {
	ship(logging.New(logger(), logging.Payloads[Order](17)))
	// Output:
	// level=WARN msg="stage attempt" stage=ship origin="memory orders[0]@1" outcome=skipped error="sold out" payload="{ID:2 Item:crème…"
}
