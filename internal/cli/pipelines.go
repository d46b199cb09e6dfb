package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/braid-go/braid/internal/platform/catalog"
	"github.com/braid-go/braid/internal/platform/client"
	"github.com/braid-go/braid/mapping"
)

func (r *remote) pipelinesCommand() *cobra.Command {
	return group("pipelines", "Manage a server's pipelines",
		r.command("list", "List the pipelines", func(c *call, _ []string) error {
			return show(c, http.MethodGet, client.Path("pipelines"), nil, renderPipelines)
		}),
		r.command("get NAME", "Show the deployed version, or else the latest", func(c *call, args []string) error {
			return show(c, http.MethodGet, client.Path("pipelines", args[0]), nil, renderPipeline)
		}),
		r.command("versions NAME", "List the versions, newest first", func(c *call, args []string) error {
			return show(c, http.MethodGet, client.Path("pipelines", args[0], "versions"), nil, renderVersions)
		}),
		r.command("delete NAME", "Stop a pipeline and delete all its versions", func(c *call, args []string) error {
			return show(c, http.MethodDelete, client.Path("pipelines", args[0]), nil, func(t *table, _ struct{}) { t.line("Deleted %s", args[0]) })
		}),
		r.actionCommand("draft", "Copy the latest version to a new draft"),
		r.actionCommand("pause", "Finish the events in progress, and stop"),
		r.actionCommand("resume", "Start a paused pipeline where it stopped"),
		r.createCommand(), r.applyCommand(), r.deployCommand(), r.testCommand(), r.deadLettersCommand(), r.replayCommand(),
	)
}

// actionCommand posts to the operation of its name, which answers with a version.
func (r *remote) actionCommand(name, short string) *cobra.Command {
	return r.command(name+" NAME", short, func(c *call, args []string) error {
		return show(c, http.MethodPost, client.Path("pipelines", args[0], name), nil, renderState)
	})
}

func (r *remote) createCommand() *cobra.Command {
	d := mapping.Definition{FieldMappings: []mapping.Field{}}
	cmd := r.command("create", "Create a pipeline, as a draft with no mappings yet", func(c *call, _ []string) error {
		if err := checkGiven(need{"--name", d.Name != ""}, need{"--source", d.SourceTopic != ""}, need{"--dest", d.DestinationTopic != ""}); err != nil {
			return err
		}
		body, err := marshal(d)
		if err != nil {
			return err
		}
		return show(c, http.MethodPost, client.Path("pipelines"), body, renderState)
	})
	flags := cmd.Flags()
	flags.StringVar(&d.Name, "name", "", "the pipeline's `name`")
	flags.StringVar(&d.SourceTopic, "source", "", "the `topic` to read")
	flags.StringVar(&d.DestinationTopic, "dest", "", "the `topic` to write")
	flags.StringVar(&d.Description, "description", "", "a `text` that says what it is for")
	completeFlag(cmd, "source", r.completion(topicNames))
	completeFlag(cmd, "dest", r.completion(topicNames))
	return cmd
}

func (r *remote) applyCommand() *cobra.Command {
	var andDeploy bool
	cmd := r.command("apply FILE", "Create a pipeline or update its draft, from JSON or YAML (- is standard input)", func(c *call, args []string) error {
		text, err := c.readFile(args[0])
		if err != nil {
			return err
		}
		d, err := mapping.ParseDefinition(text)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		saved, err := c.save(d)
		switch {
		case err != nil:
			return err
		case andDeploy:
			return c.deploy(d.Name, saved.value.Version, saved.value.ETag)
		}
		return saved.print(c, renderState)
	})
	cmd.Flags().BoolVar(&andDeploy, "deploy", false, "deploy the draft too")
	return cmd
}

// save creates a pipeline, or if there is one of that name, updates its draft.
func (c *call) save(d mapping.Definition) (saved answer[catalog.Version], err error) {
	body, err := marshal(d)
	if err != nil {
		return saved, err
	}
	if saved, err = request[catalog.Version](c, http.MethodPost, client.Path("pipelines"), body); client.HasStatus(err, http.StatusConflict) {
		return request[catalog.Version](c, http.MethodPut, client.Path("pipelines", d.Name), body)
	}
	return saved, err
}

