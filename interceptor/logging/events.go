package logging

import (
	"log/slog"
	"reflect"
	"slices"
	"sync"
)

// carrier is a payload that carries events of many types, as event.Dispatch does.
type carrier interface {
	LogPayload() any
	LogAttrs() []slog.Attr
}

// eventSettings is what the options come to for each type of event in one stage.
type eventSettings struct {
	options []Option
	stage   reflect.Type
	plain   settings // for an attempt that has no event, such as a source's
	byType  sync.Map // of reflect.Type to *settings
}

func (e *eventSettings) of(c carrier) *settings {
	if c == nil || c.LogPayload() == nil {
		return &e.plain
	}
	t := reflect.TypeOf(c.LogPayload())
	s, ok := e.byType.Load(t)
	if !ok {
		s, _ = e.byType.LoadOrStore(t, new(settingsFor(e.options, e.stage, t)))
	}
	return s.(*settings)
}

// loudest has each result at the highest level that any option gives it, so that a line
// which is off for every type of event costs nothing.
func loudest(options []Option) (all settings) {
	for _, o := range slices.Concat(defaults, options) {
		if o.covers == nil {
			continue
		}
		if o.covers == reflect.TypeFor[any]() {
			o.apply(&all)
			continue
		}
		var one settings
		o.apply(&one)
		for r, logged := range one.logged {
			if logged && (!all.logged[r] || one.levels[r] > all.levels[r]) {
				all.logged[r], all.levels[r] = true, one.levels[r]
			}
		}
	}
	return all
}
