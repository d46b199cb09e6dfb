package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/braid-go/braid/internal/platform/server"
)

const serveHelp = `Serve runs the mapping platform: ingest over REST and gRPC, pipelines, the archive
and anomaly detection.

By default it keeps a Kafka broker and a SQLite database in --data, and needs
nothing else. With --brokers and --database it keeps no state, and any number
of instances can run.

Each flag has an environment variable: BRAID_ and its name in capitals, as
BRAID_KAFKA_LISTEN is for --kafka-listen. The flag wins. Secrets have no flag:
BRAID_TOKEN guards everything, and BRAID_INGEST_TOKEN allows only sending events.
An address that is not loopback needs BRAID_TOKEN.`

// demoData keeps the samples of --demo out of the usual directory.
const demoData = "braid-demo"

type serveFlags struct {
	server.Config
	kafka                      clusterFlags
	models                     modelFlags
	retention                  age
	cert, key                  string
	tokenFile, ingestTokenFile string
}

func serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Run the mapping platform",
		Long:    serveHelp,
		Example: "  braid serve --data ./braid-data\n  BRAID_DATABASE=postgres://braid@db/braid braid serve --brokers kafka:9092 --roles runner",
		Args:    onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := fromEnvironment(cmd.Flags()); err != nil {
				return err
			}
			if data := cmd.Flag("data"); f.Demo && !data.Changed && os.Getenv("BRAID_DATA") == "" {
				f.Data = demoData
			}
			if err := f.complete(); err != nil {
				return err
			}
			return runServe(cmd.Context(), f.Config, cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.Data, "data", "braid-data", "the `directory` of the embedded broker and database")
	flags.BoolVar(&f.Demo, "demo", false, "add sample pipelines and traffic; --data is then "+demoData+" by default")
	flags.StringVar(&f.Listen, "listen", "127.0.0.1:8090", "the `address` of REST and gRPC")
	flags.StringVar(&f.KafkaListen, "kafka-listen", "127.0.0.1:9092", "the loopback `address` of the embedded broker")
	flags.StringSliceVar(&f.kafka.brokers, "brokers", nil, "a Kafka cluster's `addresses`, in place of the embedded broker")
	flags.StringVar(&f.Database, "database", "", "a PostgreSQL `URL`, in place of SQLite; keep a password in the variable, or in PGPASSWORD")
	flags.StringSliceVar(&f.Roles, "roles", nil, "this instance's `roles`, of "+strings.Join(server.Roles, ", ")+" (default: all)")
	flags.Int32Var(&f.Kafka.Partitions, "partitions", 0, "the `number` of partitions of a new topic (default: 1 if embedded, else 6)")
	flags.Var(&f.retention, "retention", "how long the archive keeps an event, such as 30d (default: for ever)")
	flags.StringSliceVar(&f.ArchiveTopics, "archive.topics", nil, "further `topics` to archive, beside events.raw and those of the pipelines")
	flags.StringSliceVar(&f.Guard.Hosts, "hosts", nil, "the DNS `names` by which clients reach this server")
	flags.StringVar(&f.tokenFile, "token-file", "", "a `file` with the token (default: $BRAID_TOKEN)")
	flags.StringVar(&f.ingestTokenFile, "ingest-token-file", "", "a `file` with the ingest token (default: $BRAID_INGEST_TOKEN)")
	flags.StringVar(&f.cert, "tls-cert", "", "a PEM `file` with the server's certificate")
	flags.StringVar(&f.key, "tls-key", "", "a PEM `file` with the server's private key")
	f.kafka.registerSecurity(flags, "kafka")
	registerDetect(flags, &f.Detect)
	f.models.register(flags)
	return cmd
}

// fromEnvironment sets each flag that was not given from its variable.
func fromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		name := "BRAID_" + strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(f.Name))
		if value := os.Getenv(name); value != "" && !f.Changed && f.Name != "help" {
			if invalid := f.Value.Set(value); invalid != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, invalid))
			}
		}
	})
	return err
}

func (f *serveFlags) complete() (err error) {
	f.Retention, f.Version = time.Duration(f.retention), version()
	for i, role := range f.Roles {
		f.Roles[i] = strings.ToLower(strings.TrimSpace(role))
	}
	for i, topic := range f.ArchiveTopics {
		f.ArchiveTopics[i] = strings.TrimSpace(topic)
	}
	f.kafka.brokersFlag = "--brokers"
	endpoint, err := f.kafka.endpoint()
	if err != nil {
		return err
	}
	f.Kafka.Brokers, f.Kafka.Options = endpoint.Brokers, endpoint.Options
	if f.Guard.Token, err = readSecret("BRAID_TOKEN", "--token-file", f.tokenFile); err != nil {
		return err
	}
	if f.Guard.IngestToken, err = readSecret("BRAID_INGEST_TOKEN", "--ingest-token-file", f.ingestTokenFile); err != nil {
		return err
	}
	if f.Models, err = f.models.complete(); err != nil {
		return err
	}
	if f.cert == "" && f.key == "" {
		return nil
	}
	pair, err := readKeyPair("--tls-cert", f.cert, "--tls-key", f.key)
	f.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	return err
}

func runServe(ctx context.Context, config server.Config, stderr io.Writer) error {
	defer ballast()()
	config.Logger = slog.New(slog.NewTextHandler(stderr, nil))
	s, err := server.Open(ctx, config)
	if err != nil {
		return err
	}
	config.Logger.Info("serving", "url", s.URL, "docs", s.URL+"/docs", "kafka", strings.Join(s.Brokers, ","))
	return s.Run(ctx)
}
