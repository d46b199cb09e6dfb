package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"io"
	"net"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/sqlx"
)

// markOutage marks the error that ends a transaction, if an outage of a database has caused it.
// It is a handler's, so it may only look like one, and would then be waited out for ever.
func markOutage(ctx context.Context, tx *sql.Tx, err error) error {
	isOutage := func(err error) bool { return ack.IsUnavailable(sqlx.Classify(ctx, err)) }
	if ack.IsUnavailable(err) || ack.IsPermanent(err) || !isOutage(err) {
		return err
	}
	var (
		network net.Error
		coded   interface {
			error
			Code() int
		}
	)
	outage := true
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		outage = false // A driver hangs up on a statement that is cancelled.
	case errors.As(err, &network), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		outage = isOutage(tx.Rollback()) // It may be of another connection, or of a parser.
	case errors.As(err, &coded):
		outage = isOutage(errors.New(coded.Error())) // Others than SQLite have such codes, but not its words.
	}
	if outage {
		return ack.Unavailable(err)
	}
	return err
}
