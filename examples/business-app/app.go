package main

import (
	"context"
	"log"
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/di"
	"github.com/braid-go/braid/examples/business-app/corporate"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/rx"
	"github.com/braid-go/braid/topology"
)

const (
	sourceTopic = "source_topic"
	targetTopic = "target_topic"
	childTopic  = targetTopic + "-child"

	commitInterval = 50 * time.Millisecond // short, so that commits are quick to show
	delay          = 100 * time.Millisecond
)

// Message is what flows between the stages: a payload, its metadata and its acknowledgement.
type Message = message.Message[string]

// Task is slow work on an event, such as a call to another service.
type Task func(context.Context, corporate.EventMetadata) error

// app wires the six stages between a Kafka source and a Kafka sink.
func app(brokers []string, group string, task Task) (*topology.Topology, error) {
	var (
		source = kafka.NewSource(kafka.SourceConfig{
			Brokers: brokers, Topics: []string{sourceTopic}, Group: group, CommitInterval: commitInterval,
		})
		sink = kafka.NewSink(kafka.SinkConfig{Brokers: brokers})
		job  = di.PerMessage(task, injectJob)

		input     = topology.NewChannel[string]("input")
		seen      = topology.NewChannel[string]("seen")
		keyed     = topology.NewChannel[string]("keyed")
		located   = topology.NewChannel[string]("located")
		started   = topology.NewChannel[string]("started")
		addressed = topology.NewChannel[string]("addressed")
		output    = topology.NewChannel[string]("output")
	)
	return topology.New(
		topology.Read("read", source, codec.String(), input),
		topology.Map("stage1", input, seen, stage1),
		topology.MapMessage("stage2", seen, keyed, stage2),
		topology.MapMessage("stage3", keyed, located, di.Map2(stage3)),
		topology.MapMessage("stage4", located, started, di.MapMessage(job, (*Job).stage4)),
		topology.MapMessage("stage5", started, addressed, di.MapMessage(job, (*Job).stage5)),
		rx.Process("stage6", addressed, output, stage6),
		topology.Write("write", output, codec.String(), sink),
	)
}

// stage1 needs only the payload.
func stage1(_ context.Context, payload string) (string, error) {
	log.Printf("  stage1  payload %s", payload)
	return payload, nil
}

// stage2 takes the whole message.
func stage2(_ context.Context, m Message) (Message, error) {
	log.Printf("  stage2  message %s has key %s", m.Payload, m.Key())
	return m, nil
}

// stage3 asks for metadata by its type: the connector's, and the company's.
func stage3(_ context.Context, in kafka.Incoming, event corporate.EventMetadata, payload string) (string, error) {
	log.Printf("  stage3  event %s came from %v", event.ID, in)
	return payload, nil
}

// Job is one message's context. wire builds it (see wire.go) when stage 4 first
// needs it, stage 5 gets the same one, and it is closed when the message settles.
type Job struct {
	event corporate.EventMetadata
	from  kafka.Incoming
	task  Task
}

func newJob(e message.Envelope, event corporate.EventMetadata, from kafka.Incoming, task Task) (*Job, func()) {
	return &Job{event, from, task}, func() {
		outcome, _ := e.Outcome()
		log.Printf("  job %s closed: %v", event.ID, outcome)
	}
}

// stage4 starts a task and lets the message go on. The staged acknowledgement
// keeps the job open, and holds back the commit, until the task has succeeded.
func (j *Job) stage4(ctx context.Context, m Message) (Message, error) {
	staged := m.StageAck()
	go func() {
		if err := j.task(ctx, j.event); err != nil {
			staged.Nack(err)
			return
		}
		staged.Ack()
	}()
	log.Printf("  stage4  task %s started", j.event.ID)
	return m, nil
}

// stage5 chooses the topic that the sink writes to.
func (j *Job) stage5(_ context.Context, m Message) (Message, error) {
	log.Printf("  stage5  %v is bound for %s", j.from, targetTopic)
	return m.WithTopic(targetTopic), nil
}

// stage6 is written with RxGo: it adds a child to each message, and delays both.
// The commit waits for the two of them.
func stage6(messages rx.Stream[string]) rx.Stream[string] {
	return rx.FlatMap(messages, parentAndChild).Delay(delay)
}

func parentAndChild(_ context.Context, m Message) ([]Message, error) {
	child := message.Child(m, m.Payload).WithTopic(m.Target().Topic + "-child")
	log.Printf("  stage6  %s has a child for %s", m.Payload, child.Target().Topic)
	return []Message{m, child}, nil
}
