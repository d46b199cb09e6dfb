package store

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxErr is the most bytes in the text of a stored error.
const maxErr = 1024

// CheckName says why a store could not keep a name, an ID or a key, which the error calls what.
func CheckName(what, name string) error {
	switch {
	case len(name) > MaxName:
		return fmt.Errorf("%s has %d bytes, and the limit is %d", what, len(name), MaxName)
	case !utf8.ValidString(name) || strings.Contains(name, "\x00"):
		return fmt.Errorf("%s is not UTF-8 text, or contains NUL", what)
	}
	return nil
}

// ErrText returns as much of an error's text as any store can keep.
func ErrText(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), maxErr)], "\x00", ""), "")
}
