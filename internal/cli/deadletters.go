package cli

import (
	"net/http"

	"github.com/spf13/cobra"

	"github.com/braid-go/braid/internal/platform/archive"
	"github.com/braid-go/braid/internal/platform/client"
	"github.com/braid-go/braid/internal/platform/web"
)

func (r *remote) deadLettersCommand() *cobra.Command {
	filters := query{}
	cmd := r.command("dead-letters NAME", "List the events that have failed, newest first", func(c *call, args []string) error {
		return show(c, http.MethodGet, client.Path("pipelines", args[0], "dead-letters")+filters.String(), nil, renderDeadLetters)
	})
	filters.flag(cmd, "replayed", "only those that have been replayed, or only the others: `true|false`")
	filters.paging(cmd)
	return cmd
}

func renderDeadLetters(t *table, page web.Page[archive.DeadLetter]) {
	t.row("ID", "EVENT", "VERSION", "FAILED", "REPLAYED", "ERROR")
	for _, l := range page.Content {
		t.row(l.ID, l.EventID, l.Version, l.FailedAt, !l.ReplayedAt.IsZero(), l.Error)
	}
	pageFooter(t, page)
}

func (r *remote) replayCommand() *cobra.Command {
	var which archive.ReplayRequest
	cmd := r.command("replay NAME", "Run dead letters again through the active version", func(c *call, args []string) error {
		body, err := marshal(which)
		if err != nil {
			return err
		}
		return show(c, http.MethodPost, client.Path("pipelines", args[0], "dead-letters", "replay"), body, func(t *table, done archive.Replayed) {
			t.line("Dead letters sent to be run again: %d", done.Replayed)
		})
	})
	cmd.Flags().Int64SliceVar(&which.IDs, "id", nil, "the letters' `IDs` (default: all that have not been replayed)")
	return cmd
}
