//go:build wireinject

package missing

import (
	"github.com/google/wire"

	"github.com/braid-go/braid/di"
	"github.com/braid-go/braid/message"
)

func inject(message.Envelope) (*Handler, error) {
	panic(wire.Build(di.Providers, wire.Struct(new(Handler), "*")))
}
