package mapping

import (
	"encoding/json"
	"errors"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

// MaxDepth is how deeply the objects and arrays of a payload may nest.
const MaxDepth = 128

// Check says why a payload cannot be mapped by any definition: it is not one
// JSON value in UTF-8, or it nests deeper than [MaxDepth].
func Check(payload []byte) error {
	c := cursor{data: payload}
	c.value()
	if err := c.finish(); err != nil {
		return err
	}
	return nil
}

// A cursor steps through the members and elements of JSON text, and limits
// its depth. After a fault, every step finds nothing, and finish reports it.
type cursor struct {
	data    []byte
	pos     int
	depth   int
	fresh   bool // a container has just been entered
	failed  bool
	tooDeep bool
	escaped bool // some token may have had an escape
	decoder jx.Decoder
}

func (c *cursor) fail() { c.failed, c.pos = true, len(c.data) }

// peek returns the first byte of the next token, or 0 at the end.
func (c *cursor) peek() byte {
	for ; c.pos < len(c.data); c.pos++ {
		if b := c.data[c.pos]; !isSpace(b) {
			return b
		}
	}
	return 0
}

func isSpace(b byte) bool { return b <= ' ' && (b == ' ' || b == '\n' || b == '\t' || b == '\r') }

// enter steps into the container that peek has found.
func (c *cursor) enter() {
	c.pos++
	c.fresh = true
	if c.depth++; c.depth > MaxDepth {
		c.tooDeep = true
		c.fail()
	}
}

// more steps to the container's next item, or else out of it.
func (c *cursor) more(closer byte) bool {
	first := c.fresh
	c.fresh = false
	switch b := c.peek(); {
	case b == closer:
		c.pos++
		c.depth--
		return false
	case first && b != 0:
		return true
	case b == ',':
		c.pos++
		return true
	}
	c.fail()
	return false
}

// key steps to the value of the object's next member, and returns its key in
// quotes. It returns nil at the end of the object.
func (c *cursor) key() []byte {
	data, first := c.data, c.fresh
	c.fresh = false
	start := skipSpace(data, c.pos)
	switch b := at(data, start); {
	case b == '}':
		c.pos = start + 1
		c.depth--
		return nil
	case b == ',' && !first:
		start = skipSpace(data, start+1)
	case !first:
		start = invalid
	}
	if at(data, start) == '"' {
		end := c.skipString(data, start)
		if colon := skipSpace(data, end); at(data, colon) == ':' {
			c.pos = colon + 1
			return data[start:end]
		}
	}
	c.fail()
	return nil
}

// name returns the characters of a key that the cursor has read.
func (c *cursor) name(key []byte, scratch *[]byte) []byte {
	if c.escaped {
		return textOf(key, scratch)
	}
	return key[1 : len(key)-1]
}

// value validates the next value and returns its text, or nil after a fault.
func (c *cursor) value() []byte {
	start := skipSpace(c.data, c.pos)
	if c.pos = c.skip(c.data, start, MaxDepth-c.depth); c.pos == invalid {
		c.fail()
		return nil
	}
	return c.data[start:c.pos]
}

// finish reports what was wrong with the text, of which one value has been read.
func (c *cursor) finish() *Error {
	c.peek()
	switch {
	case c.tooDeep:
		return fault("", "the JSON nests deeper than %d levels", MaxDepth)
	case !utf8.Valid(c.data):
		return fault("", "invalid JSON: the text is not UTF-8")
	case c.failed || c.pos < len(c.data):
		return syntaxFault(c.data)
	}
	return nil
}

// syntaxFault says where the text stops being JSON, but not what stands there.
func syntaxFault(data []byte) *Error {
	var syntax *json.SyntaxError
	if !errors.As(json.Unmarshal(data, new(json.RawMessage)), &syntax) {
		return fault("", "invalid JSON")
	}
	if syntax.Error() == "unexpected end of JSON input" {
		return fault("", "invalid JSON: the text ends too soon")
	}
	return fault("", "invalid JSON at byte %d", syntax.Offset)
}

// closingQuote returns the position of the last byte of the string that opens at i.
func closingQuote(data []byte, i int) int {
	for i++; i < len(data) && data[i] != '"'; i++ {
		if data[i] == '\\' {
			i++
		}
	}
	return i
}
