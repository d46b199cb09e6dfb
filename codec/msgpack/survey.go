package msgpack

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/shamaton/msgpack/v3"

	"github.com/braid-go/braid/codec/internal/payload"
)

// survey is what a type has in it, at any depth.
type survey struct {
	fault      error // names a part that the library would leave out without a word
	interfaces bool  // whose contents only a value can tell
	// integers has the names of the fields that hold signed integers, into which the
	// library would cut a fraction. A struct within a field answers for its own.
	integers map[string]bool
}

func surveyOf(t reflect.Type) *survey {
	s := &survey{integers: map[string]bool{}}
	s.visit(t, map[reflect.Type]bool{})
	return s
}

func (s *survey) visit(t reflect.Type, seen map[reflect.Type]bool) {
	if seen[t] {
		return
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface:
		s.interfaces = true
	case reflect.Map:
		s.visit(t.Key(), seen)
		s.visit(t.Elem(), seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		s.visit(t.Elem(), seen)
	case reflect.Struct:
		if hasCoder(t) {
			return
		}
		if reason := loss(t); reason != "" && s.fault == nil {
			s.fault = fmt.Errorf("%v as MessagePack: %s", t, reason)
		}
		for f := range t.Fields() {
			if isWritten(f) {
				s.visit(f.Type, seen)
				if holdsIntegers(f.Type, map[reflect.Type]bool{}) {
					s.integers[cmp.Or(tagName(f), f.Name)] = true
				}
			}
		}
	default:
	}
}

// holdsIntegers reports whether t is a signed integer, or has one that is in no struct.
func holdsIntegers(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return true
	case reflect.Map:
		return holdsIntegers(t.Key(), seen) || holdsIntegers(t.Elem(), seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return holdsIntegers(t.Elem(), seen)
	default:
		return false
	}
}

// loss says what the library would leave out of a struct that has no extension coder.
func loss(t reflect.Type) string {
	if isOpaque(t) {
		return "it has no exported field, and no extension coder"
	}
	for f := range t.Fields() {
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		embedded := f.Anonymous && inner.Kind() == reflect.Struct
		switch {
		case tagName(f) == "-":
		case f.IsExported() && !isWritten(f):
			return fmt.Sprintf("the name of its field %s does not begin with one of A-Z", f.Name)
		case embedded && !f.IsExported() && hasExported(inner):
			return fmt.Sprintf("its embedded %s is not exported", f.Name)
		case embedded && f.IsExported() && tagName(f) == "" && isOpaque(inner):
			return fmt.Sprintf(`its embedded %s has no exported field: name it in a tag, or tag it "-"`, f.Name)
		}
	}
	return ""
}

func isOpaque(t reflect.Type) bool { return t.Size() > 0 && !hasExported(t) }

func hasExported(t reflect.Type) bool {
	return slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported)
}

// hasCoder reports whether the library writes a struct as an extension, as it does a time.
func hasCoder(t reflect.Type) bool {
	data, err := msgpack.Marshal(reflect.Zero(t).Interface())
	return err == nil && len(data) > 0 && layoutOf(data[0]).values == 0
}

func isWritten(f reflect.StructField) bool {
	return 'A' <= f.Name[0] && f.Name[0] <= 'Z' && tagName(f) != "-"
}

func tagName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("msgpack"), ",")
	return name
}

// surveys has a *survey for each type that has been met in a value.
var surveys sync.Map

// faultIn returns the fault of a type that v holds, also in an interface.
func faultIn(v reflect.Value, depth int) error {
	if !v.IsValid() {
		return nil
	}
	if depth > 2*payload.MaxDepth+1 { // an interface counts as a level here
		return fmt.Errorf("%v as MessagePack: %w", v.Type(), errDeep)
	}
	known, ok := surveys.Load(v.Type())
	if !ok {
		known, _ = surveys.LoadOrStore(v.Type(), surveyOf(v.Type()))
	}
	s := known.(*survey)
	if s.fault != nil || !s.interfaces {
		return s.fault
	}
	var fault error
	visit := func(part reflect.Value) {
		if fault == nil {
			fault = faultIn(part, depth+1)
		}
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		visit(v.Elem())
	case reflect.Struct:
		for f, part := range v.Fields() {
			if isWritten(f) {
				visit(part)
			}
		}
	case reflect.Map:
		for key, item := range v.Seq2() {
			visit(key)
			visit(item)
		}
	default:
		for i := range v.Len() {
			visit(v.Index(i))
		}
	}
	return fault
}
