package sqlx_test

import (
	"database/sql"
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/ack"
	"github.com/braid-go/braid/internal/sqltest"
	"github.com/braid-go/braid/internal/sqlx"
)

// schema returns that of a program which knows some steps. Each makes a table.
func schema(db sqltest.DB, steps int) sqlx.Schema {
	s, files := sqlx.Schema{Table: "braid_versions", Prefix: sqlx.DefaultPrefix}, fstest.MapFS{}
	for _, d := range []sqlx.Dialect{sqlx.SQLite, sqlx.PostgreSQL, sqlx.MySQL} {
		if d.Name == db.Dialect.String() {
			s.Dialect, s.Files = d, files
		}
	}
	for n := 1; n <= steps; n++ {
		files[fmt.Sprintf("migrations/%s/%04d_step.sql", s.Dialect.Name, n)] = &fstest.MapFile{
			Data: fmt.Appendf(nil, "CREATE TABLE IF NOT EXISTS braid_t%d (n INTEGER);\n", n),
		}
	}
	return s
}

func TestNewerSchemaIsRefusedAndLeftAlone(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db sqltest.DB) {
		require.NoError(t, schema(db, 1).Migrate(t.Context(), db.DB))
		require.NoError(t, schema(db, 2).Migrate(t.Context(), db.DB))

		// The refusal needs no write, so it does not wait for the newer program's transactions.
		open, err := db.BeginTx(t.Context(), &sql.TxOptions{})
		require.NoError(t, err)
		_, err = open.Exec("INSERT INTO braid_t2 VALUES (1)")
		require.NoError(t, err)
		err = schema(db, 1).Migrate(t.Context(), db.DB)
		require.NoError(t, open.Commit())
		assert.EqualError(t, err,
			"migrate: braid_versions says that the schema is at version 2, which is newer than this program's 1: upgrade the program")
		assert.False(t, ack.IsUnavailable(err), "waiting does not help")

		var versions, rows int
		require.NoError(t, db.QueryRow("SELECT COUNT(*), (SELECT COUNT(*) FROM braid_t2) FROM braid_versions").Scan(&versions, &rows))
		assert.Equal(t, []int{2, 1}, []int{versions, rows})
	})
}

func TestNoMigrationWithoutTheLock(t *testing.T) {
	db := sqltest.MySQL(t)
	holder, err := db.Conn(t.Context())
	require.NoError(t, err)
	defer holder.Close()
	_, err = holder.ExecContext(t.Context(), "DO GET_LOCK(SHA2(CONCAT(DATABASE(), '.braid_versions'), 256), 0)")
	require.NoError(t, err)

	migrated := make(chan error, 1)
	go func() { migrated <- schema(db, 1).Migrate(t.Context(), db.DB) }()
	var waiter int
	for waiter == 0 {
		require.Empty(t, migrated)
		require.NoError(t, holder.QueryRowContext(t.Context(),
			"SELECT COALESCE(MAX(id), 0) FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User lock'").Scan(&waiter))
	}
	_, err = holder.ExecContext(t.Context(), fmt.Sprint("KILL QUERY ", waiter))
	require.NoError(t, err)
	assert.Error(t, <-migrated)
	assert.Error(t, db.QueryRow("SELECT COUNT(*) FROM braid_t1").Scan(new(int)), "there is no table")
}
