package broker

import (
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// EmbeddedSession is short, since the only consumers that die are this process's.
const EmbeddedSession = 3 * time.Second

// keepAll turns off two expiries of seven days: that of records, which any one topic with a retention
// would start for all, and that of offsets, after which a paused pipeline would repeat all its work.
var keepAll = map[string]string{"log.retention.ms": "-1", "offsets.retention.minutes": "52560000"} // 100 years

// Embed starts a broker that keeps its records in dir, and syncs each batch to disk before it confirms it.
func Embed(dir, address string, log *slog.Logger) (*kfake.Cluster, error) {
	embedded, err := kfake.NewCluster(
		kfake.NumBrokers(1), kfake.DataDir(dir), kfake.SyncWrites(), kfake.DefaultNumPartitions(1),
		kfake.GroupMinSessionTimeout(EmbeddedSession), kfake.WithLogger(logger{log}),
		kfake.BrokerConfigs(keepAll),
		kfake.ListenFn(func(network, _ string) (net.Listener, error) { return net.Listen(network, address) }),
	)
	if err != nil {
		return nil, fmt.Errorf("start the embedded broker (--kafka-listen chooses its address): %w", err)
	}
	return embedded, nil
}

type logger struct{ *slog.Logger }

func (l logger) Logf(level kfake.LogLevel, format string, args ...any) {
	if level <= kfake.LogLevelWarn {
		l.Warn("embedded broker", "message", fmt.Sprintf(format, args...))
	}
}
