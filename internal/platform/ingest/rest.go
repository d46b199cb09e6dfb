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

	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/web"
)

type body struct{ RawBody []byte }

// Register adds the REST operations and the gRPC service.
func (s *Service) Register(api *web.API) {
	web.Handle(api, web.Operation{
		Route: "POST /api/events", ID: "sendEvent", Summary: "Send an event, and wait until the broker has it",
		Status: http.StatusAccepted, Body: EventRequest{}, MaxBytes: 1 << 20,
	}, func(ctx context.Context, in *body) (envelope.Event, error) {
		var event accepted
		fault := parse(in.RawBody, func(d *jx.Decoder) (fault *invalid) {
			event, fault = parseEvent(d)
			return fault
		})
		if fault != nil {
			return envelope.Event{}, fault.problem()
		}
		return event.Event, s.publish(ctx, event)
	})

	web.Handle(api, web.Operation{
		Route: "POST /api/events/batch", ID: "sendEvents", Summary: "Send up to 500 events, or none if one is invalid",
		Status: http.StatusAccepted, Body: []EventRequest{}, MaxBytes: maxBatchBytes,
	}, func(ctx context.Context, in *body) ([]envelope.Event, error) {
		var events []accepted
		fault := parse(in.RawBody, func(d *jx.Decoder) (fault *invalid) {
			events, fault = parseBatch(d)
			return fault
		})
		if fault != nil {
			return nil, fault.problem()
		}
		answers := make([]envelope.Event, len(events))
		for i, e := range events {
			answers[i] = e.Event
		}
		return answers, s.publish(ctx, events...)
	})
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

// parse reads a whole body. It copies it, since the server reuses the bytes while the answer still refers to them.
func parse(data []byte, read func(*jx.Decoder) *invalid) *invalid {
	d := jx.DecodeBytes(bytes.Clone(bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))))
	if fault := read(d); fault != nil {
		return fault
	}
	if err := d.Skip(); !errors.Is(err, io.EOF) {
		return &invalid{reason: "the body goes on after its JSON value: send several events as an array to /api/events/batch"}
	}
	return nil
}

func parseEvent(d *jx.Decoder) (accepted, *invalid) {
	var (
		r     EventRequest
		fault *invalid
	)
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		text, raw := map[string]*string{"type": &r.Type, "source": &r.Source}[string(key)], map[string]*json.RawMessage{"payload": &r.Payload, "metadata": &r.Metadata}[string(key)]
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

var errBatchSize = &invalid{reason: fmt.Sprintf("a batch has at most %d events", maxBatch)}
