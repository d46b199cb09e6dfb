package sqlx_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/sqlx"
)

type sqliteCode int

func (c sqliteCode) Error() string { return fmt.Sprint("code ", int(c)) }
func (c sqliteCode) Code() int     { return int(c) }

func TestWhichErrorsAreOutages(t *testing.T) {
	postgres := func(code string) error { return &pgconn.PgError{Code: code} }
	my := func(number uint16) error {
		return &mysql.MySQLError{Number: number, SQLState: [5]byte([]byte("HY000")), Message: "text"}
	}
	check := func(outage bool, cases map[string][]error) {
		for name, errs := range cases {
			for _, err := range errs {
				for _, err := range []error{err, fmt.Errorf("a step: %w", err), errors.Join(nil, err)} {
					assert.Equal(t, outage, ack.IsUnavailable(sqlx.Classify(t.Context(), err)), "%s: %v", name, err)
				}
			}
		}
	}
	check(true, map[string][]error{
		"connection":           {postgres("08006"), mysql.ErrInvalidConn, my(1158), my(1927), my(3169), my(4031)},
		"shutdown or start-up": {postgres("57P01"), postgres("57P03"), my(1053), my(1047), my(3032)},
		"too many connections": {postgres("53300"), my(1040), my(1203), my(1226), my(1135)},
		"full disk":            {postgres("53100"), my(1021), my(1114), my(1030), my(3), sqliteCode(13), errors.New("database or disk is full")},
		"broken disk":          {postgres("58030"), sqliteCode(10 | 3<<8), errors.New("disk I/O error: input/output error")},
		"out of memory":        {postgres("53200"), my(1037), my(1041), sqliteCode(7)},
		"read-only":            {postgres("25006"), my(1290), my(1792), my(1836), sqliteCode(8)},
		"busy":                 {sqliteCode(5), sqliteCode(5 | 2<<8), sqliteCode(15), errors.New("database is locked")},
		"lock timeout":         {postgres("55P03"), my(1205)},
		"idle for too long":    {postgres("25P03"), postgres("57P05")},
		"pooler":               {postgres("08P01")},
		"no primary":           {pgconn.ErrReadOnlyConnection, pgconn.ErrStandbyConnection, my(1874), my(1036)},
		"server's limits":      {my(1461), my(1637)},
	})
	check(false, map[string][]error{
		"deadlock":      {postgres("40P01"), my(1213)},
		"too slow":      {postgres("57014"), postgres("25P04"), my(3024), my(1969)},
		"serialization": {postgres("40001")},
		"constraint":    {postgres("23505"), my(1062), sqliteCode(19)},
		"too large":     {postgres("54000"), my(1153), mysql.ErrPktTooLarge, sqliteCode(18)},
		"password":      {postgres("28P01"), my(1045)},
		"no table":      {postgres("42P01"), my(1146), sqliteCode(1)},
		"other number":  {my(3000), my(10400)},
	})
}
