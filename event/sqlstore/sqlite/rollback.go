package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
)

// SQLite itself rolls back a transaction in which a statement finds the disk full, meets an I/O
// error or is interrupted. It would then commit each later statement on its own.

var errRolledBack = errors.New("the transaction was rolled back when an earlier statement failed")

// watchRollbacks keeps anything from being committed in the name of such a transaction.
func (c *conn) watchRollbacks() {
	c.RegisterRollbackHook(func() { c.rolledBack = c.inTx })
	c.RegisterCommitHook(func() (veto int32) { // for prepared statements
		if c.rolledBack {
			return 1
		}
		return 0
	})
}

func (c *conn) QueryContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Rows, error) {
	if c.rolledBack {
		return nil, errRolledBack
	}
	return c.driverConn.QueryContext(ctx, statement, args)
}
