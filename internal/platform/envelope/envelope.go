// Package envelope is the form of events on the platform's topics, which all its roles share.
package envelope

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/braid-go/braid/message"
)

// RawTopic is where ingest writes.
const RawTopic = "events.raw"

// The headers that a pipeline adds to its outputs and its dead letters.
const (
	HeaderPipeline = "braid-pipeline"
	HeaderVersion  = "braid-pipeline-version"
	// HeaderEvent is the ID of the event, on the outputs and dead letters of a record that has no envelope.
	HeaderEvent = "braid-event-id"
	// HeaderEnvelope comes with HeaderEvent if the record was read as bare but has an envelope, and is that one's ID.
	HeaderEnvelope = "braid-envelope-id"
	// HeaderIncarnation, on dead letters, tells their pipeline from a deleted one of the same name.
	HeaderIncarnation = "braid-pipeline-id"
	// HeaderStub marks a dead letter that only says where its record is, since Kafka refused it whole.
	HeaderStub = "braid-stub"
)

// Status is how far an event has come.
type Status string

// The statuses.
const (
	Received  Status = "RECEIVED"
	Processed Status = "PROCESSED"
	Failed    Status = "FAILED"
)

// Event is a payload in its envelope.
type Event struct {
	ID           string          `json:"id" example:"evt_019b7f3c-52a1-7c3e-8b56-34a1c4b5c5a2"`
	Type         string          `json:"type" example:"order.created"`
	Source       string          `json:"source" example:"order-service"`
	Timestamp    time.Time       `json:"timestamp"`
	Payload      json.RawMessage `json:"payload"`
	Metadata     json.RawMessage `json:"metadata,omitempty"`
	Status       Status          `json:"status" enum:"RECEIVED,PROCESSED,FAILED"`
	ErrorMessage string          `json:"errorMessage,omitempty"`
	ProcessedAt  time.Time       `json:"processedAt,omitzero"`
}

// RecordID is the ID of an event that has none of its own.
func RecordID(o message.Origin) string {
	return fmt.Sprintf("rec_%s_%d_%d", o.Topic, o.Partition, o.Offset)
}

// ReplayTopic is where a pipeline's dead letters go to be run again. No other pipeline reads it.
func ReplayTopic(pipeline string) string { return "braid.replay." + pipeline }
