package di

import (
	"fmt"
	"reflect"

	"github.com/google/wire"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/metadata"
)

// Providers is the wire set for what a message of any connector has: its
// [message.Record], and that record's [message.Origin] and [message.Headers].
var Providers = wire.NewSet(Record, wire.FieldsOf(new(message.Record), "Origin", "Headers"))

// Metadata returns the entry of type T. A missing one is an [ack.Permanent] error
// that names the type. wire takes no generic provider, so wrap it for each type:
//
//	func provideTenant(e message.Envelope) (Tenant, error) { return di.Metadata[Tenant](e) }
func Metadata[T any](e message.Envelope) (T, error) {
	entry, ok := metadata.Get[T](e)
	if !ok {
		return entry, ack.Permanent(fmt.Errorf("the message has no metadata of type %v", reflect.TypeFor[T]()))
	}
	return entry, nil
}

// Record provides the record that the message was read from.
func Record(e message.Envelope) (message.Record, error) { return Metadata[message.Record](e) }
