package main

import (
	"context"
	"log"
	"strings"
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
	"github.com/braid-go/braid/topology"
)

const (
	sourceTopic = "source_topic"
	targetTopic = "target_topic"
	childTopic  = targetTopic + "-child"

	commitInterval = 50 * time.Millisecond // short, so that commits are quick to show
)

// Message is what flows between the stages: a payload, its metadata and its acknowledgement.
type Message = message.Message[string]

// Event is the application's own metadata. Any type will do.
type Event struct{ ID string }

// Task is slow work on an event, such as a call to another service.
type Task func(context.Context, Event) error

// app wires the six stages between a Kafka source and a Kafka sink.
func app(brokers []string, group string, task Task) (*topology.Topology, error) {
	var (
		source = kafka.NewSource(kafka.SourceConfig{
			Brokers: brokers, Topics: []string{sourceTopic}, Group: group, CommitInterval: commitInterval,
		})
		sink = kafka.NewSink(kafka.SinkConfig{Brokers: brokers})

		input      = topology.NewChannel[string]("input")
		seen       = topology.NewChannel[string]("seen")
		identified = topology.NewChannel[string]("identified")
		traced     = topology.NewChannel[string]("traced")
		started    = topology.NewChannel[string]("started")
		addressed  = topology.NewChannel[string]("addressed")
		output     = topology.NewChannel[string]("output")
	)
	return topology.New(
		topology.Read("read", source, codec.String(), input),
		topology.Map("stage1", input, seen, stage1),
		topology.MapMessage("stage2", seen, identified, stage2),
		topology.MapMessage("stage3", identified, traced, stage3),
		topology.MapMessage("stage4", traced, started, stage4(task)),
		topology.MapMessage("stage5", started, addressed, stage5),
		topology.Process("stage6", addressed, output, stage6),
		topology.Write("write", output, codec.String(), sink),
	)
}

// stage1 needs only the payload.
func stage1(_ context.Context, payload string) (string, error) {
	log.Printf("  stage1  payload %s", payload)
	return payload, nil
}

// stage2 takes the whole message, and adds metadata for the stages after it.
func stage2(_ context.Context, m Message) (Message, error) {
	log.Printf("  stage2  message %s has key %s", m.Payload, m.Key())
	id, _, _ := strings.Cut(m.Payload, "-")
	return m.With(Event{ID: id}), nil
}

// stage3 looks metadata up by its type: the application's, and the connector's.
func stage3(_ context.Context, m Message) (Message, error) {
	event, _ := metadata.Get[Event](m)
	incoming, _ := metadata.Get[kafka.Incoming](m)
	log.Printf("  stage3  event %s came from %v", event.ID, incoming)
	return m, nil
}

// stage4 starts a task and lets the message go on. The staged acknowledgement
// holds back the commit until the task has succeeded.
func stage4(task Task) func(context.Context, Message) (Message, error) {
	return func(ctx context.Context, m Message) (Message, error) {
		event, _ := metadata.Get[Event](m)
		staged := m.StageAck()
		go func() {
			if err := task(ctx, event); err != nil {
				staged.Nack(err)
				return
			}
			staged.Ack()
		}()
		log.Printf("  stage4  task %s started", event.ID)
		return m, nil
	}
}

// stage5 chooses the topic that the sink writes to.
func stage5(_ context.Context, m Message) (Message, error) {
	log.Printf("  stage5  bound for %s", targetTopic)
	return m.WithTopic(targetTopic), nil
}

// stage6 emits the message and a child of it. The commit waits for both.
func stage6(ctx context.Context, m Message, out message.Emitter[string]) error {
	child := message.Child(m, m.Payload).WithTopic(m.Target().Topic + "-child")
	log.Printf("  stage6  with a child for %s", child.Target().Topic)
	if err := out.Emit(ctx, m); err != nil {
		return err
	}
	return out.Emit(ctx, child)
}
