package sqlstore

import (
	"regexp"
	"strings"

	"github.com/braid-go/braid/internal/sqlx"
)

// Dialect is a kind of database.
type Dialect uint8

// The dialects.
const (
	// PostgreSQL is version 13 or later.
	PostgreSQL Dialect = iota + 1
	// MySQL is MySQL 8, or MariaDB 10.6 or later.
	MySQL
	// SQLite is version 3.35 or later.
	SQLite
)

// String returns the name in lower case, which is that of its directory of migrations.
func (d Dialect) String() string {
	if dialect, ok := dialects[d]; ok {
		return dialect.Name
	}
	return "unknown"
}

// dialect is how a database differs from the others.
type dialect struct {
	sqlx.Dialect
	// macros are what {name} and {name argument} stand for in a statement. A % is the
	// argument, and a macro that is not listed stands for nothing.
	macros map[string]string
	// returning is set if an upsert can return a column, and arrays if a parameter can be one.
	returning, arrays bool
	// appendAll, if there is one, stores an event and its deliveries, and counts the event.
	appendAll string
	// lockAndAppendAll also locks the key, first. It takes the arguments of lockKey, and then the event's but for its key.
	lockAndAppendAll string
	// finishAll, if there is one, deletes the deliveries in a JSON array.
	finishAll string
	// useIndexes, if there is one, keeps the planner to indexes for the rest of a transaction.
	useIndexes string
}

const (
	onConflict     = "ON CONFLICT (%) DO UPDATE SET"
	ignoreConflict = "ON CONFLICT DO NOTHING"
	andDeliveries  = ` RETURNING *), d AS (` + insertDelivery + `
		SELECT e.id, route, e.event_key, e.stored_at, e.record FROM e, unnest(string_to_array(e.routes, ',')) route)
		SELECT count(*) FROM e`
)

var dialects = map[Dialect]*dialect{
	PostgreSQL: {
		Dialect: sqlx.PostgreSQL, returning: true, arrays: true,
		macros: map[string]string{
			"upsert": onConflict, "new": "excluded.%", "orNothing": ignoreConflict,
			"lock": "FOR UPDATE %",
			// The planner takes an array to be small, so it hashes the set whatever its size.
			"set": "SELECT unnest(ARRAY(%))",
			// With an equality the primary key would give the order too, but pass over every other row.
			"route": "route BETWEEN ? AND ?",
		},
		appendAll: `WITH e AS (` + insertEvent + andDeliveries,
		// The event's key comes from the lock, so no row is written, and no seq is drawn, before that is held.
		lockAndAppendAll: `WITH k AS (` + lockKey + ` RETURNING event_key),
			e AS (` + intoEvents + ` VALUES (?, ?, (SELECT event_key FROM k), ?, ?, ?, ?, ?) {orNothing}` + andDeliveries,
		useIndexes: `SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
			set_config('enable_sort', 'off', true), set_config('jit', 'off', true)`,
	},
	MySQL: {
		Dialect: sqlx.MySQL,
		macros: map[string]string{
			"upsert": "ON DUPLICATE KEY UPDATE", "new": "VALUES(%)", "ignore": "IGNORE",
			"lock": "FOR UPDATE %", "set": "%", "route": "route = ? AND route = ?",
			// A write that scanned the table would wait for the rows of every open transaction.
			"index": "FORCE INDEX (%)",
		},
		// A plain DELETE takes no index hint, and scans a table of which it deletes much.
		finishAll: `DELETE d FROM JSON_TABLE(?, '$[*]' COLUMNS (seq BIGINT PATH '$')) finished
			STRAIGHT_JOIN braid_deliveries d FORCE INDEX (PRIMARY) ON d.seq = finished.seq`,
	},
	SQLite: {
		Dialect: sqlx.SQLite, returning: true,
		macros: map[string]string{
			"upsert": onConflict, "new": "excluded.%", "orNothing": ignoreConflict,
			"set": "%", "route": "route = ? AND route = ?",
		},
	},
}

var macro = regexp.MustCompile(`\{(\w+)\s*([^{}]*)\}`)

// expand turns a template into the dialect's statement. Macros may nest.
func (d *dialect) expand(template, prefix string) string {
	for macro.MatchString(template) {
		template = macro.ReplaceAllStringFunc(template, func(call string) string {
			parts := macro.FindStringSubmatch(call)
			return strings.ReplaceAll(d.macros[parts[1]], "%", parts[2])
		})
	}
	return d.Rebind(sqlx.Rename(template, prefix))
}
