package mapping

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/go-faster/jx"
)

// fields holds the raw JSON text of the five inputs.
type fields struct{ id, amount, email, city, status string }

func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// render writes the output. Being a floor, it takes amount and status to be
// ASCII strings without escapes.
func (f *fields) render(dst []byte) ([]byte, error) {
	total, err := strconv.ParseFloat(strings.Trim(f.amount, `"`), 64)
	if err != nil {
		return nil, err
	}
	dst = append(append(dst, `{"id":`...), f.id...)
	dst = strconv.AppendFloat(append(dst, `,"total":`...), total, 'f', -1, 64)
	dst = append(append(dst, `,"buyer":{"email":`...), f.email...)
	dst = append(append(dst, `},"city":`...), f.city...)
	dst = append(dst, `,"status":`...)
	for _, c := range []byte(f.status) {
		if 'a' <= c && c <= 'z' {
			c -= 'a' - 'A'
		}
		dst = append(dst, c)
	}
	return append(dst, '}'), nil
}

// slot says what a one-pass reader does with a key: store its value in the
// field returned, descend into the object named next, or (neither) skip it.
func (f *fields) slot(object string, key []byte) (field *string, next string) {
	switch object {
	case "root":
		switch string(key) {
		case "orderId":
			field = &f.id
		case "amount":
			field = &f.amount
		case "status":
			field = &f.status
		case "customer":
			next = "customer"
		case "shipping":
			next = "shipping"
		}
	case "customer":
		if string(key) == "email" {
			field = &f.email
		}
	case "shipping":
		if string(key) == "address" {
			next = "address"
		}
	case "address":
		if string(key) == "city" {
			field = &f.city
		}
	}
	return field, next
}

func (f *fields) readJX(d *jx.Decoder, object string) error {
	return d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		switch field, next := f.slot(object, key); {
		case field != nil:
			raw, err := d.Raw()
			*field = view(raw)
			return err
		case next != "":
			return f.readJX(d, next)
		}
		return d.Skip()
	})
}

func newHand(testing.TB) mapper {
	d := new(jx.Decoder)
	return func(dst, src []byte) ([]byte, error) {
		var f fields
		d.ResetBytes(src)
		if err := f.readJX(d, "root"); err != nil {
			return nil, err
		}
		if !errors.Is(d.Skip(), io.EOF) {
			return nil, errors.New("invalid JSON")
		}
		return f.render(dst)
	}
}
