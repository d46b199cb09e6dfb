package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-faster/jx"

	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/web"
)

func (s *Service) registerREST(api *web.API) {
	web.HandleBytes[envelope.Event](api, web.Operation{
		Route: "POST /api/events", ID: "sendEvent", Summary: "Send an event, and wait until the broker has it",
		Status: http.StatusAccepted, Body: EventRequest{}, MaxBytes: maxEventBytes,
	}, s.postEvent)
	web.HandleBytes[[]envelope.Event](api, web.Operation{
		Route: "POST /api/events/batch", ID: "sendEvents", Summary: "Send up to 500 events, or none if one is invalid",
		Status: http.StatusAccepted, Body: []EventRequest{}, MaxBytes: maxBatchBytes,
	}, s.postBatch)
}

func (s *Service) postEvent(ctx context.Context, body []byte) ([]byte, error) {
	event, fault := parse(body, parseEvent)
	if fault != nil {
		return nil, fault.problem()
	}
	return event.record, problemOf(s.publish(ctx, event))
}

func (s *Service) postBatch(ctx context.Context, body []byte) ([]byte, error) {
	events, fault := parse(body, parseBatch)
	if fault != nil {
		return nil, fault.problem()
	}
	var answer jx.Encoder
	answer.ArrStart()
	for _, e := range events {
		answer.Raw(e.record)
	}
	answer.ArrEnd()
	return answer.Bytes(), problemOf(s.publish(ctx, events...))
}

// problemOf returns the answer for an error of publish, if there is one.
func problemOf(err error) error {
	if err == nil {
		return nil
	}
	return web.Problem(broker.Status(err), "", err.Error())
}

func (e *invalid) problem() error {
	if e.tooLarge {
		return web.Problem(http.StatusRequestEntityTooLarge, e.field, e.Error())
	}
	return web.Problem(http.StatusBadRequest, e.field, e.Error())
}

func malformed(expected string, err error) *invalid {
	return &invalid{reason: fmt.Sprintf("the body must be %s in JSON: %.200s", expected, err)}
}

// parse reads a whole body.
func parse[T any](body []byte, read func(*jx.Decoder) (T, *invalid)) (T, *invalid) {
	d := jx.DecodeBytes(trim(body))
	value, fault := read(d)
	if fault == nil && !errors.Is(d.Skip(), io.EOF) {
		fault = &invalid{reason: "the body goes on after its JSON value: send several events as an array to /api/events/batch"}
	}
	return value, fault
}

// field returns where the value of a key goes: one of the two, or neither if the key is unknown.
func (r *EventRequest) field(key []byte) (text *string, raw *json.RawMessage) {
	switch string(key) {
	case "type":
		text = &r.Type
	case "source":
		text = &r.Source
	case "payload":
		raw = &r.Payload
	case "metadata":
		raw = &r.Metadata
	}
	return text, raw
}

func parseEvent(d *jx.Decoder) (accepted, *invalid) {
	var (
		r     EventRequest
		fault *invalid
	)
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		text, raw := r.field(key)
		switch {
		case text != nil && *text != "" || raw != nil && *raw != nil:
			fault = &invalid{field: string(key), reason: "is given twice"}
		case text != nil && d.Next() != jx.String:
			fault = &invalid{field: string(key), reason: "must be a string"}
		case text != nil:
			*text, err = d.Str()
		case raw != nil:
			var value jx.Raw
			value, err = d.Raw()
			*raw = bytes.TrimSpace(value)
		default:
			fault = &invalid{field: fmt.Sprintf("%.64s", key), reason: "is not a field of an event, which has type, source, payload and metadata"}
		}
		if fault != nil {
			return fault
		}
		return err
	})
	switch {
	case fault != nil:
		return accepted{}, fault
	case err != nil:
		return accepted{}, malformed("an event", err)
	}
	return r.accept()
}

func parseBatch(d *jx.Decoder) (events []accepted, fault *invalid) {
	err := d.Arr(func(d *jx.Decoder) error {
		if len(events) == maxBatch {
			fault = errBatchSize
			return fault
		}
		event, bad := parseEvent(d)
		if bad != nil {
			fault = bad.within(len(events))
			return fault
		}
		events = append(events, event)
		return nil
	})
	if fault == nil && err != nil {
		fault = malformed("an array of events", err)
	}
	return events, fault
}
