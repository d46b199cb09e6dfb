// Package sqlx is what packages that keep tables in a SQL database have in common:
// dialects, transactions, migrations and the meaning of errors. It imports no driver.
package sqlx

import (
	"database/sql"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// DefaultPrefix begins the name of every table and index in statements and migrations.
const DefaultPrefix = "braid_"

// Dialect is what sets a kind of database apart.
type Dialect struct {
	// Name is in lower case.
	Name string

	numbered  bool // placeholders are $1, $2
	isolation sql.IsolationLevel
	// endsSilently is set if statements go on, each committed by itself, once the database has ended their transaction.
	endsSilently bool
	// lock makes migrations take turns, and selects whether it has. unlock ends that if the
	// transaction's end does not. Their argument is the name of the table of versions.
	lock, unlock string
}

// The dialects.
var (
	PostgreSQL = Dialect{
		Name: "postgresql", numbered: true, isolation: sql.LevelReadCommitted,
		lock: `SELECT true FROM pg_advisory_xact_lock(hashtext(concat(current_schema(), '.', ?::text)))`,
	}
	MySQL = Dialect{
		Name: "mysql", isolation: sql.LevelReadCommitted, endsSilently: true,
		lock:   `SELECT GET_LOCK(SHA2(CONCAT(DATABASE(), '.', ?), 256), 31536000) IS TRUE`,
		unlock: `DO RELEASE_LOCK(SHA2(CONCAT(DATABASE(), '.', ?), 256))`,
	}
	SQLite = Dialect{Name: "sqlite"}
)

// Rebind rewrites the question marks of a statement as the dialect's placeholders.
// The statement has none in its literals.
func (d Dialect) Rebind(statement string) string {
	if !d.numbered {
		return statement
	}
	parts := strings.Split(statement, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
}

var validPrefix = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,29}$`)

// CheckPrefix says why a prefix cannot begin unquoted names in every database.
func CheckPrefix(prefix string) error {
	if !validPrefix.MatchString(prefix) {
		return fmt.Errorf("the prefix %q must be 1 to 30 lower-case letters, digits and underscores, and not begin with a digit", prefix)
	}
	return nil
}

// Rename replaces [DefaultPrefix] throughout a statement.
func Rename(statement, prefix string) string {
	return strings.ReplaceAll(statement, DefaultPrefix, prefix)
}
