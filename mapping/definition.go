package mapping

import "encoding/json"

// Definition describes a pipeline from one topic to another.
type Definition struct {
	// Name identifies the pipeline.
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// SourceTopic is what it reads, and DestinationTopic what it writes.
	SourceTopic      string `json:"sourceTopic"`
	DestinationTopic string `json:"destinationTopic"`
	// Enabled is true by default. If it is false, the pipeline is deployed paused.
	Enabled *bool `json:"enabled,omitempty"`
	// Envelope is true by default. If it is false, records are bare JSON.
	Envelope *bool `json:"envelope,omitempty"`
	// EventTypes selects the events to map. None means all.
	EventTypes []string `json:"eventTypes,omitempty"`
	// FieldMappings make the output, in its order.
	FieldMappings []Field        `json:"fieldMappings"`
	ErrorHandling *ErrorHandling `json:"errorHandling,omitempty"`
}

// Field maps one field.
type Field struct {
	SourceField      string          `json:"sourceField,omitempty"`
	DestinationField string          `json:"destinationField,omitempty"`
	Conversion       Conversion      `json:"conversion,omitempty"`
	DefaultValue     json.RawMessage `json:"defaultValue,omitempty"`
	Format           string          `json:"format,omitempty"`
	Excluded         bool            `json:"excluded,omitempty"`
}

// Conversion says how a value is changed.
type Conversion string

// ErrorHandling says what becomes of an event that cannot be written.
type ErrorHandling struct {
	Retries         *int   `json:"retries,omitempty"`
	BackoffMs       *int   `json:"backoffMs,omitempty"`
	DeadLetterTopic string `json:"deadLetterTopic,omitempty"`
}
