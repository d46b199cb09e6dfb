// Package di hands a handler its message's context, with no reflection.
//
// Each adapter is named after the stage whose function it takes, and returns a
// function for that stage; Map's are for topology.MapMessage. Those for MapMessage
// and Consume also suit interceptor.Initializer and interceptor.Before.
//
// [Map1], [Map2] and their like pass metadata as parameters after the context:
//
//	func price(ctx context.Context, in kafka.Incoming, tenant Tenant, o Order) (Invoice, error)
//
//	topology.MapMessage("price", orders, invoices, di.Map2(price))
//
// [Map], [MapMessage], [Process] and [Consume] call a method of an object that a
// wire injector or a plain constructor builds, [PerMessage] or [PerAttempt]:
//
//	checkout := di.PerMessage(app, newCheckout)
//
//	topology.Consume("charge", invoices, di.Consume(checkout, (*Checkout).Charge))
package di
