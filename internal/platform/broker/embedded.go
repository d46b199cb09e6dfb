package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/braid-go/braid/internal/tick"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

const (
	// embeddedSession is short, since the only consumers that die are this process's.
	embeddedSession = 3 * time.Second
	// segmentBytes is how much of a partition a start holds in memory at once, and how much a trim deletes at once.
	segmentBytes = 32 << 20

	mendInterval = 250 * time.Millisecond
	trimInterval = time.Minute
)

// embeddedSettings turn off two expiries of seven days, which heed no reader: that of records, which any
// one topic with a retention would start for all, and that of offsets.
var embeddedSettings = map[string]string{
	"log.retention.ms":          "-1",
	"offsets.retention.minutes": "52560000", // 100 years
	"log.segment.bytes":         strconv.Itoa(segmentBytes),
}

// Embedded is a broker in this process.
type Embedded struct {
	fake    *kfake.Cluster
	disk    *disk
	cluster *Cluster
	log     *slog.Logger
	chores  *pipeline.Pipeline
	owner   atomic.Pointer[Owner]
	holders map[string]string // the group that was last reported to hold up the trim of a partition
}

// Embed starts a broker that keeps its records in dir, and confirms none before it is on disk.
func Embed(dir, address string, log *slog.Logger) (_ *Embedded, err error) {
	if err := repair(dir); err != nil {
		return nil, fmt.Errorf("recover the embedded broker's files: %w", err)
	}
	e := &Embedded{disk: newDisk(dir, log), log: log, holders: map[string]string{}}
	e.fake, err = e.disk.start(address,
		kfake.NumBrokers(1), kfake.DefaultNumPartitions(1), kfake.GroupMinSessionTimeout(embeddedSession), kfake.BrokerConfigs(embeddedSettings))
	if _, listening := errors.AsType[*net.OpError](err); listening {
		return nil, fmt.Errorf("start the embedded broker (--kafka-listen chooses its address): %w", err)
	} else if _, renaming := errors.AsType[*os.LinkError](err); renaming && runtime.GOOS == "windows" { // kfake renames files that it has open.
		return nil, fmt.Errorf("the embedded broker cannot keep its files on Windows: run in WSL or a container, or give --brokers: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("start the embedded broker in %s: %w", dir, err)
	}
	chores, err := topology.New(slices.Concat(
		tick.Chore("mend", tick.Every(mendInterval, mendInterval), e.disk.mend),
		tick.Chore("trim", tick.Every(trimInterval, trimInterval), func(ctx context.Context) error { return e.trim(ctx, keptBytes) }),
	)...)
	if err == nil {
		e.cluster, err = Connect(e.Config())
	}
	if err != nil {
		return nil, errors.Join(err, e.disk.close())
	}
	e.chores = pipeline.Start(context.Background(), chores, pipeline.Config{Logger: log})
	return e, nil
}

// Config says how to reach the broker.
func (e *Embedded) Config() Config {
	return Config{Brokers: e.fake.ListenAddrs(), Partitions: 1, SessionTimeout: embeddedSession, trouble: e.disk.trouble, caseless: true}
}

// Close stops the broker, and saves what makes the next start quick.
func (e *Embedded) Close() error {
	e.chores.Stop()
	err := e.chores.Wait()
	e.cluster.Close()
	return errors.Join(err, e.disk.close())
}
