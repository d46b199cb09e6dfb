package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/braid-go/braid/internal/platform/client"
	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/ingest"
	"github.com/braid-go/braid/internal/platform/web"
)

func (r *remote) eventsCommand() *cobra.Command {
	return group("events", "Send events, and search the archive", r.sendCommand(), r.searchCommand())
}

func (r *remote) sendCommand() *cobra.Command {
	var (
		e                       ingest.EventRequest
		payload, file, metadata string
	)
	cmd := r.command("send", "Send an event, and wait until the broker has it", func(c *call, _ []string) (err error) {
		if err := checkGiven(need{"--type", e.Type != ""}, need{"--source", e.Source != ""}); err != nil {
			return err
		}
		if !utf8.ValidString(e.Type) || !utf8.ValidString(e.Source) {
			return errors.New("--type and --source must be UTF-8 text")
		}
		if e.Payload, err = c.payload("--payload", payload, file); err != nil {
			return err
		}
		if e.Metadata = []byte(metadata); metadata != "" {
			if err := checkJSON("--metadata", e.Metadata); err != nil {
				return err
			}
		}
		body, err := marshal(e)
		if err != nil {
			return err
		}
		return show(c, http.MethodPost, client.Path("events"), body, func(t *table, e envelope.Event) { t.line("Accepted %s", e.ID) })
	})
	cmd.Example = `  braid events send --type order.created --source shop --payload '{"orderId":1}'`
	flags := cmd.Flags()
	flags.StringVar(&e.Type, "type", "", "the event's `type`")
	flags.StringVar(&e.Source, "source", "", "the `name` of what sends it")
	flags.StringVar(&payload, "payload", "", "the payload, a JSON `object`")
	flags.StringVar(&file, "file", "", "a `file` with the payload, or - for standard input")
	flags.StringVar(&metadata, "metadata", "", "the metadata, a JSON `object`")
	return cmd
}

// marshal is json.Marshal without the escapes for HTML, which would change a payload's text.
func marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return text.Bytes(), err
}

func (r *remote) searchCommand() *cobra.Command {
	filters := query{}
	cmd := r.command("search", "Search the archive: all filters combine", func(c *call, _ []string) error {
		return show(c, http.MethodGet, client.Path("events")+filters.String(), nil, func(t *table, page web.Page[envelope.Event]) {
			t.row("ID", "TIME", "TYPE", "SOURCE", "STATUS", "PAYLOAD")
			for _, e := range page.Content {
				t.row(e.ID, e.Timestamp, e.Type, e.Source, e.Status, brief(e.Payload))
			}
			pageFooter(t, page)
		})
	})
	filters.flag(cmd, "id", "only the event with this `ID`")
	filters.flag(cmd, "type", "only events of this `type`")
	filters.flag(cmd, "source", "only events from this `source`")
	filters.flag(cmd, "status", "only events with this `status`: RECEIVED, PROCESSED or FAILED")
	filters.flag(cmd, "from", "only events from this `time` on: RFC 3339, or a date")
	filters.flag(cmd, "to", "only events up to this `time`")
	filters.flag(cmd, "sort", "the `order`: timestamp,desc or timestamp,asc")
	filters.paging(cmd)
	statuses := []string{string(envelope.Received), string(envelope.Processed), string(envelope.Failed)}
	completeFlag(cmd, "status", cobra.FixedCompletions(statuses, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// query is flags that are sent as parameters of the same names, for the server to check.
type query url.Values

func (q query) flag(cmd *cobra.Command, name, usage string) {
	cmd.Flags().Func(name, usage, func(value string) error {
		url.Values(q).Set(name, value)
		return nil
	})
}

func (q query) paging(cmd *cobra.Command) {
	q.flag(cmd, "page", "the page's `number`, from 0")
	q.flag(cmd, "size", "the `number` on a page, up to 500 (default 50)")
}

func (q query) String() string { return "?" + url.Values(q).Encode() }
