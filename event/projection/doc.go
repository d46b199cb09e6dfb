// Package projection keeps copies of other entities' data up to date, from their
// versioned events.
//
//	shipments, err := projection.New(bus, projection.Config{
//		Name:     "shipments",
//		Handlers: []projection.Handler{projection.On(warehouseRenamed)},
//	})
//	go shipments.Run(ctx)
//
//	err = shipments.Subscribe(ctx, projection.Subscription{Subscriber: shipmentID, Key: warehouseID, Above: version})
//
// A subscriber is an entity that has such a copy. A subscription is its place among the
// events of one key. Those events are applied oldest first, each in one transaction with
// the subscription's advance, so each takes effect once however many instances run.
package projection