func (r *remote) deployCommand() *cobra.Command {
	var (
		version int
		cmd     *cobra.Command
	)
	cmd = r.command("deploy NAME", "Deploy a version, or roll back to it", func(c *call, args []string) error {
		if !cmd.Flags().Changed("version") {
			all, err := request[[]catalog.Version](c, http.MethodGet, client.Path("pipelines", args[0], "versions"), nil)
			if err != nil {
				return err
			}
			for _, v := range all.value {
				version = max(version, v.Version)
			}
		}
		return c.deploy(args[0], version, "")
	})
	cmd.Flags().IntVar(&version, "version", 0, "the version's `number` (default: the latest)")
	return cmd
}

// deploy fails unless the version is in service when the server answers. With an entity tag, it deploys only a version that still has it.
func (c *call) deploy(name string, version int, tag string) error {
	conditional := *c
	conditional.client = c.client.IfMatch(tag)
	a, err := request[catalog.Version](&conditional, http.MethodPost, client.Path("pipelines", name, "versions", strconv.Itoa(version), "deploy"), nil)
	switch v := a.value; {
	case err != nil:
		return err
	case v.Error != "":
		return fmt.Errorf("the deploy of %s version %d has failed: %s", name, version, v.Error)
	case v.State == catalog.Deploying:
		return fmt.Errorf(`%s version %d is still waiting for a runner: "braid pipelines get %[1]s" shows how it ends`, name, version)
	case v.State != catalog.Active && v.State != catalog.Paused:
		return fmt.Errorf("%s version %d is %s: another deploy has replaced it", name, version, v.State)
	}
	return a.print(c, renderState)
}

func (r *remote) testCommand() *cobra.Command {
	var file string
	filters := query{}
	cmd := r.command("test NAME [PAYLOAD]", "Print what a payload would be mapped to, and publish nothing", func(c *call, args []string) error {
		payload, err := c.payload("PAYLOAD", strings.Join(args[1:], ""), file)
		if err != nil {
			return err
		}
		return show[json.RawMessage](c, http.MethodPost, client.Path("pipelines", args[0], "test")+filters.String(), payload, nil)
	})
	cmd.Flags().StringVar(&file, "file", "", "a `file` with the payload, or - for standard input")
	filters.flag(cmd, "version", "the version's `number` (default: the latest)")
	return cmd
}

func pipelineNames(c *call) (names []string, err error) {
	a, err := request[[]catalog.Pipeline](c, http.MethodGet, client.Path("pipelines"), nil)
	for _, p := range a.value {
		names = append(names, p.Name)
	}
	return names, err
}

func renderState(t *table, v catalog.Version) {
	t.line("%s version %d is %s", v.Name, v.Version, v.State)
}

func renderPipelines(t *table, pipelines []catalog.Pipeline) {
	t.row("NAME", "VERSION", "STATE", "DRAFT", "SOURCE", "DESTINATION", "MAPPINGS")
	for _, p := range pipelines {
		t.row(p.Name, p.Version.Version, p.State, cmp.Or(draftOf(p), "-"), p.SourceTopic, p.DestinationTopic, len(p.FieldMappings))
	}
}

func draftOf(p catalog.Pipeline) string {
	if p.DraftVersion == 0 {
		return ""
	}
	return strconv.Itoa(p.DraftVersion)
}

func renderVersions(t *table, versions []catalog.Version) {
	t.row("VERSION", "STATE", "UPDATED", "MAPPINGS", "ERROR")
	for _, v := range versions {
		t.row(v.Version, v.State, v.UpdatedAt, len(v.FieldMappings), v.Error)
	}
}

func renderPipeline(t *table, p catalog.Pipeline) {
	for _, entry := range [][2]string{
		{"Name", p.Name}, {"Description", p.Description}, {"Version", strconv.Itoa(p.Version.Version)}, {"State", string(p.State)},
		{"Error", p.Error}, {"Draft", draftOf(p)}, {"Source", p.SourceTopic}, {"Event types", strings.Join(p.EventTypes, ", ")},
		{"Destination", p.DestinationTopic}, {"Dead letters", cmp.Or(p.ErrorHandling, new(mapping.ErrorHandling)).DeadLetterTopic},
	} {
		if entry[1] != "" {
			t.row(entry[0], entry[1])
		}
	}
	t.row()
	t.row("FROM", "TO", "CONVERSION", "FORMAT", "DEFAULT")
	for _, f := range p.FieldMappings {
		if f.Excluded {
			f.DestinationField = "(excluded)"
		}
		t.row(f.SourceField, f.DestinationField, f.Conversion, f.Format, brief(f.DefaultValue))
	}
}
