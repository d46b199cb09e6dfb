package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/internal/replicate"
)

const replicateHelp = `Copy a Kafka topic, keeping each record's partition, order, key, value, headers
and timestamp. An offset is committed only once the destination has confirmed
its record, so a crash can repeat records but not lose any. Within one cluster,
--exactly-once repeats none either, for readers of committed records.

A missing destination topic is created like the source. SIGINT or SIGTERM
finishes what is in flight, and a second signal ends the process at once.`

type replicateFlags struct {
	from, to      clusterFlags
	group         string
	maxAge        age
	compression   choice[kgo.CompressionCodec]
	untilCaughtUp bool
	exactlyOnce   bool
}

func replicateCommand() *cobra.Command {
	f := replicateFlags{compression: choice[kgo.CompressionCodec]{name: "snappy", among: map[string]kgo.CompressionCodec{
		"none":   kgo.NoCompression(),
		"snappy": kgo.SnappyCompression(),
		"lz4":    kgo.Lz4Compression(),
		"zstd":   kgo.ZstdCompression(),
		"gzip":   kgo.GzipCompression(),
	}}}
	cmd := &cobra.Command{
		Use:     "replicate --from-brokers A --to-brokers B --topic T --group G",
		Short:   "Copy a Kafka topic to another cluster or topic",
		Long:    replicateHelp,
		Example: "  braid replicate --from-brokers old:9092 --to-brokers new:9092 --topic orders --group move-orders",
		Args:    onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := f.config()
			if err != nil {
				return err
			}
			return runReplicate(cmd.Context(), config, newConsole(cmd.ErrOrStderr()))
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.from.topic, "topic", "", "the `topic` to copy")
	flags.StringVar(&f.to.topic, "to-topic", "", "the `topic` to write (default: the same name)")
	flags.StringVar(&f.group, "group", "", "the consumer `group` on the source that remembers how far the copy is")
	flags.Var(&f.maxAge, "max-age", "drop records older than this, such as 90m or 7d (default: no limit)")
	flags.Var(&f.compression, "compression", "the `codec` for what is written: "+f.compression.names())
	flags.BoolVar(&f.untilCaughtUp, "until-caught-up", false, "commit and exit at the end offsets seen at the start")
	flags.BoolVar(&f.exactlyOnce, "exactly-once", false, "write records and offsets in transactions; both topics must be in one cluster")
	f.from.register(flags, "from", "source")
	f.to.register(flags, "to", "destination")
	return cmd
}

func (f *replicateFlags) config() (replicate.Config, error) {
	missing := checkGiven(
		need{"--from-brokers", len(f.from.brokers) > 0}, need{"--to-brokers", len(f.to.brokers) > 0},
		need{"--topic", f.from.topic != ""}, need{"--group", f.group != ""})
	from, fromErr := f.from.endpoint()
	to, toErr := f.to.endpoint()
	writer := &to
	if f.exactlyOnce {
		writer = &from
	}
	writer.Options = append(writer.Options, kgo.ProducerBatchCompression(f.compression.value()))
	return replicate.Config{
		From: from, To: to, Group: f.group,
		MaxAge: time.Duration(f.maxAge), UntilCaughtUp: f.untilCaughtUp, ExactlyOnce: f.exactlyOnce,
	}, cmp.Or(missing, checkTopic("--topic", from.Topic), checkTopic("--to-topic", to.Topic), fromErr, toErr)
}

func checkTopic(flag, name string) error {
	if err := kafka.CheckTopicName(name); name != "" && err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	return nil
}

func runReplicate(ctx context.Context, config replicate.Config, out *console) error {
	defer ballast()()
	config.Logger = slog.New(slog.NewTextHandler(out, nil))
	began := time.Now()
	running, err := replicate.Start(ctx, config)
	if err != nil {
		if ctx.Err() != nil {
			out.println("stopped before copying anything")
			return nil
		}
		return err
	}
	out.println(intent(config))
	showProgress(ctx, running, out)

	err = running.Wait()
	ending := "caught up"
	if err != nil {
		ending = "failed"
	} else if ctx.Err() != nil {
		ending = "stopped"
	}
	out.println(summary(ending, running.Progress(), time.Since(began)))
	return err
}
