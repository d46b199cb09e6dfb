package ingest

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/ingest/eventpb"
	"github.com/braid-go/braid/internal/platform/web"
)

func (s *Service) registerGRPC(api *web.API) {
	mount(api, "/EventService/SubmitEvent", maxEventBytes, wireCodec{decodeEvent}, s.submitEvent)
	mount(api, "/EventService/SubmitBatch", maxBatchBytes, wireCodec{decodeBatch}, s.submitBatch)
}

// mount serves a method over gRPC alone: the other encodings that Connect offers would get past the codec.
func mount[Out any](api *web.API, procedure string, maxBytes int64, codec wireCodec, method func(context.Context, *submission) (*Out, error)) {
	const framing = 5 // the bytes before a message
	handler := connect.NewUnaryHandlerSimple(procedure, method, connect.WithReadMaxBytes(int(maxBytes)), connect.WithCodec(codec),
		connect.WithCompression("gzip", func() connect.Decompressor { return &inflater{limit: maxBytes} },
			func() connect.Compressor { return gzip.NewWriter(io.Discard) }))
	api.Mux.HandleFunc("POST "+procedure, func(w http.ResponseWriter, r *http.Request) {
		if !web.IsGRPC(r) {
			web.WriteProblem(w, http.StatusUnsupportedMediaType, "this path takes gRPC: send JSON to /api/events")
			return
		}
		if r.Header.Get("Grpc-Encoding") == "gzip" {
			web.Inflates(r, maxBytes)
		}
		r.Body = wireBody{http.MaxBytesReader(w, r.Body, framing+maxBytes)} // Connect would read all of a message that it refuses.
		handler.ServeHTTP(w, r)
	})
}

func (s *Service) submit(ctx context.Context, in *submission) error {
	if in.fault != nil {
		return in.fault.status()
	}
	if err := s.publish(ctx, in.events...); err != nil {
		return statusOf(err)
	}
	return nil
}

func (s *Service) submitEvent(ctx context.Context, in *submission) (*eventpb.EventResponse, error) {
	if in.events == nil && in.fault == nil { // Connect decodes no message that is empty.
		in.events, in.fault = decodeEvent(nil)
	}
	if err := s.submit(ctx, in); err != nil {
		return nil, err
	}
	return in.events[0].response(), nil
}

func (s *Service) submitBatch(ctx context.Context, in *submission) (*eventpb.BatchEventResponse, error) {
	if err := s.submit(ctx, in); err != nil {
		return nil, err
	}
	var out eventpb.BatchEventResponse
	for _, event := range in.events {
		out.Events = append(out.Events, event.response())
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
