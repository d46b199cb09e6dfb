package archive

import (
	"cmp"
	"regexp"
	"strconv"

	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// unknown is the type or the source of an event that does not say.
const unknown = "unknown"

// sighting is what one record tells of an event.
type sighting struct {
	event
	content content // if it is the original
	letter  *letter // if it is a dead letter
}

// interpret makes sense of any record.
func (r *routes) interpret(record message.Record) sighting {
	pipeline := header(record, envelope.HeaderPipeline)
	if pipeline == "" {
		return r.original(record)
	}
	e, _ := envelope.Unwrap(record.Value)
	outcome := ranked{Outcome{
		Pipeline: storable(pipeline), Version: number(record, envelope.HeaderVersion),
		Status: envelope.Processed, ProcessedAt: usable(e.ProcessedAt),
	}, final}
	e.ID = cmp.Or(r.eventID(record), e.ID)
	// An output has these headers too if its pipeline reads another's dead letters.
	if _, failed := record.Headers.Get(topology.HeaderError); failed && !r.outputs[route{pipeline, record.Origin.Topic}] {
		return failure(record, e, outcome.Outcome)
	}
	return sighting{event: newEvent(record, e, outcome)}
}

var recordIDForm = regexp.MustCompile(`^rec_(.+)_\d+_\d+$`)

// eventID returns the ID that the headers of an output or a dead letter give, if any. A pipeline that
// reads bare records gives two for one that has an envelope, and this is the one that it is stored under.
func (r *routes) eventID(record message.Record) string {
	id := header(record, envelope.HeaderEvent)
	if wrapped := header(record, envelope.HeaderEnvelope); wrapped != "" {
		if parts := recordIDForm.FindStringSubmatch(id); parts != nil && !r.bare[parts[1]] {
			return wrapped
		}
	}
	return id
}

// needsRoutes reports whether a record would be misread by routes that lack its pipeline.
func needsRoutes(record message.Record) bool {
	return header(record, envelope.HeaderStub) != "" || header(record, envelope.HeaderEnvelope) != ""
}

func (r *routes) original(record message.Record) sighting {
	e, wrapped := envelope.Unwrap(record.Value)
	if !wrapped || r.bare[record.Origin.Topic] {
		e = envelope.Event{Source: record.Origin.Topic, Payload: record.Value}
	}
	s := sighting{event: newEvent(record, e)}
	s.original, s.size, s.content = true, int64(len(e.Payload)+len(e.Metadata)), content{s.id, e.Payload, e.Metadata}
	return s
}

func failure(record message.Record, e envelope.Event, o Outcome) sighting {
	origin := cmp.Or(header(record, topology.HeaderOrigin), record.Origin.String())
	from := parseOrigin(origin, record.Origin)
	if e.ID == "" { // The header lets a replay, which has another origin, find the same event.
		e.ID = envelope.RecordID(from)
		record.Headers = append(record.Headers.Without(envelope.HeaderEvent), message.Header{Key: envelope.HeaderEvent, Value: []byte(e.ID)})
	}
	// A dead letter has the time of its original, so the moment of the failure is not known.
	o.Status, o.ErrorMessage, o.ProcessedAt = envelope.Failed, store.ErrText(header(record, topology.HeaderError)), usable()
	outcome := ranked{Outcome: o}
	if from.Topic == envelope.ReplayTopic(o.Pipeline) {
		outcome.Rank = usable(record.Time).UnixMicro()
	}
	s := sighting{event: newEvent(record, e, outcome)}
	s.letter = &letter{
		pipeline: owner(o.Pipeline, header(record, envelope.HeaderIncarnation)), origin: storable(origin), eventID: s.id, version: o.Version, cause: o.ErrorMessage,
		attempts: number(record, topology.HeaderAttempts), failedAt: o.ProcessedAt.UnixMicro(), frame: frameOf(record), value: record.Value,
	}
	return s
}

func newEvent(record message.Record, e envelope.Event, o ...ranked) event {
	if e.ID == "" {
		e.ID = envelope.RecordID(record.Origin)
	}
	return event{
		id: storable(e.ID), typ: storable(cmp.Or(e.Type, unknown)), source: storable(cmp.Or(e.Source, unknown)),
		at: usable(e.Timestamp, record.Time).UnixMicro(), outcomes: o,
	}
}

func header(record message.Record, name string) string {
	value, _ := record.Headers.Get(name)
	return string(value)
}

// number is 0 for a header that is missing or is no number.
func number(record message.Record, name string) int {
	n, _ := strconv.ParseInt(header(record, name), 10, 32)
	return int(n)
}

var originForm = regexp.MustCompile(`^(\S+) (\S+)\[(\d{1,9})\]@(\d{1,18})$`)

// parseOrigin undoes [message.Origin.String].
func parseOrigin(origin string, otherwise message.Origin) message.Origin {
	parts := originForm.FindStringSubmatch(origin)
	if parts == nil {
		return otherwise
	}
	partition, _ := strconv.ParseInt(parts[3], 10, 32)
	offset, _ := strconv.ParseInt(parts[4], 10, 64)
	return message.Origin{System: parts[1], Topic: parts[2], Partition: int32(partition), Offset: offset}
}
