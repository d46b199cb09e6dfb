package cli

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/braid-go/braid/internal/platform/client"
)

const (
	defaultURL = "http://127.0.0.1:8090"
	// completionTimeout keeps a server that does not answer from holding up the shell.
	completionTimeout = 3 * time.Second
)

// clientCommands returns the commands that talk to a server. A new group needs only a line here.
func clientCommands() []*cobra.Command {
	r := new(remote)
	commands := []*cobra.Command{r.statusCommand(), r.pipelinesCommand(), r.topicsCommand(), r.eventsCommand(), r.alertsCommand()}
	for _, cmd := range commands {
		flags := cmd.PersistentFlags()
		flags.StringVar(&r.url, "url", "", "the server's `URL` (default: $BRAID_URL, or "+defaultURL+")")
		flags.StringVar(&r.tokenFile, "token-file", "", "a `file` with the token (default: $BRAID_TOKEN)")
		flags.StringVar(&r.ca, "ca", "", "a PEM `file` of the authorities to trust (default: $BRAID_CA, or the system's)")
		flags.BoolVar(&r.json, "json", false, "print the server's answer as JSON")
	}
	return commands
}

// remote is the flags that the client commands share.
type remote struct {
	url, tokenFile, ca string
	json               bool
}

// call is one run of a client command.
type call struct {
	ctx    context.Context
	client *client.Client
	in     io.Reader
	out    io.Writer
	json   bool
}

func (r *remote) connect(cmd *cobra.Command) (*call, error) {
	// An empty variable in a script must not send its writes to another server.
	if err := checkGiven(need{"the value of --url", r.url != "" || !cmd.Flags().Changed("url")}); err != nil {
		return nil, err
	}
	token, err := readSecret("BRAID_TOKEN", "--token-file", r.tokenFile)
	if err != nil {
		return nil, err
	}
	config, err := trusting("--ca", cmp.Or(r.ca, os.Getenv("BRAID_CA")))
	if err != nil {
		return nil, err
	}
	c, err := client.New(cmp.Or(r.url, os.Getenv("BRAID_URL"), defaultURL), token, config)
	return &call{cmd.Context(), c, cmd.InOrStdin(), cmd.OutOrStdout(), r.json}, err
}

// command returns a client command. use names its arguments, with the optional ones in
// brackets, and a first one that is NAME or TOPIC is completed from the server.
func (r *remote) command(use, short string, run func(c *call, args []string) error) *cobra.Command {
	names := strings.Fields(use)[1:]
	return &cobra.Command{
		Use: use, Short: short,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > len(names) || len(args) < len(names)-strings.Count(use, "[") || slices.Contains(args, "") {
				return fmt.Errorf("usage: %s", cmd.UseLine())
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if len(args) < len(names) {
				switch names[len(args)] {
				case "NAME":
					return r.completion(pipelineNames)(cmd, args, prefix)
				case "TOPIC":
					return r.completion(topicNames)(cmd, args, prefix)
				case "FILE":
					return nil, cobra.ShellCompDirectiveDefault
				}
			}
			return nil, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := r.connect(cmd)
			if err == nil {
				err = run(c, args)
			}
			return explain(err)
		},
	}
}

// group returns a command that only has others, and fails if it is given one that it lacks.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

// explain adds what to do about an error, and makes it safe for a terminal.
func explain(err error) error {
	hint := ""
	switch _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); {
	case err == nil:
		return nil
	case errors.Is(err, client.ErrNoServer):
		hint = `: start one with "braid serve", or name another with --url or BRAID_URL`
	case client.HasStatus(err, http.StatusUnauthorized):
		hint = ": set BRAID_TOKEN, or give --token-file"
	case untrusted:
		hint = ": give the authority's certificate with --ca"
	}
	return errors.New(safe(oneLine(err.Error())) + hint)
}

// completion offers the names that the server lists, or none if it cannot.
func (r *remote) completion(list func(*call) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		c, err := r.connect(cmd)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		var cancel context.CancelFunc
		c.ctx, cancel = context.WithTimeout(c.ctx, completionTimeout)
		defer cancel()
		names, _ := list(c) // A shell has nowhere to show an error.
		names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) || safe(name) != name })
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, complete); err != nil {
		panic(err) // There is no such flag.
	}
}

// answer is what the server has said, as it came and decoded.
type answer[T any] struct {
	raw   json.RawMessage
	value T
}

func request[T any](c *call, method, path string, body []byte) (a answer[T], err error) {
	if a.raw, err = c.client.Do(c.ctx, method, path, body); err != nil || len(a.raw) == 0 {
		return a, err
	}
	if err := json.Unmarshal(a.raw, &a.value); err != nil {
		return a, fmt.Errorf("the server's answer is not what this version expects: %w", err)
	}
	return a, nil
}

// show makes a request and prints its answer.
func show[T any](c *call, method, path string, body []byte, render func(*table, T)) error {
	a, err := request[T](c, method, path, body)
	if err != nil {
		return err
	}
	return a.print(c, render)
}

// readFile reads a file, or standard input for "-", as UTF-8 or as its byte order mark says.
func (c *call) readFile(path string) (text []byte, err error) {
	if path == "-" {
		text, err = io.ReadAll(c.in)
	} else {
		text, err = os.ReadFile(path)
	}
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	}
	return text, err
}

// payload returns the JSON that is given as text, which is called what, or with --file.
func (c *call) payload(what, text, file string) (data []byte, err error) {
	if (text == "") == (file == "") {
		return nil, fmt.Errorf("give either %s or --file", what)
	}
	if data = []byte(text); file != "" {
		if data, err = c.readFile(file); err != nil {
			return nil, err
		}
	}
	return data, checkJSON("the payload", data)
}

func checkJSON(what string, data []byte) error {
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return fmt.Errorf("%s is not JSON: %w", what, err)
	}
	return nil
}
