package metrics_test

import (
	"context"
	"fmt"

	"go.opentelemetry.io/otel/attribute"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/interceptor/metrics"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

func ExampleNew() {
	ctx, reader := context.Background(), sdk.NewManualReader()
	measure := metrics.New(sdk.NewMeterProvider(sdk.WithReader(reader)), metrics.Attributes(attribute.String("pipeline", "copy")))

	words := topology.NewChannel[string]("words")
	t, err := topology.New(
		topology.Read("read", memory.Of("in", "a", "b", "c").Source(), codec.String(), words),
		topology.Write("write", words, codec.String(), memory.NewTopic("out").Sink()),
	)
	if err == nil {
		err = pipeline.Run(ctx, t.Intercept(measure))
	}
	var data metricdata.ResourceMetrics
	if err == nil {
		err = reader.Collect(ctx, &data)
	}
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, m := range data.ScopeMetrics[0].Metrics {
		if m.Name == "messaging.client.sent.messages" {
			point := m.Data.(metricdata.Sum[int64]).DataPoints[0]
			fmt.Println(m.Name, point.Value)
			for _, a := range point.Attributes.ToSlice() {
				fmt.Printf("  %s=%s\n", a.Key, a.Value.AsString())
			}
		}
	}
	// Output:
	// messaging.client.sent.messages 3
	//   braid.outcome=succeeded
	//   braid.stage.kind=sink
	//   braid.stage.name=write
	//   messaging.destination.name=out
	//   messaging.operation.name=send
	//   messaging.operation.type=send
	//   messaging.system.name=memory
	//   pipeline=copy
}
