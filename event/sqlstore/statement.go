package sqlstore

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/internal/sqlx"
)

// statement is SQL in the store's dialect, with its arguments.
type statement struct {
	text string
	args []any
}

// sql expands a template, which is one of a bounded number.
func (s *Store) sql(template string, args ...any) statement {
	text, ok := s.statements.Load(template)
	if !ok {
		text = s.dialect.expand(template, s.prefix)
		s.statements.Store(template, text)
	}
	return statement{text.(string), args}
}

// maxList is the most values in a statement. It is below every limit on parameters,
// and below the length at which MariaDB turns a list into a join.
const maxList = 500

// list stands for a test of membership in a template. No parameter follows it.
const list = "IN (...)"

// withNames returns the statements that apply a template to each of the names once.
func (s *Store) withNames(template string, names []string, args ...any) (statements []statement) {
	for chunk := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(names))), maxList) {
		all := slices.Clone(args)
		for _, name := range chunk {
			all = append(all, name)
		}
		// Repeating the last keeps down the number of statements that drivers prepare and cache.
		for n := len(chunk); n&(n-1) != 0; n++ {
			all = append(all, all[len(all)-1])
		}
		marks := "IN (?" + strings.Repeat(", ?", len(all)-len(args)-1) + ")"
		statements = append(statements, s.sql(strings.Replace(template, list, marks, 1), all...))
	}
	return statements
}

// withNumbers returns the statements that apply a template to the numbers.
func (s *Store) withNumbers(template string, numbers []int64, args ...any) (statements []statement) {
	if s.dialect.arrays && len(numbers) > 0 {
		// Every driver can send an array as text.
		array := "{" + joinNumbers(numbers) + "}"
		return []statement{s.sql(strings.Replace(template, list, "= ANY(?::bigint[])", 1), append(args, array)...)}
	}
	text := s.sql(template).text
	for chunk := range slices.Chunk(numbers, maxList) {
		statements = append(statements, statement{strings.Replace(text, list, "IN ("+joinNumbers(chunk)+")", 1), args})
	}
	return statements
}

func joinNumbers(numbers []int64) string {
	text := make([]byte, 0, 9*len(numbers))
	for _, n := range numbers {
		text = append(strconv.AppendInt(text, n, 10), ',')
	}
	return string(text[:len(text)-1])
}

// exec runs statements in one transaction, and returns the number of rows affected.
func (s *Store) exec(ctx context.Context, statements ...statement) (affected int64, err error) {
	if len(statements) == 0 {
		return 0, nil
	}
	err = s.transact(ctx, func(ctx context.Context) error {
		conn, err := s.conn(ctx)
		if err != nil {
			return err
		}
		for _, st := range statements {
			n, err := conn.Exec(ctx, st.text, st.args...)
			if err != nil {
				return failed(sqlx.Classify(ctx, err))
			}
			affected += n
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return affected, nil
}

// scan reads each row of a query into dest and calls next, until that returns false.
func (s *Store) scan(ctx context.Context, query statement, dest []any, next func() bool) error {
	conn, err := s.conn(ctx)
	if err != nil {
		return err
	}
	rows, err := conn.Query(ctx, query.text, query.args...)
	if err != nil {
		return failed(sqlx.Classify(ctx, err))
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return failed(sqlx.Classify(ctx, err))
		}
		if !next() {
			return nil
		}
	}
	return failed(sqlx.Classify(ctx, rows.Err()))
}

// scanOne reads a query's only row, if there is one.
func (s *Store) scanOne(ctx context.Context, query statement, dest ...any) error {
	return s.scan(ctx, query, dest, func() bool { return true })
}

// collect returns the rows of queries. fields says where in a T the columns go.
func collect[T any](ctx context.Context, s *Store, fields func(*T) []any, queries ...statement) (all []T, err error) {
	var row T
	dest := fields(&row)
	for _, query := range queries {
		if err := s.scan(ctx, query, dest, func() bool { all = append(all, row); return true }); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// column is the fields of a row that has one.
func column[T any](value *T) []any { return []any{value} }

// upsert runs a template that writes one row of a table, whose key is its first argument,
// and reads one of that row's columns into dest.
func (s *Store) upsert(ctx context.Context, table, key, column string, dest any, template string, args ...any) error {
	return s.transact(ctx, func(ctx context.Context) error {
		if s.dialect.returning {
			return s.scanOne(ctx, s.sql(template+" RETURNING "+column, args...), dest)
		}
		if _, err := s.exec(ctx, s.sql(template, args...)); err != nil {
			return err
		}
		return s.scanOne(ctx, s.sql("SELECT "+column+" FROM "+table+" WHERE "+key+" = ? {lock}", args[0]), dest)
	})
}

// indexed calls f so that its statements use indexes. A queue goes from empty to huge sooner
// than statistics and cached plans follow, and a plan for an empty table reads all of it.
// The settings of a caller's transaction are left alone.
func (s *Store) indexed(ctx context.Context, f func(context.Context) error) error {
	if s.dialect.useIndexes == "" || store.Tx(ctx) != nil {
		return f(ctx)
	}
	return s.transact(ctx, func(ctx context.Context) error {
		if _, err := s.exec(ctx, s.sql(s.dialect.useIndexes)); err != nil {
			return err
		}
		return f(ctx)
	})
}

// collectIndexed is [collect] by way of [Store.indexed].
func collectIndexed[T any](ctx context.Context, s *Store, fields func(*T) []any, query statement) (all []T, err error) {
	err = s.indexed(ctx, func(ctx context.Context) (err error) {
		all, err = collect(ctx, s, fields, query)
		return err
	})
	return all, err
}
