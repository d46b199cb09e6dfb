// Package event is a typed event bus with a transactional outbox.
//
//	bus, err := event.NewBus(event.Config{
//		Service: "orders",
//		Types:   []event.AnyType{event.Type[Placed]{Name: "order.placed", Routes: []string{"kafka"}}},
//		Routes:  map[string]connector.Sink{"kafka": sink},
//		Store:   store,
//	})
//	go bus.Run(ctx)
//
//	err = bus.Transact(ctx, func(ctx context.Context) error {
//		// Save the order with sqlstore.Tx(ctx), and then:
//		_, err := bus.Publish(ctx, Placed{OrderID: id})
//		return err
//	})
//
// An event is any Go value of a registered [Type]. A route is where events go: [Internal]
// for the handlers of this service, or a sink. An input is a source of events for those
// handlers. A delivery is a stored event on its way along one route, and a receipt is a
// consumer's word that its handlers have succeeded or failed.
//
// Delivery is at least once. The bus is a set of topologies, so interceptors, health
// and draining work as they do in any pipeline.
package event
