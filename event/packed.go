package event

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/braid-go/braid/message"
)

// packFormat is the first byte of a stored record. Then come a byte that is 1 if the event
// is Handled, the key and the headers, each after its length as a varint, and the value.
// The headers are names and values in turn, each after its length too.
const packFormat = 1

var errPacked = errors.New("the stored event is damaged")

// packed is a stored record, taken apart as far as the relay needs.
type packed struct {
	handled             bool
	count               int32 // of the headers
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
	if len(data) > 0 && data[0] > packFormat {
		return p, fmt.Errorf("%w, or its format %d is newer than this program's %d: upgrade the program", errPacked, data[0], packFormat)
	}
	if len(data) < 2 || data[0] != packFormat || data[1] > 1 {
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
	for rest := p.headers; len(rest) > 0; p.count++ {
		if _, _, rest = cutHeader(rest); rest == nil {
			return packed{}, errPacked
		}
	}
	return p, nil
}

// cutHeader takes the first header off data. The rest is nil if there is no whole one.
func cutHeader(data []byte) (name, value, rest []byte) {
	name, n := protowire.ConsumeBytes(data)
	if n < 0 {
		return nil, nil, nil
	}
	value, m := protowire.ConsumeBytes(data[n:])
	if m < 0 {
		return nil, nil, nil
	}
	return name, value, data[n+m:]
}

func (p *packed) record() message.Record {
	headers := make(message.Headers, 0, p.count)
	for rest := p.headers; len(rest) > 0; {
		var name, value []byte
		name, value, rest = cutHeader(rest)
		headers = append(headers, message.Header{Key: headerName(name, len(headers)), Value: slices.Clip(value)})
	}
	return message.Record{Key: p.key, Headers: headers, Value: p.value}
}

// headerName spares an allocation for the headers that every event begins with.
func headerName(name []byte, index int) string {
	usual := [...]string{headerSpec, headerID, headerType, headerSource, headerTime, headerContentType}
	if index < len(usual) && usual[index] == string(name) {
		return usual[index]
	}
	return string(name)
}
