// Business-app runs three records through six stages, from Kafka to Kafka, and
// shows that an offset is committed only when all the work on its record is done.
//
//	go run ./examples/business-app
//	go run ./examples/business-app --brokers localhost:9092
//
// The application is in app.go. This file plays the world around it.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/examples/internal/demo"
	"github.com/braid-go/braid/pipeline"
)

var topics = []string{sourceTopic, targetTopic, childTopic}

func main() { demo.Main(run, topics...) }

func run(ctx context.Context, kafka *demo.Cluster) error {
	log.Printf("Sending three records to %s, and running the stages:", sourceTopic)
	inputs := []*kgo.Record{
		kgo.KeyStringRecord("key1", "123-value1"),
		kgo.KeyStringRecord("key2", "124-value2"),
		kgo.KeyStringRecord("key3", "125-value3"),
	}
	if err := kafka.Send(ctx, sourceTopic, inputs...); err != nil {
		return err
	}

	// Each of stage 4's tasks lasts until it is released here.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	held := map[string]chan struct{}{"123": make(chan struct{}), "124": make(chan struct{}), "125": make(chan struct{})}
	t, err := app(kafka.Brokers, kafka.Group, func(_ context.Context, e Event) error {
		select {
		case <-held[e.ID]:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	})
	if err != nil {
		return err
	}
	ended := make(chan error)
	go func() {
		err := pipeline.Run(ctx, t)
		stop()
		ended <- err
	}()

	err = watch(ctx, kafka, inputs, func(id string) { close(held[id]) })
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
