// Package payload holds the rules that the codecs share.
package payload

import "reflect"

// MaxDepth is how deeply a value may nest.
const MaxDepth = 1000

// IsTombstone reports whether value is a nil pointer, which is written as null.
func IsTombstone[T any](value T) bool {
	return reflect.TypeFor[T]().Kind() == reflect.Pointer && any(value) == any(*new(T))
}
