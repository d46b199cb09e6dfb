package event

import (
	"reflect"

	"github.com/braid-go/braid/event/internal/inside"
)

func init() { inside.Of = func(bus any) any { return bus.(*Bus).inside() } }

func (b *Bus) inside() inside.Bus[Event[any]] {
	return inside.Bus[Event[any]]{Store: b.config.Store, Woken: b.woken.C, Open: b.open, Type: func(t reflect.Type) (string, bool) {
		if k := b.byGoType[t]; k != nil {
			return k.name, k.versioned
		}
		return "", false
	}}
}
