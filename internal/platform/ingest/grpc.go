package ingest

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/ingest/eventpb"
	"github.com/braid-go/braid/internal/platform/web"
)

func (s *Service) registerGRPC(api *web.API) {
	mount(api, "/EventService/SubmitEvent", maxEventBytes, s.submitEvent)
	mount(api, "/EventService/SubmitBatch", maxBatchBytes, s.submitBatch)
}

// mount serves a method over gRPC alone: the other encodings that Connect offers would get past [countingCodec].
func mount[In, Out any](api *web.API, procedure string, maxBytes int, method func(context.Context, *In) (*Out, error)) {
	handler := connect.NewUnaryHandlerSimple(procedure, method, connect.WithReadMaxBytes(maxBytes), connect.WithCodec(countingCodec{}))
	api.Mux.HandleFunc("POST "+procedure, func(w http.ResponseWriter, r *http.Request) {
		if !web.IsGRPC(r) {
			web.WriteProblem(w, http.StatusUnsupportedMediaType, "this path takes gRPC: send JSON to /api/events")
			return
		}
		handler.ServeHTTP(w, r)
	})
}

func (s *Service) submitEvent(ctx context.Context, in *eventpb.EventRequest) (*eventpb.EventResponse, error) {
	event, fault := acceptMessage(in)
	if fault != nil {
		return nil, fault.status()
	}
	if err := s.publish(ctx, event); err != nil {
		return nil, statusOf(err)
	}
	return event.response(), nil
}

func (s *Service) submitBatch(ctx context.Context, in *eventpb.BatchEventRequest) (*eventpb.BatchEventResponse, error) {
	var (
		events []accepted
		out    eventpb.BatchEventResponse
	)
	for i, request := range in.GetEvents() {
		event, fault := acceptMessage(request)
		if fault != nil {
			return nil, fault.within(i).status()
		}
		events, out.Events = append(events, event), append(out.Events, event.response())
	}
	if err := s.publish(ctx, events...); err != nil {
		return nil, statusOf(err)
	}
	return &out, nil
}

func acceptMessage(in *eventpb.EventRequest) (_ accepted, fault *invalid) {
	r := EventRequest{Type: in.GetType(), Source: in.GetSource()}
	if r.Payload, fault = eitherForm("payload", in.GetPayload(), in.GetPayloadJson()); fault != nil {
		return accepted{}, fault
	}
	if r.Metadata, fault = eitherForm("metadata", in.GetMetadata(), in.GetMetadataJson()); fault != nil {
		return accepted{}, fault
	}
	return r.accept()
}

// eitherForm returns the JSON of an object that is given as a Struct or as text, or nil if it is not given.
func eitherForm(field string, object *structpb.Struct, text []byte) ([]byte, *invalid) {
	switch {
	case object == nil && len(text) == 0:
		return nil, nil
	case object == nil:
		return trim(text), nil
	case len(text) > 0:
		return nil, &invalid{field: field, reason: "is given twice: leave out either it or " + field + "_json"}
	}
	var compact bytes.Buffer
	text, err := protojson.Marshal(object)
	if err == nil {
		err = json.Compact(&compact, text) // protojson varies its spaces on purpose.
	}
	if err != nil {
		return nil, &invalid{field: field, reason: "has no JSON form: " + err.Error()}
	}
	return compact.Bytes(), nil
}

func (a accepted) response() *eventpb.EventResponse {
	return &eventpb.EventResponse{Id: a.ID, Type: a.Type, Source: a.Source, Timestamp: a.Timestamp.Format(time.RFC3339Nano), Status: string(a.Status)}
}

// statusOf returns the answer for an error of publish.
func statusOf(err error) error {
	switch broker.Status(err) {
	case http.StatusServiceUnavailable:
		return connect.NewError(connect.CodeUnavailable, err)
	case http.StatusRequestEntityTooLarge:
		return connect.NewError(connect.CodeResourceExhausted, err)
	}
	return connect.NewError(connect.CodeInternal, err)
}

func (e *invalid) status() error {
	if e.tooLarge {
		return connect.NewError(connect.CodeResourceExhausted, e)
	}
	return connect.NewError(connect.CodeInvalidArgument, e)
}

// countingCodec refuses a long batch before it is decoded, since millions of empty events fit in its bytes.
type countingCodec struct{}

func (countingCodec) Name() string { return "proto" }

func (countingCodec) Marshal(m any) ([]byte, error) { return proto.Marshal(m.(proto.Message)) }

func (countingCodec) Unmarshal(data []byte, m any) error {
	if _, batch := m.(*eventpb.BatchEventRequest); batch && countEvents(data) > maxBatch {
		return errBatchSize
	}
	return proto.Unmarshal(data, m.(proto.Message))
}

// countEvents stops past the limit, or where the batch is malformed.
func countEvents(batch []byte) (count int) {
	for count <= maxBatch {
		number, _, size := protowire.ConsumeField(batch)
		if size < 0 {
			break
		}
		if batch = batch[size:]; number == 1 {
			count++
		}
	}
	return count
}
