// Package missing has an injector that lacks a provider.
package missing

//go:generate go tool wire

import "github.com/braid-go/braid/message"

// Tenant has no provider.
type Tenant string

// Handler needs what di.Providers has, and a Tenant.
type Handler struct {
	Record  message.Record
	Origin  message.Origin
	Headers message.Headers
	Tenant  Tenant
}
