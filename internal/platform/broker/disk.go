package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// probeBytes is how much must fit on a disk that was full before records are taken again.
	probeBytes = 4 << 20
	// scratchTopic is created and deleted, which is the one way to have kfake save its topics again.
	scratchTopic = "braid.scratch"
)

// disk makes kfake's answers mean that its files are on disk. By itself kfake ignores a sync that
// fails, and only logs that it could not save a topic or an offset. So disk notes what each request
// changes, syncs that before any answer leaves, and refuses records while writes fail.
type disk struct {
	dir  string
	log  *slog.Logger
	fake *kfake.Cluster

	syncing sync.Mutex
	synced  map[string]int64       // by a partition's directory, the base of its last segment that was synced
	logs    map[string]fs.FileInfo // by name, the file that each entry log was when the directory was last synced for it
	closed  bool

	mu            sync.Mutex
	changed       changes
	transactional map[partition]bool // those to which the end of a transaction may write
	// full is the last failure of a write, which may pass. broken is that of a sync, which does
	// not: the system may have dropped the pages, and records behind the gap would be lost with them.
	// unopened is why the last sync could not get at a file, which loses nothing and is tried again.
	full, broken, unopened error
}

// partition is as a request names it: by its topic's name, or by that one's ID.
type partition struct {
	topic  string
	id     [16]byte
	number int32
}

// changes is what has been written and not synced.
type changes struct {
	partitions map[partition]bool
	logs       map[string]bool // of entryLogs
	// created has the names of new topics, and topics is set if their list has changed.
	created []string
	topics  bool
}

func noChanges() changes { return changes{partitions: map[partition]bool{}, logs: map[string]bool{}} }

func newDisk(dir string, log *slog.Logger) *disk {
	return &disk{
		dir: dir, log: log, synced: map[string]int64{}, logs: map[string]fs.FileInfo{},
		changed: noChanges(), transactional: map[partition]bool{},
	}
}

// start accepts no connection until the broker is watched.
func (d *disk) start(address string, options ...kfake.Opt) (_ *kfake.Cluster, err error) {
	watched := make(chan struct{})
	defer close(watched)
	d.fake, err = kfake.NewCluster(append(options, kfake.DataDir(d.dir), kfake.WithLogger(d),
		kfake.ListenFn(func(network, _ string) (net.Listener, error) {
			inner, err := net.Listen(network, address)
			return syncingListener{inner, d, watched}, err
		}))...)
	if err == nil {
		d.fake.Fault(kfake.Fault{Count: -1, Err: kerr.KafkaStorageError, When: d.refuses, Keys: []kmsg.Key{
			kmsg.Produce, kmsg.OffsetCommit, kmsg.OffsetDelete, kmsg.InitProducerID, kmsg.EndTxn, kmsg.CreateTopics, kmsg.CreatePartitions,
		}})
	}
	return d.fake, err
}

// refuses sees a request before the broker carries it out, on the broker's goroutine.
func (d *disk) refuses(request kmsg.Request) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch r := request.(type) {
	case *kmsg.ProduceRequest:
		if d.full != nil {
			return true
		}
		for _, t := range r.Topics {
			for _, p := range t.Partitions {
				written := partition{t.Topic, t.TopicID, p.Partition}
				if d.changed.partitions[written] = true; r.TransactionID != nil {
					d.transactional[written] = true
				}
			}
		}
	case *kmsg.CreateTopicsRequest:
		for _, t := range r.Topics {
			if !slices.Contains(d.changed.created, t.Topic) {
				d.changed.created = append(d.changed.created, t.Topic)
			}
		}
		d.changed.topics = true
	case *kmsg.CreatePartitionsRequest:
		d.changed.topics = true
	case *kmsg.EndTxnRequest:
		maps.Copy(d.changed.partitions, d.transactional)
		d.changed.logs[groupsLog], d.changed.logs[producersLog] = true, true
	case *kmsg.InitProducerIDRequest:
		d.changed.logs[producersLog] = true
	default:
		d.changed.logs[groupsLog] = true
	}
	return false
}

// Logf implements [kfake.Logger], which is how kfake tells of a write that has failed.
func (d *disk) Logf(level kfake.LogLevel, format string, args ...any) {
	if level > kfake.LogLevelWarn {
		return
	}
	message := fmt.Sprintf(format, args...)
	if !strings.HasPrefix(message, "persist ") {
		d.log.Warn("embedded broker", "message", message)
		return
	}
	if strings.Contains(format, "entry write") { // The broker's goroutine is here, so nothing is appended meanwhile.
		if err := cutTornEntries(d.dir); err != nil {
			message += ": " + err.Error()
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.full == nil {
		d.log.Error("the embedded broker cannot write, and refuses records until it can", "error", message)
	}
	d.full = errors.New("the embedded broker cannot write to its disk: " + strings.TrimPrefix(message, "persist "))
}

// trouble says why no records are taken.
func (d *disk) trouble() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return cmp.Or(d.broken, d.full, d.unopened)
}

// mend takes records again once there is room, and the topics that they go to are saved.
func (d *disk) mend(context.Context) error {
	d.mu.Lock()
	full, unopened := d.full, d.unopened
	d.mu.Unlock()
	if unopened != nil {
		_ = d.confirm() // It shows in trouble.
	}
	if full == nil || !d.hasRoom() {
		return nil
	}
	_ = d.fake.CreateTopic(scratchTopic, 1, nil) // A kill may have left it.
	err := d.fake.DeleteTopic(scratchTopic)
	d.mu.Lock()
	defer d.mu.Unlock()
	if err == nil && errors.Is(d.full, full) { // Nothing has failed since.
		d.full, d.changed.topics = nil, true
		d.log.Info("the embedded broker can write again")
	}
	return err
}

func (d *disk) hasRoom() bool {
	probe := filepath.Join(d.dir, "probe.tmp")
	defer os.Remove(probe)
	return os.WriteFile(probe, make([]byte, probeBytes), 0o600) == nil
}
