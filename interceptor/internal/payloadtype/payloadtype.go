// Package payloadtype has the rule by which a type argument selects stages.
package payloadtype

import "reflect"

// Covers reports whether payload is t, or implements it.
func Covers(t, payload reflect.Type) bool {
	return t == payload || t.Kind() == reflect.Interface && payload.Implements(t)
}
