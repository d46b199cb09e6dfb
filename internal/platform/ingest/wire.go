package ingest

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/braid-go/braid/internal/platform/ingest/eventpb"
	"github.com/braid-go/braid/internal/platform/web"
	"github.com/braid-go/braid/mapping"
)

// maxMessageDepth lets a Struct have [mapping.MaxDepth] levels, each of which is up to three messages.
const maxMessageDepth = 3*mapping.MaxDepth + 8

// smallMessage is the size up to which a message needs no place in decoding.
const smallMessage = 16 << 10

// decoding has a place for each message that may be decoded at a time. A Struct can take dozens of times its bytes.
var decoding = make(chan struct{}, 4)

// submission is the events of a gRPC request, or what is wrong with them.
type submission struct {
	events []accepted
	fault  *invalid
}

// wireCodec decodes a request to a [submission], one event at a time, so that no batch is ever held as messages.
type wireCodec struct {
	decode func([]byte) ([]accepted, *invalid)
}

func (wireCodec) Name() string { return "proto" }

func (wireCodec) Marshal(m any) ([]byte, error) { return proto.Marshal(m.(proto.Message)) }

func (c wireCodec) Unmarshal(data []byte, m any) error {
	s := m.(*submission)
	s.events, s.fault = c.decode(data)
	return nil
}

func decodeEvent(data []byte) ([]accepted, *invalid) {
	if len(data) > maxEventBytes {
		return nil, &invalid{reason: fmt.Sprintf("has %d bytes, and the limit is %d", len(data), maxEventBytes), tooLarge: true}
	}
	if len(data) > smallMessage {
		decoding <- struct{}{}
		defer func() { <-decoding }()
	}
	var in eventpb.EventRequest
	if err := (proto.UnmarshalOptions{RecursionLimit: maxMessageDepth}).Unmarshal(data, &in); err != nil {
		return nil, &invalid{reason: fmt.Sprintf("is not an EventRequest of at most %d levels: %v", mapping.MaxDepth, err)}
	}
	event, fault := acceptMessage(&in)
	return []accepted{event}, fault
}

func decodeBatch(data []byte) (events []accepted, fault *invalid) {
	for size := 0; len(data) > 0; {
		number, kind, length := protowire.ConsumeField(data)
		if length < 0 {
			return nil, &invalid{reason: "the message is not a BatchEventRequest: " + protowire.ParseError(length).Error()}
		}
		field := data[:length]
		if data = data[length:]; number != 1 || kind != protowire.BytesType {
			continue
		}
		if len(events) == maxBatch {
			return nil, errBatchSize
		}
		_, _, tag := protowire.ConsumeTag(field)
		value, _ := protowire.ConsumeBytes(field[tag:])
		one, fault := decodeEvent(value)
		if fault != nil {
			return nil, fault.within(len(events))
		}
		events = append(events, one...)
		if size += len(one[0].Payload) + len(one[0].Metadata); size > maxBatchBytes { // JSON can be longer than a Struct.
			return nil, &invalid{reason: fmt.Sprintf("a batch has at most %d bytes, also as JSON", maxBatchBytes), tooLarge: true}
		}
	}
	return events, nil
}

// inflater stops one byte past a limit. Connect would inflate the rest only to tell its size.
type inflater struct {
	gzip.Reader
	limit, left int64
}

func (z *inflater) Reset(compressed io.Reader) error {
	z.left = z.limit + 1
	return z.Reader.Reset(compressed)
}

func (z *inflater) Read(p []byte) (int, error) {
	if z.left == 0 {
		return 0, errors.New("the rest is not inflated")
	}
	n, err := z.Reader.Read(p[:min(int64(len(p)), z.left)])
	z.left -= int64(n)
	return n, err
}

// wireBody gives [web.ErrBusy] its status.
type wireBody struct{ io.ReadCloser }

func (b wireBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, web.ErrBusy) {
		err = connect.NewError(connect.CodeUnavailable, err)
	}
	return n, err
}
