package sqlx

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"

	"github.com/braid-go/braid/ack"
)

// Classify marks a database's error with [ack.Unavailable] if it says that the database is
// out of reach. Once ctx is done that is the likely cause, so the error wraps ctx's instead.
func Classify(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil && !errors.Is(err, ctx.Err()):
		return fmt.Errorf("%w: %w", ctx.Err(), err)
	case ctx.Err() == nil && unreachable(err):
		return ack.Unavailable(err)
	}
	return err
}

var (
	// A broken connection, a shutdown or start-up, a full disk, too many connections, a standby.
	postgresOutage = regexp.MustCompile(`^(08...|57P0[1235]|53100|53300|25006)$`)
	// The same from MySQL's driver, whose errors have no methods, and a connection that pgx has closed.
	textOutage = regexp.MustCompile(`^(invalid connection$|Error (1040|1053|1203|1290|1836|1927|4031)\b)|\bconn closed$`)
	// SQLITE_BUSY, SQLITE_IOERR, SQLITE_FULL and SQLITE_CANTOPEN.
	sqliteOutage = []int{5, 10, 13, 14}
)

func unreachable(err error) bool {
	var (
		postgres interface{ SQLState() string }
		sqlite   interface{ Code() int }
		network  net.Error
	)
	switch {
	case errors.As(err, &postgres):
		return postgresOutage.MatchString(postgres.SQLState())
	case errors.As(err, &sqlite):
		return slices.Contains(sqliteOutage, sqlite.Code()&0xff)
	}
	return errors.As(err, &network) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || textOutage.MatchString(err.Error())
}
