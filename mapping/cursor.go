package mapping

import (
	"bytes"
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

// A cursor steps through the members and elements of JSON text. jx reads the
// tokens; the cursor adds their positions and the limit on depth. After a
// fault, every step finds nothing, and finish reports it.
type cursor struct {
	data    []byte
	pos     int
	depth   int
	fresh   bool // a container has just been entered
	failed  bool
	tooDeep bool
	tooMany bool // the run has no room for more cells
	openers int  // how many brackets open in data, once that has been needed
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
	if !c.more('}') {
		return nil
	}
	if c.peek() == '"' {
		if key := c.quoted(); c.peek() == ':' {
			c.pos++
			return key
		}
	}
	c.fail()
	return nil
}

// quoted is token for a key. Most are so short and plain that calling jx would cost more than reading them.
func (c *cursor) quoted() []byte {
	rest := c.data[c.pos:]
	for i := 1; i < len(rest) && rest[i] >= ' ' && rest[i] != '\\'; i++ {
		if rest[i] == '"' {
			c.pos += i + 1
			return rest[:i+1]
		}
	}
	return c.token()
}

// token has jx validate the value that starts at pos.
func (c *cursor) token() []byte {
	c.decoder.ResetBytes(c.data[c.pos:])
	raw, err := c.decoder.Raw()
	if err != nil {
		c.tooDeep = c.tooDeep || nestsDeeper(c.data[c.pos:], MaxDepth-c.depth)
		c.fail()
		return nil
	}
	c.pos += len(raw)
	return raw
}

// value validates the next value and returns its text, or nil after a fault.
func (c *cursor) value() []byte {
	if c.peek() != '[' {
		raw := c.token()
		if room := MaxDepth - c.depth; len(raw) > 2*room && nestsDeeper(raw, room) {
			c.tooDeep = true
			c.fail()
			return nil
		}
		return raw
	}
	if c.openers == 0 {
		c.openers = countOpeners(c.data)
	}
	if c.openers <= MaxDepth {
		return c.token()
	}
	// Most elements are too short to be too deep, so taking them singly saves measuring them.
	start := c.pos
	for c.enter(); c.more(']'); {
		c.value()
	}
	if c.failed {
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
	case c.tooMany:
		return fault("", "the arrays have more than %d million values to read with [*]", maxCells/1_000_000)
	case !utf8.Valid(c.data):
		return fault("", "invalid JSON: the text is not UTF-8")
	case c.failed || c.pos < len(c.data):
		return syntaxFault(c.data)
	}
	return nil
}

// countOpeners is a quick bound on the depth of data.
func countOpeners(data []byte) int {
	return bytes.Count(data, []byte("{")) + bytes.Count(data, []byte("["))
}

// nestsDeeper reports whether the first value in data has more levels than room.
func nestsDeeper(data []byte, room int) bool {
	if countOpeners(data) <= room {
		return false
	}
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = closingQuote(data, i)
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth > room || depth <= 0 {
			break
		}
	}
	return depth > room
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
