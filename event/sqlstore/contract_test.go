package sqlstore_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/event/sqlstore"
	"github.com/braid-go/braid/event/store"
	"github.com/braid-go/braid/event/store/storetest"
	"github.com/braid-go/braid/internal/sqltest"
)

// The checks share a database, so they also show that prefixes keep stores apart.
func TestContract(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, db sqltest.DB) {
		stores := 0
		storetest.Run(t, func(t *testing.T) store.Store {
			stores++
			s, err := sqlstore.Open(t.Context(), db.DB, sqlstore.Config{Dialect: db.Dialect, Prefix: fmt.Sprintf("s%029d", stores)})
			require.NoError(t, err)
			return s
		})
	})
}
