package cli

import (
	"net/http"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/braid-go/braid/internal/platform/alert"
	"github.com/braid-go/braid/internal/platform/client"
	"github.com/braid-go/braid/internal/platform/web"
)

func (r *remote) alertsCommand() *cobra.Command {
	resolve := r.command("resolve ID", "Resolve an alert: it stays so while its condition lasts", func(c *call, args []string) error {
		return show(c, http.MethodPost, client.Path("alerts", args[0], "resolve"), nil, func(t *table, a alert.Alert) {
			t.line("Resolved alert %d: %s", a.ID, a.Title)
		})
	})
	return group("alerts", "List and resolve alerts", r.listAlertsCommand(), resolve)
}

func (r *remote) listAlertsCommand() *cobra.Command {
	filters := query{}
	var all, resolved bool
	cmd := r.command("list", "List the open alerts, newest first: all filters combine", func(c *call, _ []string) error {
		if !all {
			url.Values(filters).Set("resolved", strconv.FormatBool(resolved))
		}
		return show(c, http.MethodGet, client.Path("alerts")+filters.String(), nil, func(t *table, page web.Page[alert.Alert]) {
			t.row("ID", "DETECTED", "SEVERITY", "DETECTOR", "TYPE", "SEEN", "STATE", "TITLE")
			for _, a := range page.Content {
				state := "open"
				if a.Resolved {
					state = "resolved"
				}
				t.row(a.ID, a.DetectedAt, a.Severity, a.Detector, a.EventType, a.Occurrences, state, a.Title)
			}
			pageFooter(t, page)
		})
	})
	flags := cmd.Flags()
	for _, f := range [][3]string{
		{"detector", "detectorType", "only alerts of this `detector`: VOLUME, SCHEMA_DRIFT, CONTENT or EMBEDDING"},
		{"severity", "severity", "only alerts of this `severity`: LOW, MEDIUM or HIGH"},
		{"type", "eventType", "only alerts about events of this `type`"},
	} {
		flags.Func(f[0], f[2], func(value string) error {
			url.Values(filters).Set(f[1], value)
			return nil
		})
	}
	flags.BoolVar(&resolved, "resolved", false, "list the resolved alerts in place of the open ones")
	flags.BoolVar(&all, "all", false, "list both the open and the resolved alerts")
	cmd.MarkFlagsMutuallyExclusive("resolved", "all")
	filters.paging(cmd)
	return cmd
}
