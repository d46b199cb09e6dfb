package broker

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/braid-go/braid/internal/platform/broker/fsync"
)

// confirm returns when all that the broker has done so far is on disk.
func (d *disk) confirm() error {
	d.syncing.Lock()
	defer d.syncing.Unlock()
	if d.closed {
		return net.ErrClosed
	}
	d.mu.Lock()
	changed, broken := d.changed, d.broken
	if len(changed.partitions) == 0 && len(changed.logs) == 0 && !changed.topics || broken != nil {
		d.mu.Unlock()
		return broken
	}
	d.changed = noChanges()
	d.mu.Unlock()

	d.fake.TopicInfo("") // It waits for the end of the request that is being carried out.
	err := d.sync(changed)
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case err == nil:
		d.unopened = nil
	case errors.Is(err, fsync.ErrFailed):
		d.broken = fmt.Errorf("the embedded broker has stopped, since its disk has failed: check the disk and restart: %w", err)
		d.log.Error(d.broken.Error())
	default:
		if d.unopened == nil {
			d.log.Error("the embedded broker cannot open its files, and answers nothing until it can", "error", err)
		}
		d.unopened = fmt.Errorf("the embedded broker cannot open its files: %w", err)
		maps.Copy(d.changed.partitions, changed.partitions)
		maps.Copy(d.changed.logs, changed.logs)
		d.changed.topics = d.changed.topics || changed.topics
	}
	return err
}

func (d *disk) sync(changed changes) (err error) {
	for _, topic := range changed.created { // It may have the name of a deleted one.
		prefix := strings.TrimSuffix(partitionDir(d.dir, topic, 0), "0")
		maps.DeleteFunc(d.synced, func(dir string, _ int64) bool { return strings.HasPrefix(dir, prefix) })
	}
	for p := range changed.partitions {
		if p.topic == "" {
			p.topic = cmp.Or(d.fake.TopicIDInfo(p.id), new(kfake.TopicInfo)).Topic
		}
		// A request can name a topic that no directory could be named after.
		if failure := d.syncPartition(partitionDir(d.dir, p.topic, p.number)); failure != nil && d.fake.TopicInfo(p.topic) != nil {
			err = errors.Join(err, failure)
		}
	}
	for name := range changed.logs {
		err = errors.Join(err, unlessGone(d.syncLog(name)))
	}
	if changed.topics {
		err = errors.Join(err, fsync.Dir(d.dir))
	}
	return err
}

// syncLog also syncs the name of a log that is new, or that kfake has replaced with a compacted one.
func (d *disk) syncLog(name string) error {
	path := filepath.Join(d.dir, name)
	info, err := os.Stat(path)
	if err == nil {
		err = fsync.File(path)
	}
	if err != nil || os.SameFile(info, d.logs[name]) {
		return err
	}
	if err = fsync.Dir(d.dir); err == nil {
		d.logs[name] = info
	}
	return err
}

func (d *disk) syncPartition(dir string) error {
	bases, err := segmentBases(dir)
	if len(bases) == 0 {
		return unlessGone(err)
	}
	last := bases[len(bases)-1]
	from, known := d.synced[dir]
	for _, base := range bases {
		if base >= from {
			err = errors.Join(err, unlessGone(fsync.File(segmentPath(dir, base, ".dat"))), unlessGone(fsync.File(segmentPath(dir, base, ".idx"))))
		}
	}
	if !known || last != from {
		err = errors.Join(err, unlessGone(fsync.Dir(dir)), fsync.Dir(filepath.Dir(dir)), fsync.Dir(d.dir))
	}
	if err == nil {
		d.synced[dir] = last
	}
	return err
}

// unlessGone passes over a file that has been deleted, or that the broker could not make and so has confirmed nothing in.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (d *disk) close() error {
	d.syncing.Lock()
	d.closed = true // A closed kfake would never answer confirm.
	d.syncing.Unlock()
	d.fake.Close()
	return d.sync(changes{logs: map[string]bool{groupsLog: true, producersLog: true}, topics: true})
}

type syncingListener struct {
	net.Listener
	disk    *disk
	watched <-chan struct{}
}

func (l syncingListener) Accept() (net.Conn, error) {
	<-l.watched
	conn, err := l.Listener.Accept()
	return syncingConn{conn, l.disk}, err
}

type syncingConn struct {
	net.Conn
	disk *disk
}

func (c syncingConn) Write(answer []byte) (int, error) {
	if err := c.disk.confirm(); err != nil {
		return 0, err
	}
	return c.Conn.Write(answer)
}
