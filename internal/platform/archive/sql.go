package archive

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/braid-go/braid/internal/platform/database"
)

// sqliteRows is how many rows an insert has on SQLite, whose driver is slow to bind long lists.
const sqliteRows = 25

// table is the columns that an insert fills, and their types on PostgreSQL.
type table struct{ name, columns, types string }

// insert writes rows in their order. ending ends the statement, and the result is the one column that it may return.
func (a *Archive) insert(ctx context.Context, into table, rows [][]any, ending string) (returned []string, err error) {
	// An error rolls back the transaction, so OR FAIL can spare SQLite a journal for each statement.
	verb, step, source := "INSERT OR FAIL", sqliteRows, valuesOf
	if a.db.IsPostgres() {
		verb, step, source = "INSERT", max(1, len(rows)), arraysOf
	}
	for part := range slices.Chunk(rows, step) {
		from, args := source(into, part)
		values, err := database.Values[string](ctx, a.db, fmt.Sprintf("%s INTO %s (%s) %s %s", verb, into.name, into.columns, from, ending), args...)
		if err != nil {
			return nil, err
		}
		returned = append(returned, values...)
	}
	return returned, nil
}

func valuesOf(_ table, rows [][]any) (string, []any) {
	row := ",(" + strings.Repeat(",?", len(rows[0]))[1:] + ")"
	return "VALUES " + strings.Repeat(row, len(rows))[1:], slices.Concat(rows...)
}

// arraysOf sends an array for each column, so that one prepared statement serves any number of rows.
func arraysOf(into table, rows [][]any) (from string, args []any) {
	for i := range rows[0] {
		column := make([]any, len(rows))
		for j, row := range rows {
			column[j] = row[i]
		}
		args = append(args, column)
	}
	return "SELECT * FROM unnest(?::" + strings.ReplaceAll(into.types, ", ", "[], ?::") + "[])", args
}

// filter is the conditions of a statement.
type filter struct {
	conditions []string
	args       []any
}

func where(condition string, args ...any) filter { return filter{}.and(condition, args...) }

func (f filter) and(condition string, args ...any) filter {
	return filter{append(slices.Clip(f.conditions), condition), slices.Concat(f.args, args)}
}

// String returns the WHERE clause, between spaces.
func (f filter) String() string {
	if len(f.conditions) == 0 {
		return " "
	}
	return " WHERE " + strings.Join(f.conditions, " AND ") + " "
}

// among returns the condition that a row has one of the IDs, and its one argument.
func among[T string | int64](db *database.DB, ids []T) (string, any) {
	if db.IsPostgres() {
		return "id = ANY(?)", ids
	}
	list, _ := json.Marshal(ids) // Strings and numbers cannot fail.
	return "id IN (SELECT value FROM json_each(?))", string(list)
}

// The ways to lock the rows of a query.
const (
	waiting  = " FOR UPDATE"
	skipping = " FOR UPDATE SKIP LOCKED"
)

// locking ends a query with a lock, unless the transaction has the whole database.
func (a *Archive) locking(how string) string {
	if a.db.IsPostgres() {
		return how
	}
	return ""
}

// number runs a query for one number.
func (a *Archive) number(ctx context.Context, query string, f filter) (int64, error) {
	numbers, err := database.Values[int64](ctx, a.db, query+f.String(), f.args...)
	if err != nil {
		return 0, err
	}
	return numbers[0], nil
}
