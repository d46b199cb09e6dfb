package mapping

import (
	"encoding/binary"
	"math/bits"
)

// The methods here validate the value that starts at a position, and return where it ends.
// They read punctuation and the tokens that need no interpreting, for which a call to jx
// would cost more than the reading. jx judges escapes, exponents and all that looks wrong.

// invalid is the end of a value that is not JSON, or that nests too deeply.
const invalid = -1

// at returns the byte at a position, or 0 if there is none.
func at(data []byte, i int) byte {
	if uint(i) < uint(len(data)) {
		return data[i]
	}
	return 0
}

func skipSpace(data []byte, i int) int {
	for isSpace(at(data, i)) {
		i++
	}
	return i
}

// skip takes any value that has at most room levels.
func (c *cursor) skip(data []byte, i, room int) int {
	switch b := at(data, i); b {
	case '"':
		return c.skipString(data, i)
	case '{', '[':
		return c.skipContainer(data, i, room)
	case 't', 'n':
		if rest := data[i:]; len(rest) >= 4 && (string(rest[:4]) == "true" || string(rest[:4]) == "null") {
			return i + 4
		}
	case 'f':
		if rest := data[i:]; len(rest) >= 5 && string(rest[:5]) == "false" {
			return i + 5
		}
	case '-', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
		return c.skipNumber(data, i)
	}
	return invalid
}

func (c *cursor) skipContainer(data []byte, i, room int) int {
	if room <= 0 {
		c.tooDeep = true
		return invalid
	}
	closer := data[i] + ('}' - '{') // The square brackets are as far apart.
	if i = skipSpace(data, i+1); at(data, i) == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if at(data, i) != '"' {
				return invalid
			}
			if i = skipSpace(data, c.skipString(data, i)); at(data, i) != ':' {
				return invalid
			}
			i = skipSpace(data, i+1)
		}
		switch i = skipSpace(data, c.skip(data, i, room-1)); at(data, i) {
		case ',':
			i = skipSpace(data, i+1)
		case closer:
			return i + 1
		default:
			return invalid
		}
	}
}

// skipString looks for a quote, a backslash or a control character, eight bytes at a time.
func (c *cursor) skipString(data []byte, start int) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	i := start + 1
	for ; i+8 <= len(data); i += 8 {
		// Subtracting n sets the high bit of a byte below n, and only disturbs the bytes after that one.
		word := binary.LittleEndian.Uint64(data[i:])
		if found := (((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones) | (word - ' '*ones)) &^ word & highBits; found != 0 {
			if i += bits.TrailingZeros64(found) / 8; data[i] == '"' {
				return i + 1
			}
			return c.skipToken(data, start)
		}
	}
	for ; i < len(data) && data[i] >= ' ' && data[i] != '\\'; i++ {
		if data[i] == '"' {
			return i + 1
		}
	}
	return c.skipToken(data, start)
}

func (c *cursor) skipNumber(data []byte, start int) int {
	first := start
	if data[first] == '-' {
		first++
	}
	i := skipDigits(data, first)
	plain := i == first+1 || i > first && data[first] != '0'
	if at(data, i) == '.' {
		first = i + 1
		i = skipDigits(data, first)
		plain = plain && i > first
	}
	if b := at(data, i); !plain || b == 'e' || b == 'E' {
		return c.skipToken(data, start)
	}
	return i
}

func skipDigits(data []byte, i int) int {
	for at(data, i)-'0' <= 9 {
		i++
	}
	return i
}

// skipToken has jx validate a string or a number.
func (c *cursor) skipToken(data []byte, i int) int {
	c.escaped = true
	c.decoder.ResetBytes(data[i:])
	raw, err := c.decoder.Raw()
	if err != nil {
		return invalid
	}
	return i + len(raw)
}
