package mapping

import (
	"bytes"
	"unsafe"

	"github.com/go-faster/jx"
)

// The functions here take the text of one valid JSON value.

func isContainer(raw []byte) bool { return raw[0] == '{' || raw[0] == '[' }

func isNull(raw []byte) bool { return len(raw) > 0 && raw[0] == 'n' }

func isString(raw []byte) bool { return len(raw) > 0 && raw[0] == '"' }

// textOf returns a string's characters, or any other value as it is written.
// A string with escapes is decoded into the scratch space.
func textOf(raw []byte, scratch *[]byte) []byte {
	if raw[0] != '"' {
		return raw
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	var d jx.Decoder
	d.ResetBytes(raw)
	*scratch, _ = d.StrAppend((*scratch)[:0]) // It has been validated.
	return *scratch
}

// view lends text to a parser as a string, without a copy. The string must not be kept.
func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// appendQuoted is for where an allocation does not matter.
func appendQuoted(dst, text []byte) []byte { return new(workspace).appendQuoted(dst, text) }

func (w *workspace) appendQuoted(dst, text []byte) []byte {
	w.writer.Buf = dst
	w.writer.ByteStr(text)
	dst, w.writer.Buf = w.writer.Buf, nil
	return dst
}

// appendCompact appends a value without the space between its tokens.
func appendCompact(dst, raw []byte) []byte {
	start := 0
	if isContainer(raw) {
		for i := 0; i < len(raw); i++ {
			if raw[i] == '"' {
				i = closingQuote(raw, i)
			} else if raw[i] <= ' ' {
				dst = append(dst, raw[start:i]...)
				start = i + 1
			}
		}
	}
	return append(dst, raw[start:]...)
}

// appendComma appends a comma, unless a container has just been opened.
func appendComma(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '{' || last == '[' {
		return dst
	}
	return append(dst, ',')
}

// appendKey begins a member of an object. The key is in quotes.
func appendKey(dst, key []byte) []byte { return append(append(appendComma(dst), key...), ':') }
