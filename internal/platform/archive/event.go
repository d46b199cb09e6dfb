package archive

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/braid-go/braid/internal/platform/envelope"
)

// StoredEvent is an event as it was first written, and what the pipelines have made of it.
type StoredEvent struct {
	envelope.Event
	PayloadBase64 []byte    `json:"payloadBase64,omitempty" doc:"The payload, if it is not JSON"`
	Outcomes      []Outcome `json:"outcomes" nullable:"false"`
}

// Outcome is what one pipeline has made of an event.
type Outcome struct {
	Pipeline     string          `json:"pipeline"`
	Version      int             `json:"version"`
	Status       envelope.Status `json:"status" enum:"PROCESSED,FAILED"`
	ErrorMessage string          `json:"errorMessage,omitempty"`
	ProcessedAt  time.Time       `json:"processedAt"`
}

// ranked is an outcome that supersedes those of its pipeline with a lower rank, so that
// the order of their arrival does not matter.
type ranked struct {
	Outcome
	// Rank is 0 for a first failure, the time of the replay for a later one, and final for a success.
	Rank int64 `json:"rank"`
}

const final = math.MaxInt64

// outcomes has one for each pipeline, in the order of their names. It is stored as JSON.
type outcomes []ranked

func (o outcomes) text() string {
	if len(o) == 0 {
		return "[]"
	}
	text, _ := json.Marshal(o) // Only a time that usable refuses could fail.
	return string(text)
}

// Scan implements [database/sql.Scanner].
func (o *outcomes) Scan(column any) error { return json.Unmarshal(fmt.Appendf(nil, "%s", column), o) }

// event is a row of the table of events, which leaves the payloads to another.
type event struct {
	id, typ, source string
	at              int64
	// original is false while only outputs and dead letters have told of the event.
	original bool
	// size is that of the payload and the metadata.
	size     int64
	outcomes outcomes
}

const eventColumns = "id, type, source, occurred_at, original, size, outcomes"

func (e *event) columns() []any {
	return []any{&e.id, &e.typ, &e.source, &e.at, &e.original, &e.size, &e.outcomes}
}

// merge adds what other knows of the same event, and reports whether any of that was new.
func (e *event) merge(other *event) (changed bool) {
	if changed = other.original && !e.original; changed {
		e.typ, e.source, e.at, e.original, e.size = other.typ, other.source, other.at, true, other.size
	}
	for _, o := range other.outcomes {
		i, found := slices.BinarySearchFunc(e.outcomes, o, func(a, b ranked) int { return cmp.Compare(a.Pipeline, b.Pipeline) })
		if !found {
			e.outcomes, changed = slices.Insert(e.outcomes, i, o), true
		} else if o.Rank > e.outcomes[i].Rank {
			e.outcomes[i], changed = o, true
		}
	}
	return changed
}

func (e *event) status() envelope.Status {
	switch {
	case slices.ContainsFunc(e.outcomes, func(o ranked) bool { return o.Status == envelope.Failed }):
		return envelope.Failed
	case len(e.outcomes) > 0:
		return envelope.Processed
	}
	return envelope.Received
}

// content is a row of the table of payloads.
type content struct {
	id                string
	payload, metadata []byte
}

// show returns the event as the API has it.
func (e *event) show(c content) StoredEvent {
	s := StoredEvent{
		Event:    envelope.Event{ID: e.id, Type: e.typ, Source: e.source, Timestamp: time.UnixMicro(e.at).UTC(), Status: e.status()},
		Outcomes: make([]Outcome, len(e.outcomes)),
	}
	s.Payload, s.PayloadBase64 = jsonOrBytes(c.payload)
	s.Metadata, _ = jsonOrBytes(c.metadata)
	for i, o := range e.outcomes {
		s.Outcomes[i], s.ErrorMessage = o.Outcome, cmp.Or(s.ErrorMessage, o.ErrorMessage)
		if o.ProcessedAt.After(s.ProcessedAt) {
			s.ProcessedAt = o.ProcessedAt
		}
	}
	return s
}
