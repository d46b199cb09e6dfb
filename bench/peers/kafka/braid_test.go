//go:build unix

package kafka

import (
	"io"
	"log/slog"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector/kafka"
	"github.com/braid-go/braid/internal/cli"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// startBraid starts the copy as a user of the library would, with default settings.
func startBraid(j *job, untilCaughtUp bool) *pipeline.Pipeline {
	source := kafka.NewSource(kafka.SourceConfig{
		Brokers: j.cluster.Brokers, Topics: []string{j.from}, Group: j.group, UntilCaughtUp: untilCaughtUp,
	})
	sink := kafka.NewSink(kafka.SinkConfig{
		Brokers: j.cluster.Brokers, Topic: j.to, KeepPartition: true, Options: []kgo.Opt{j.compress()},
	})
	all, recent := topology.NewChannel[[]byte]("all"), topology.NewChannel[[]byte]("recent")
	t, err := topology.New(
		topology.Read("read", source, codec.Bytes(), all),
		topology.Filter("drop-old", all, recent, func(m message.Message[[]byte]) bool { return m.Time().After(j.cutoff) }),
		topology.Write("write", recent, codec.Bytes(), sink),
	)
	require.NoError(j, err)
	// A log line would split the line of results.
	return pipeline.Start(j.Context(), t, pipeline.Config{Logger: slog.New(slog.DiscardHandler)})
}

func copyByBraid(j *job) cost {
	return j.measure(func() { require.NoError(j, startBraid(j, true).Wait()) })
}

// relayByBraid returns once the pipeline is ready.
func relayByBraid(j *job) (finish func()) {
	p := startBraid(j, false)
	require.NoError(j, p.WaitReady(j.cluster.Context()))
	return func() {
		p.Stop()
		require.NoError(j, p.Wait())
	}
}

// copyByCommand runs "braid replicate".
func copyByCommand(j *job) cost {
	return j.measure(func() {
		var stderr strings.Builder
		status := cli.Run(j.Context(), []string{
			"replicate", "--from-brokers", j.brokerList(), "--to-brokers", j.brokerList(), "--topic", j.from, "--to-topic", j.to,
			"--group", j.group, "--max-age", maxAge.String(), "--compression", j.compression, "--until-caught-up",
		}, io.Discard, &stderr)
		require.Zero(j, status, stderr.String())
	})
}
