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

// Classify marks a database's error with [ack.Unavailable] if it says that the database is out of
// reach, full or read-only. Once ctx is done that is the likely cause, so the error wraps ctx's instead.
func Classify(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil && !errors.Is(err, ctx.Err()):
		return fmt.Errorf("%w: %w", ctx.Err(), err)
	case ctx.Err() == nil && outage(err):
		return ack.Unavailable(err)
	}
	return err
}

var (
	// A broken connection, a shutdown or start-up, a lack of disk, memory or connections, an I/O error, a standby.
	postgresOutage = regexp.MustCompile(`^(08...|57P0[1235]|53[0-3]00|58030|25006)$`)
	// The same from drivers whose errors have no methods.
	textOutage = regexp.MustCompile(`^(Error (` +
		`115[89]|116[01]|1927|3169|4031|` + // MySQL: a broken connection
		`1047|1053|3032|` + // a shutdown, or a node that is not ready
		`3|1021|1030|1114|1037|1041|1040|1135|1203|1226|` + // a lack of disk, memory or connections
		`1290|1792|1836)\b|` + // read-only
		`database is locked|database or disk is full|disk I/O error|attempt to write a readonly database)`) // SQLite by cgo
	// A connection that MySQL's driver or pgx has given up.
	textHangUp = regexp.MustCompile(`^invalid connection$|\bconn closed$`)
	// SQLITE_BUSY, SQLITE_NOMEM, SQLITE_READONLY, SQLITE_IOERR, SQLITE_FULL and SQLITE_CANTOPEN.
	sqliteOutage = []int{5, 7, 8, 10, 13, 14}
)

func outage(err error) bool {
	var (
		postgres interface{ SQLState() string }
		sqlite   interface{ Code() int }
	)
	switch {
	case errors.As(err, &postgres):
		return postgresOutage.MatchString(postgres.SQLState())
	case errors.As(err, &sqlite):
		return slices.Contains(sqliteOutage, sqlite.Code()&0xff)
	}
	return hungUp(err) || says(err, textOutage)
}

// hungUp reports whether the connection has failed, so that there is no answer.
func hungUp(err error) bool {
	var network net.Error
	return errors.As(err, &network) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || says(err, textHangUp)
}

// says reports whether the text of err, or of an error that it wraps, matches.
func says(err error, text *regexp.Regexp) bool {
	for ; err != nil; err = errors.Unwrap(err) {
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			return slices.ContainsFunc(joined.Unwrap(), func(err error) bool { return says(err, text) })
		}
		if text.MatchString(err.Error()) {
			return true
		}
	}
	return false
}
