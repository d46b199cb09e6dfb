package main

import "github.com/braid-go/braid/event"

// WarehouseRenamed says that a warehouse has a new name.
type WarehouseRenamed struct{ Warehouse, Name string }

// WarehouseDeleted says that a warehouse is gone.
type WarehouseDeleted struct{ Warehouse string }

// ShipmentInvalidated says that a shipment cannot take place. Other services hear of it too.
type ShipmentInvalidated struct{ Shipment, Reason string }

// The key of each event is the entity that it is about, which is what others subscribe to.
var events = []event.AnyType{
	event.Type[WarehouseRenamed]{
		Name: "warehouse.renamed", Versioned: true,
		Key: func(e WarehouseRenamed) string { return e.Warehouse },
	},
	event.Type[WarehouseDeleted]{
		Name: "warehouse.deleted", Versioned: true,
		Key: func(e WarehouseDeleted) string { return e.Warehouse },
	},
	event.Type[ShipmentInvalidated]{
		Name: "shipment.invalidated", Versioned: true, Guarantee: event.Sent, Routes: []string{"kafka"},
		Key: func(e ShipmentInvalidated) string { return e.Shipment },
	},
}
