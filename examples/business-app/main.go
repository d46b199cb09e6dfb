// Business-app runs three records through six stages, from Kafka to Kafka, and
// shows that an offset is committed only when all the work on its record is done.
//
//	go run ./examples/business-app
//	go run ./examples/business-app --brokers localhost:9092
//	OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318 go run ./examples/business-app
//
// The application is in app.go, and what its company adds to every application in
// package corporate. This file plays the world around them.
package main

//go:generate go tool wire

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/braid-go/braid/examples/business-app/corporate"
	"github.com/braid-go/braid/examples/internal/demo"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

var topics = []string{sourceTopic, targetTopic, childTopic}

func main() { demo.Main(run, topics...) }

func run(ctx context.Context, kafka *demo.Cluster) (err error) {
	traces, err := corporate.NewTraces(ctx, "business-app")
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, traces.Shutdown(ctx)) }()
	spans := tracetest.NewSpanRecorder()
	traces.RegisterSpanProcessor(spans)

	tasks := holdTasks("123", "124", "125")
	t, err := app(kafka.Brokers, kafka.Group, tasks.run)
	if err != nil {
		return err
	}
	log.Printf("The topology, in Mermaid:\n%s", t.Mermaid())

	if err := play(ctx, kafka, corporate.Apply(t, newLogger(), traces), tasks); err != nil {
		return err
	}
	printFirstTrace(spans.Ended())
	return nil
}

// play sends three records, and runs the topology for as long as it takes to watch them.
func play(ctx context.Context, kafka *demo.Cluster, t *topology.Topology, tasks heldTasks) error {
	log.Printf("\nSending three records to %s, and running the stages:", sourceTopic)
	inputs := []*kgo.Record{
		kgo.KeyStringRecord("key1", "123-value1"),
		kgo.KeyStringRecord("key2", "124-value2"),
		kgo.KeyStringRecord("key3", "125-value3"),
	}
	if err := kafka.Send(ctx, sourceTopic, inputs...); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, tasks.cancel)
	ended := make(chan error)
	go func() {
		err := pipeline.Run(ctx, t)
		stop()
		ended <- err
	}()

	err := watch(ctx, kafka, inputs, tasks.release)
	if ctx.Err() != nil { // The pipeline knows best why it ended early.
		return cmp.Or(<-ended, err)
	}
	stop()
	return cmp.Or(err, <-ended)
}

// watch reads the outputs back, and then releases one task after another while it
// asks the broker what has been committed.
func watch(ctx context.Context, kafka *demo.Cluster, inputs []*kgo.Record, release func(id string)) error {
	var outputs []*kgo.Record
	for _, topic := range []string{targetTopic, childTopic} {
		records, err := kafka.Read(ctx, topic, len(inputs))
		if err != nil {
			return err
		}
		outputs = append(outputs, records...)
	}
	log.Printf("\nRead %d outputs back from Kafka:", len(outputs))
	for _, r := range outputs {
		log.Printf("  %-18s  %s  %s", r.Topic, r.Key, r.Value)
	}

	log.Print("\nAsking the broker what is committed:")
	for _, r := range inputs {
		id := string(r.Value[:3])
		time.Sleep(4 * commitInterval) // An early commit would have happened by now.
		if early, err := kafka.Committed(ctx, r); early || err != nil {
			return cmp.Or(err, fmt.Errorf("offset %d was committed before task %s had ended", r.Offset, id))
		}
		log.Printf("  offset %d  both outputs written, task %s running:  not committed", r.Offset, id)

		release(id)
		if err := demo.Await(ctx, func() (bool, error) { return kafka.Committed(ctx, r) }); err != nil {
			return err
		}
		log.Printf("  offset %d  both outputs written, task %s done:     committed", r.Offset, id)
	}
	log.Print("\nEach offset was committed only after both of its outputs and its task.")
	return nil
}

// heldTasks makes each of stage 4's tasks last until it is released or cancelled.
type heldTasks struct {
	released  map[string]chan struct{}
	cancelled chan struct{}
}

func holdTasks(ids ...string) heldTasks {
	h := heldTasks{map[string]chan struct{}{}, make(chan struct{})}
	for _, id := range ids {
		h.released[id] = make(chan struct{})
	}
	return h
}

func (h heldTasks) release(id string) { close(h.released[id]) }

func (h heldTasks) cancel() { close(h.cancelled) }

func (h heldTasks) run(ctx context.Context, e corporate.EventMetadata) error {
	select {
	case <-h.released[e.ID]:
		return nil
	case <-h.cancelled:
		return context.Canceled
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
