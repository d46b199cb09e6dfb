// Package alert stores what the detectors find: one alert for each episode of a condition.
package alert

import (
	"encoding/json"
	"time"
)

// Detector is a kind of detector.
type Detector string

// The detectors.
const (
	Volume      Detector = "VOLUME"
	SchemaDrift Detector = "SCHEMA_DRIFT"
	Content     Detector = "CONTENT"
	Embedding   Detector = "EMBEDDING"
)

// Severity is how much an alert matters.
type Severity string

// The severities.
const (
	Low    Severity = "LOW"
	Medium Severity = "MEDIUM"
	High   Severity = "HIGH"
)

// MaxSample is the size of the largest sample that is kept. A larger one is left out.
const MaxSample = 16 << 10

// Finding is one sighting of a condition. Its texts and details are shown and published as
// they are, so they must hold no value of a masked or excluded field.
type Finding struct {
	// Key names the condition among those of its detector. Any string will do.
	Key      string
	Detector Detector
	Severity Severity

	EventType, Source string
	// Field is the path in the payload, as mapping.Walk gives it, if the finding is about one.
	Field              string
	Title, Description string
	Details            map[string]any
	EventID            string
	// Sample is a payload that shows the condition.
	Sample []byte

	// At is when it was seen. The default is now.
	At time.Time
	// Count is how many sightings this stands for. The default is 1.
	Count int
	// Quiet is how long the condition must go unseen before a finding that follows a
	// resolved alert is a new episode. The default is an hour.
	Quiet time.Duration
}

// Alert is one episode of a condition. It has the texts of its first finding, or of the
// first one of its highest severity.
type Alert struct {
	ID          int64          `json:"id"`
	Detector    Detector       `json:"detectorType" enum:"VOLUME,SCHEMA_DRIFT,CONTENT,EMBEDDING"`
	Severity    Severity       `json:"severity" enum:"LOW,MEDIUM,HIGH"`
	EventType   string         `json:"eventType"`
	Source      string         `json:"source,omitempty"`
	Field       string         `json:"field,omitempty"`
	Title       string         `json:"title"`
	Description string         `json:"description"`
	Explanation string         `json:"explanation,omitempty" doc:"What a language model has made of it"`
	Details     map[string]any `json:"details,omitempty"`
	EventID     string         `json:"eventId,omitempty"`
	Occurrences int64          `json:"occurrences"`
	DetectedAt  time.Time      `json:"detectedAt"`
	LastSeenAt  time.Time      `json:"lastSeenAt"`
	Resolved    bool           `json:"resolved"`
	ResolvedAt  time.Time      `json:"resolvedAt,omitzero"`
	// Sample is the finding's, and is set only by [Store.Unexplained]. More fields may have
	// been hidden since it was stored: redact it before it leaves the process.
	Sample []byte `json:"-"`
}

const alertColumns = `id, detector, severity, event_type, source, field, title, description, explanation,
	details, event_id, occurrences, detected_at, last_seen_at, resolved_at IS NOT NULL, resolved_at`

func (a *Alert) columns() []any {
	return []any{
		&a.ID, &a.Detector, &a.Severity, &a.EventType, &a.Source, &a.Field, &a.Title, &a.Description, &a.Explanation,
		(*details)(&a.Details), &a.EventID, &a.Occurrences, (*micros)(&a.DetectedAt), (*micros)(&a.LastSeenAt), &a.Resolved, (*micros)(&a.ResolvedAt),
	}
}

// micros is a column of microseconds since 1970, or null for the zero time.
type micros time.Time

// Scan implements [database/sql.Scanner].
func (m *micros) Scan(column any) error {
	if n, ok := column.(int64); ok {
		*m = micros(time.UnixMicro(n).UTC())
	}
	return nil
}

// details is a column of JSON text.
type details map[string]any

// Scan implements [database/sql.Scanner].
func (d *details) Scan(column any) error {
	text, _ := column.(string)
	return json.Unmarshal([]byte(text), d)
}
