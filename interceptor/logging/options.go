package logging

import (
	"log/slog"
	"reflect"
	"slices"

	"github.com/braid-go/braid/interceptor"
	"github.com/braid-go/braid/interceptor/internal/observe"
	"github.com/braid-go/braid/interceptor/internal/payloadtype"
	"github.com/braid-go/braid/topology"
)

// Option changes what is logged for the stages of one payload type, T. A stage has
// the type of its input, and a source that of what it decodes. If T is an interface
// the option covers the types that implement it, so any covers all stages.
// On an event bus, T may also be the type of an event.
// Where options disagree, the last stands.
type Option struct {
	covers reflect.Type
	apply  func(*settings)
}

// Level logs the given results of T's stages, or all of them if none is given, at level.
func Level[T any](level slog.Level, results ...interceptor.Result) Option {
	return forResults[T](results, func(s *settings, r interceptor.Result) { s.logged[r], s.levels[r] = true, level })
}

// Exclude leaves out the given results of T's stages, or all of them if none is given.
func Exclude[T any](results ...interceptor.Result) Option {
	return forResults[T](results, func(s *settings, r interceptor.Result) { s.logged[r] = false })
}

// Payloads adds the input of T's stages to their lines: text and bytes as they are, a
// [slog.LogValuer] as its value, also in a group, a slice, a batch or a dead letter, and
// anything else as fmt's %+v prints it, which redacts no field of a struct. The input
// of a source is the record's bytes, which nothing could redact, so they are logged only
// if the source yields them as they are, as a string or a []byte. What is longer
// than limit bytes is cut between two runes and ends in "…". A limit of 0 logs no payload.
func Payloads[T any](limit int) Option {
	return Option{reflect.TypeFor[T](), func(s *settings) { s.payloadLimit = limit }}
}

func forResults[T any](results []interceptor.Result, set func(*settings, interceptor.Result)) Option {
	results = slices.Clone(results)
	return Option{reflect.TypeFor[T](), func(s *settings) {
		for r := range observe.Results {
			if len(results) == 0 || slices.Contains(results, r) {
				set(s, r)
			}
		}
	}}
}

// settings is what the options come to for one node, or for one type of event in it.
type settings struct {
	logged       [observe.Results]bool
	levels       [observe.Results]slog.Level
	payloadLimit int
}

var defaults = []Option{
	Level[any](slog.LevelWarn),
	Level[any](slog.LevelDebug, interceptor.Succeeded, interceptor.Filtered),
	Level[any](slog.LevelError, interceptor.Failed),
}

// typeOf returns the type by which options cover a stage.
func typeOf(n topology.Node) reflect.Type {
	if n.Kind() == topology.KindSource {
		return n.Outputs()[0].Type
	}
	return n.PayloadType()
}

// isUndecoded reports whether n is a source that makes more of its bytes than text.
func isUndecoded(n topology.Node) bool {
	t := typeOf(n)
	return n.Kind() == topology.KindSource && t != reflect.TypeFor[string]() && t != reflect.TypeFor[[]byte]()
}

// settingsFor applies the options that cover any of the types.
func settingsFor(options []Option, types ...reflect.Type) (s settings) {
	for _, o := range slices.Concat(defaults, options) {
		if o.covers != nil && slices.ContainsFunc(types, func(t reflect.Type) bool { return payloadtype.Covers(o.covers, t) }) {
			o.apply(&s)
		}
	}
	return s
}
