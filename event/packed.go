package event

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/braid-go/braid/message"
)

// packFormat is the first byte of a stored record. Then come a byte that is 1 if the event
// is Handled, the key and the headers, each after its length as a varint, and the value.
// The headers are names and values in turn, each after its length too.
const packFormat = 1

var errPacked = errors.New("the stored event is damaged, or was written by a later version of Braid")

// packed is a stored record, taken apart as far as the relay needs.
type packed struct {
	handled             bool
	key, headers, value []byte
}

func pack(r message.Record, handled bool) []byte {
	headers := make([]byte, 0, 256)
	for _, h := range r.Headers {
		headers = protowire.AppendBytes(protowire.AppendString(headers, h.Key), h.Value)
	}
	data := append(make([]byte, 0, 16+len(r.Key)+len(headers)+len(r.Value)), packFormat, byte(protowire.EncodeBool(handled)))
	return append(protowire.AppendBytes(protowire.AppendBytes(data, r.Key), headers), r.Value...)
}

func unpack(data []byte) (p packed, err error) {
	if len(data) < 2 || data[0] != packFormat {
		return p, errPacked
	}
	p.handled, p.value = data[1] == 1, data[2:]
	for _, field := range []*[]byte{&p.key, &p.headers} {
		value, n := protowire.ConsumeBytes(p.value)
		if n < 0 {
			return packed{}, errPacked
		}
		if p.value = p.value[n:]; len(value) > 0 {
			*field = value
		}
	}
	return p, nil
}

func (p *packed) record() message.Record {
	headers, text := make(message.Headers, 0, 8), string(p.headers)
	for at := 0; ; {
		name, n := protowire.ConsumeBytes(p.headers[at:])
		if n < 0 {
			break
		}
		value, m := protowire.ConsumeBytes(p.headers[at+n:])
		if m < 0 {
			break
		}
		headers = append(headers, message.Header{Key: text[at+n-len(name) : at+n], Value: value})
		at += n + m
	}
	return message.Record{Key: p.key, Headers: headers, Value: p.value}
}
