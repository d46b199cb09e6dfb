package mapping

import (
	"context"
	"time"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/topology"
)

// Stage declares a stage that maps records by d's FieldMappings, Envelope and
// EventTypes. The rest of d is for whoever builds the topology.
//
// Unless Envelope is false, a record is an object with a string "id" and a
// "payload". The stage replaces the payload, sets "status" to PROCESSED and
// "processedAt" to now, drops "errorMessage" and keeps all else. Any other
// record fails, and so does a tombstone. With Envelope false the record is the
// payload, and a tombstone passes through.
//
// A record whose top-level "type" is not among the EventTypes, if there are any,
// succeeds with no output. Every failure is an [*Error], made [ack.Permanent].
func Stage(name string, in, out topology.Channel[[]byte], d Definition) (topology.Stage[[]byte], error) {
	s, err := newRecordMapper(d)
	if err != nil {
		return topology.Stage[[]byte]{}, err
	}
	if s.types == nil { // Nothing is dropped, so the cheaper kind of stage will do.
		return topology.MapMessage(name, in, out, func(_ context.Context, m message.Message[[]byte]) (message.Message[[]byte], error) {
			m, _, err := s.mapMessage(m)
			return m, err
		}), nil
	}
	return topology.Process(name, in, out, func(ctx context.Context, m message.Message[[]byte], next message.Emitter[[]byte]) error {
		m, selected, err := s.mapMessage(m)
		if err != nil || !selected {
			return err
		}
		return next.Emit(ctx, m)
	}), nil
}

type recordMapper struct {
	mapper    *Mapper
	enveloped bool
	types     map[string]bool // nil selects all
	bareType  *source
}

// A member is a field of an envelope that is kept. The payload's has no value.
type member struct{ key, value []byte }

func newRecordMapper(d Definition) (*recordMapper, error) {
	m, err := Compile(d.FieldMappings)
	if err != nil {
		return nil, err
	}
	s := &recordMapper{mapper: m, enveloped: d.Envelope == nil || *d.Envelope}
	if len(d.EventTypes) > 0 {
		s.types = map[string]bool{}
		for _, t := range d.EventTypes {
			s.types[t] = true
		}
		s.bareType = m.source.child(step{"type", byKey})
		m.source.number(0)
	}
	return s, nil
}

func (s *recordMapper) mapMessage(m message.Message[[]byte]) (_ message.Message[[]byte], selected bool, err error) {
	if len(m.Payload) == 0 && m.Tombstone() {
		if s.enveloped {
			err = ack.Permanent(noEnvelope("it is a tombstone"))
		}
		return m, true, err
	}
	r := startRun(m.Payload)
	defer r.release()
	if s.enveloped {
		selected = s.mapEnvelope(r)
	} else if selected = s.mapper.read(r) && (s.types == nil || s.selects(r, r.cells[s.bareType.cell].raw)); selected {
		r.writeRoot(s.mapper.target)
	}
	if len(r.faults) > 0 {
		return m, false, ack.Permanent(r.faults[0])
	}
	return message.WithPayload(m, r.result()), selected, nil
}

func (s *recordMapper) selects(r *run, eventType []byte) bool {
	return s.types == nil || isString(eventType) && s.types[string(textOf(eventType, &r.text))]
}

func noEnvelope(why string) *Error {
	return fault("", `the record has no envelope (%s): for bare JSON, set "envelope": false`, why)
}

// mapEnvelope writes the new envelope, if the record is selected.
func (s *recordMapper) mapEnvelope(r *run) (selected bool) {
	id, eventType := s.readEnvelope(r)
	if !r.finish() {
		return false
	}
	if !isString(id) || r.cells[0].raw == nil {
		r.faults = append(r.faults, noEnvelope(`an object with a string "id" and a "payload"`))
		return false
	}
	if !s.selects(r, eventType) {
		return false
	}
	r.out = append(r.out, '{')
	for _, m := range r.members {
		if r.out = appendKey(r.out, m.key); m.value == nil {
			r.writeRoot(s.mapper.target)
		} else {
			r.out = appendCompact(r.out, m.value)
		}
	}
	r.out = append(r.out, `,"status":"PROCESSED","processedAt":`...)
	r.out = append(r.clock.append(r.out, time.Now()), '}')
	return true
}

// readEnvelope makes the one pass over the record, payload and all.
func (s *recordMapper) readEnvelope(r *run) (id, eventType []byte) {
	c, frame := &r.cursor, r.newFrame(s.mapper.source)
	if c.peek() != '{' {
		c.value()
		return nil, nil
	}
	c.enter()
	c.depth = 0 // The limit is on the payload, as it was at ingest.
	for key := c.key(); key != nil; key = c.key() {
		var value []byte
		switch string(textOf(key, &r.text)) {
		case "payload":
			again := r.cells[frame].raw != nil
			if r.capture(s.mapper.source, frame); again {
				continue
			}
		case "status", "processedAt", "errorMessage":
			c.value()
			continue
		case "id":
			value = c.value()
			id = value
		case "type":
			value = c.value()
			eventType = value
		default:
			value = c.value()
		}
		r.members = append(r.members, member{key, value})
	}
	return id, eventType
}
