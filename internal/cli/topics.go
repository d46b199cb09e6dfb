package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/braid-go/braid/internal/platform/broker"
	"github.com/braid-go/braid/internal/platform/client"
	"github.com/braid-go/braid/mapping"
)

func (r *remote) topicsCommand() *cobra.Command {
	list := r.command("list", "List the topics", func(c *call, _ []string) error {
		return show(c, http.MethodGet, client.Path("topics"), nil, func(t *table, names []string) {
			for _, name := range names {
				t.row(name)
			}
		})
	})
	return group("topics", "Create and look at a server's topics", list, r.createTopicCommand(), r.schemaCommand(), r.sampleCommand())
}

func (r *remote) createTopicCommand() *cobra.Command {
	var (
		cmd        *cobra.Command
		partitions int32
	)
	cmd = r.command("create NAME", "Create a topic, unless it exists", func(c *call, args []string) error {
		if cmd.Flags().Changed("partitions") && partitions < 1 {
			return errors.New("--partitions must be at least 1")
		}
		body, err := json.Marshal(broker.TopicRequest{Name: args[0], Partitions: partitions})
		if err != nil {
			return err
		}
		return show(c, http.MethodPost, client.Path("topics"), body, func(t *table, topic broker.Topic) {
			format := "Topic %s exists already (partitions: %d)"
			if topic.Created {
				format = "Created topic %s (partitions: %d)"
			}
			t.row(fmt.Sprintf(format, topic.Name, topic.Partitions))
		})
	})
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.Flags().Int32Var(&partitions, "partitions", 0, "the `number` of partitions, up to 1000 (default: the server's)")
	return cmd
}

func (r *remote) schemaCommand() *cobra.Command {
	var (
		types    []string
		envelope bool
	)
	cmd := r.command("schema TOPIC", "Discover the fields of a topic's latest payloads", func(c *call, args []string) error {
		query := url.Values{"envelope": {strconv.FormatBool(envelope)}, "type": types}
		path := client.Path("topics", args[0], "schema") + "?" + query.Encode()
		return show(c, http.MethodGet, path, nil, func(t *table, fields map[string]mapping.FieldSchema) {
			t.row("PATH", "TYPE", "OCCURRENCES")
			for _, path := range slices.Sorted(maps.Keys(fields)) {
				t.row(path, fields[path].Type, fields[path].Occurrences)
			}
		})
	})
	cmd.Flags().StringArrayVar(&types, "type", nil, "look only at events of this `type`: repeat it for several")
	cmd.Flags().BoolVar(&envelope, "envelope", true, "look inside the records that have an envelope")
	return cmd
}

func (r *remote) sampleCommand() *cobra.Command {
	var count int
	cmd := r.command("sample TOPIC", "Print a topic's latest JSON records, one a line", func(c *call, args []string) error {
		path := fmt.Sprintf("%s?count=%d", client.Path("topics", args[0], "sample"), count)
		return show(c, http.MethodGet, path, nil, func(t *table, records []json.RawMessage) {
			for _, record := range records {
				t.row(string(record))
			}
		})
	})
	cmd.Flags().IntVar(&count, "count", 5, "the `number` of records, up to 100 or 8 MiB")
	return cmd
}

func topicNames(c *call) ([]string, error) {
	a, err := request[[]string](c, http.MethodGet, client.Path("topics"), nil)
	return a.value, err
}
