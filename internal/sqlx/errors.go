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
	"strings"

	"github.com/braid-go/braid/ack"
)

// Classify marks a database's error with [ack.Unavailable] if it says that the database is out of
// reach, full, locked or read-only. Once ctx is done that is the likely cause, so the error wraps ctx's instead.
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

// kind is a set of errors, as each database tells of them.
type kind struct {
	postgres []string       // SQLSTATEs, or their classes
	sqlite   []int          // primary result codes
	text     *regexp.Regexp // for errors that have no methods: MySQL's, SQLite's by cgo, and pgx's own
}

var (
	// broken is a connection or a server that ended in the middle of a statement, or an I/O error.
	broken = kind{
		// PgBouncer reports its own troubles as 08P01. 25P03 and 57P05 end a session that was idle.
		postgres: []string{"08", "57P01", "57P02", "57P05", "25P03", "40003", "58030"},
		sqlite:   []int{10}, // IOERR
		text: regexp.MustCompile(`^Error (115[89]|116[01]|1927|3169|4031|1053|1030|1180)\b|` +
			`^invalid connection$|\bconn closed$|^disk I/O error`),
	}
	// refused is a statement that the database has no means to run at present.
	refused = kind{
		// A start-up, a lack of disk, memory or connections, and a lock timeout.
		postgres: []string{"57P03", "53000", "53100", "53200", "53300", "55P03"},
		sqlite:   []int{5, 7, 8, 13, 14, 15}, // BUSY, NOMEM, READONLY, FULL, CANTOPEN, PROTOCOL
		text: regexp.MustCompile(`^(Error (` +
			`1047|3032|` + // a node that is not ready
			`3|1021|1114|1037|1041|` + // a lack of disk or memory
			`1040|1135|1203|1226|1461|1637|` + // too many connections, statements or transactions
			`1205)\b|` + // a lock timeout
			`database is locked|database or disk is full|attempt to write a readonly database)`),
	}
	// readOnly is a server that is not the primary. With target_session_attrs, pgx finds that out as it connects.
	readOnly = kind{
		postgres: []string{"25006"},
		text:     regexp.MustCompile(`^Error (1036|1290|1792|1836|1874)\b|^(read only connection|server is in standby mode)$`),
	}
	noSavepoint = kind{text: regexp.MustCompile(`^Error 1305\b`)}
)

func (k kind) has(err error) bool {
	var (
		postgres interface{ SQLState() string }
		sqlite   interface{ Code() int }
	)
	switch {
	case errors.As(err, &postgres):
		return slices.ContainsFunc(k.postgres, func(code string) bool { return strings.HasPrefix(postgres.SQLState(), code) })
	case errors.As(err, &sqlite):
		return slices.Contains(k.sqlite, sqlite.Code()&0xff)
	}
	return says(err, k.text)
}

func outage(err error) bool { return inDoubt(err) || refused.has(err) || readOnly.has(err) }

// inDoubt reports whether err leaves it open what became of the statement.
func inDoubt(err error) bool {
	var (
		answer  interface{ SQLState() string } // pgx joins the errors of all hosts, and a refusal says more than a silence
		network net.Error
	)
	return broken.has(err) || !errors.As(err, &answer) && (errors.As(err, &network) ||
		errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF))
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
