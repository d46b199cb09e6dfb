package main

import (
	"context"
	"database/sql"

	"golang.org/x/sync/errgroup"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/event"
	"github.com/braid-go/braid/event/projection"
	"github.com/braid-go/braid/event/sqlstore"
)

// A shipment has a copy of its warehouse's name, and a pickup depends on its shipment.
// Neither a warehouse nor a shipment knows who depends on it.
const schema = `
CREATE TABLE warehouses (id TEXT PRIMARY KEY, name TEXT NOT NULL, version INTEGER NOT NULL DEFAULT 0);
CREATE TABLE shipments  (id TEXT PRIMARY KEY, origin TEXT NOT NULL, state TEXT NOT NULL DEFAULT 'planned');
CREATE TABLE pickups    (id TEXT PRIMARY KEY, shipment TEXT NOT NULL, state TEXT NOT NULL DEFAULT 'booked');`

// service keeps its tables and its events in one database, so they change together.
type service struct {
	bus                *event.Bus
	shipments, pickups *projection.Projection
}

func newService(ctx context.Context, db *sql.DB, broker connector.Sink) (*service, error) {
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return nil, err
	}
	store, err := sqlstore.Open(ctx, db, sqlstore.Config{Dialect: sqlstore.SQLite})
	if err != nil {
		return nil, err
	}
	bus, err := event.NewBus(event.Config{
		Service: "shipping", Types: events, Store: store,
		Routes: map[string]connector.Sink{"kafka": broker},
	})
	if err != nil {
		return nil, err
	}

	s := &service{bus: bus}
	s.shipments, err = projection.New(bus, projection.Config{
		Name:     "shipments",
		Handlers: []projection.Handler{projection.On(s.onWarehouseRenamed), projection.On(s.onWarehouseDeleted)},
	})
	if err != nil {
		return nil, err
	}
	s.pickups, err = projection.New(bus, projection.Config{
		Name:     "pickups",
		Handlers: []projection.Handler{projection.On(s.onShipmentInvalidated)},
	})
	return s, err
}

// run relays and applies events until ctx is done.
func (s *service) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.bus.Run(ctx) })
	group.Go(func() error { return s.shipments.Run(ctx) })
	group.Go(func() error { return s.pickups.Run(ctx) })
	return group.Wait()
}

// Warehouses publish what happens to them.

func (s *service) openWarehouse(ctx context.Context, id, name string) error {
	return s.bus.Transact(ctx, func(ctx context.Context) error {
		return exec(ctx, `INSERT INTO warehouses (id, name) VALUES (?, ?)`, id, name)
	})
}

func (s *service) renameWarehouse(ctx context.Context, id, name string) error {
	return s.bus.Transact(ctx, func(ctx context.Context) error {
		published, err := s.bus.Publish(ctx, WarehouseRenamed{id, name})
		if err != nil {
			return err
		}
		return exec(ctx, `UPDATE warehouses SET name = ?, version = ? WHERE id = ?`, name, published.Version, id)
	})
}

func (s *service) deleteWarehouse(ctx context.Context, id string) error {
	return s.bus.Transact(ctx, func(ctx context.Context) error {
		if _, err := s.bus.Publish(ctx, WarehouseDeleted{id}); err != nil {
			return err
		}
		return exec(ctx, `DELETE FROM warehouses WHERE id = ?`, id)
	})
}

// Shipments follow their warehouse, from the version that they have copied.

func (s *service) planShipment(ctx context.Context, id, warehouse string) error {
	return s.bus.Transact(ctx, func(ctx context.Context) error {
		var name string
		var version int64
		row := sqlstore.Tx(ctx).QueryRowContext(ctx, `SELECT name, version FROM warehouses WHERE id = ?`, warehouse)
		if err := row.Scan(&name, &version); err != nil {
			return err
		}
		if err := exec(ctx, `INSERT INTO shipments (id, origin) VALUES (?, ?)`, id, name); err != nil {
			return err
		}
		return s.shipments.Subscribe(ctx, projection.Subscription{Subscriber: id, Key: warehouse, Above: version})
	})
}

func (s *service) onWarehouseRenamed(ctx context.Context, shipment string, e event.Event[WarehouseRenamed]) error {
	return exec(ctx, `UPDATE shipments SET origin = ? WHERE id = ?`, e.Payload.Name, shipment)
}

// onWarehouseDeleted passes the bad news on. All that it does is one transaction.
func (s *service) onWarehouseDeleted(ctx context.Context, shipment string, _ event.Event[WarehouseDeleted]) error {
	if err := exec(ctx, `UPDATE shipments SET state = 'invalid' WHERE id = ?`, shipment); err != nil {
		return err
	}
	if _, err := s.bus.Publish(ctx, ShipmentInvalidated{shipment, "its warehouse was deleted"}); err != nil {
		return err
	}
	return s.shipments.Unsubscribe(ctx, shipment)
}

// Pickups follow their shipment.

func (s *service) bookPickup(ctx context.Context, id, shipment string) error {
	return s.bus.Transact(ctx, func(ctx context.Context) error {
		if err := exec(ctx, `INSERT INTO pickups (id, shipment) VALUES (?, ?)`, id, shipment); err != nil {
			return err
		}
		return s.pickups.Subscribe(ctx, projection.Subscription{Subscriber: id, Key: shipment})
	})
}

func (s *service) onShipmentInvalidated(ctx context.Context, pickup string, _ event.Event[ShipmentInvalidated]) error {
	if err := exec(ctx, `UPDATE pickups SET state = 'cancelled' WHERE id = ?`, pickup); err != nil {
		return err
	}
	return s.pickups.Unsubscribe(ctx, pickup)
}

// exec runs a statement in the transaction that ctx carries.
func exec(ctx context.Context, statement string, args ...any) error {
	_, err := sqlstore.Tx(ctx).ExecContext(ctx, statement, args...)
	return err
}
