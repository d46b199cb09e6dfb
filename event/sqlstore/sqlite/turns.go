package sqlite

import (
	"context"
	"database/sql/driver"
	"time"

	"modernc.org/sqlite"
)

// codeBusy is SQLITE_BUSY.
const codeBusy = 5

// connector makes connections whose writers take turns. SQLite's own waiting is by sleeping
// and trying again, so a writer that never pauses would starve the others.
type connector struct {
	name string
	turn chan struct{}
}

func (c *connector) Driver() driver.Driver { return &sqlite.Driver{} }

func (c *connector) Connect(context.Context) (driver.Conn, error) {
	opened, err := c.Driver().Open(c.name)
	if err != nil {
		return nil, err
	}
	made := &conn{driverConn: opened.(driverConn), turn: c.turn}
	made.watchRollbacks()
	return made, nil
}

type driverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
	RegisterCommitHook(sqlite.CommitHookFn)
	RegisterRollbackHook(sqlite.RollbackHookFn)
}

type conn struct {
	driverConn
	turn       chan struct{}
	hasTurn    bool
	inTx       bool
	rolledBack bool // the transaction was, and its owner has yet to end it
}

// busyError is a wait for the turn that took too long.
type busyError struct{}

func (busyError) Error() string { return "the database is locked: another transaction is still open" }
func (busyError) Code() int     { return codeBusy }

func (c *conn) take(ctx context.Context) error {
	select {
	case c.turn <- struct{}{}:
		c.hasTurn = true
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(patience):
		return busyError{}
	}
}

func (c *conn) release() {
	if c.hasTurn {
		<-c.turn
	}
	c.hasTurn, c.inTx, c.rolledBack = false, false, false
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if !options.ReadOnly {
		if err := c.take(ctx); err != nil {
			return nil, err
		}
	}
	begun, err := c.driverConn.BeginTx(ctx, options)
	if err != nil {
		c.release()
		return nil, err
	}
	c.inTx = true
	return tx{begun, c}, nil
}

func (c *conn) ExecContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Result, error) {
	if c.rolledBack {
		return nil, errRolledBack
	}
	if !c.inTx {
		if err := c.take(ctx); err != nil {
			return nil, err
		}
		defer c.release()
	}
	return c.driverConn.ExecContext(ctx, statement, args)
}

func (c *conn) Close() error {
	defer c.release()
	return c.driverConn.Close()
}

type tx struct {
	driver.Tx
	conn *conn
}

func (t tx) Commit() error {
	defer t.conn.release()
	if t.conn.rolledBack {
		return errRolledBack
	}
	return t.Tx.Commit()
}

func (t tx) Rollback() error {
	defer t.conn.release()
	if t.conn.rolledBack {
		return nil
	}
	return t.Tx.Rollback()
}
