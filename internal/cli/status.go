package cli

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/braid-go/braid/internal/platform/client"
	"github.com/braid-go/braid/internal/platform/server"
)

func (r *remote) statusCommand() *cobra.Command {
	return r.command("status", "Show a server's health, lag and counts, and fail unless it is up", func(c *call, _ []string) error {
		a, err := request[server.Status](c, http.MethodGet, client.Path("status"), nil)
		if err == nil {
			err = a.print(c, renderStatus)
		}
		if err == nil && a.value.Status != server.Up {
			err = fmt.Errorf("the server is %s", a.value.Status)
		}
		return err
	})
}

func renderStatus(t *table, s server.Status) {
	t.row("Status", s.Status)
	t.row("Version", s.Version)
	t.row("Roles", strings.Join(s.Roles, ", "))
	section(t, "COMPONENT", "PROBLEM", s.Problems)
	section(t, "READER", "LAG", s.Lag)
	section(t, "WHAT", "COUNT", s.Counts)
}

func section[V any](t *table, keys, values string, entries map[string]V) {
	if len(entries) > 0 {
		t.row()
		t.row(keys, values)
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		t.row(key, entries[key])
	}
}
