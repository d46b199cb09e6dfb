package broker

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// This file has all that is known here of kfake's files.

const groupsLog, producersLog = "groups.log", "pids.log"

// entryLogs have the offsets and the producers, as entries: a length, a checksum, and that many bytes.
var entryLogs = []string{groupsLog, producersLog}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func partitionDir(dir, topic string, number int32) string {
	return filepath.Join(dir, "partitions", fmt.Sprintf("%s-%d", url.PathEscape(topic), number))
}

func segmentPath(dir string, base int64, extension string) string {
	return filepath.Join(dir, strconv.FormatInt(base, 10)+extension)
}

// segmentBases returns the first offsets of a partition's segments, in order.
func segmentBases(dir string) (bases []int64, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".dat"); ok {
			if base, err := strconv.ParseInt(name, 10, 64); err == nil {
				bases = append(bases, base)
			}
		}
	}
	slices.Sort(bases)
	return bases, err
}

// segment is a file of record batches, in Kafka's own format.
type segment struct {
	Base int64 `json:"base_offset"`
	Size int64 `json:"size"`
}

func segments(dir string) (list []segment, err error) {
	bases, err := segmentBases(dir)
	for _, base := range bases {
		info, err := os.Stat(segmentPath(dir, base, ".dat"))
		if err != nil {
			return nil, err
		}
		list = append(list, segment{base, info.Size()})
	}
	return list, unlessGone(err)
}

// snapshot is what kfake saves of a partition at a clean stop. Without one that matches
// the segments, it holds all of them in memory while it starts.
type snapshot struct {
	Version  int       `json:"version"`
	Start    int64     `json:"log_start_offset"`
	End      int64     `json:"high_watermark"`
	Stable   int64     `json:"last_stable_offset"`
	Epoch    int32     `json:"epoch"`
	Segments []segment `json:"segments"`
}

// repair prepares the files that a kill has left.
func repair(dir string) error {
	partitions, err := os.ReadDir(filepath.Join(dir, "partitions"))
	err = errors.Join(unlessGone(err), cutTornEntries(dir))
	for _, p := range partitions {
		if p.IsDir() {
			err = errors.Join(err, renewSnapshot(filepath.Join(dir, "partitions", p.Name())))
		}
	}
	return err
}

// cutTornEntries ends the logs at their last whole entries. kfake would append behind a torn
// one, and then lose all that follows it at the next start.
func cutTornEntries(dir string) error {
	for _, name := range entryLogs {
		path := filepath.Join(dir, name)
		content, err := os.ReadFile(path)
		rest := content
		for len(rest) >= 8 {
			end := 8 + int64(binary.LittleEndian.Uint32(rest))
			if end == 8 || end > int64(len(rest)) || crc32.Checksum(rest[8:end], castagnoli) != binary.LittleEndian.Uint32(rest[4:]) {
				break
			}
			rest = rest[end:]
		}
		if err == nil && len(rest) > 0 {
			err = os.Truncate(path, int64(len(content)-len(rest)))
		}
		if unlessGone(err) != nil {
			return err
		}
	}
	return nil
}

// renewSnapshot replaces one that is out of date. It leaves a partition to kfake if that
// has transactions to abort or damage to report, or if there is no room.
func renewSnapshot(dir string) error {
	list, err := segments(dir)
	if err != nil || len(list) == 0 {
		return err
	}
	path := filepath.Join(dir, "snapshot.json")
	var old snapshot
	if text, err := os.ReadFile(path); err == nil && json.Unmarshal(text, &old) == nil && slices.Equal(old.Segments, list) {
		return nil
	}
	s := snapshot{Version: 1, Start: list[0].Base, End: list[0].Base, Segments: list}
	for i, seg := range list {
		whole, plain, err := s.scan(segmentPath(dir, seg.Base, ".dat"))
		switch {
		case err != nil || !plain || whole < seg.Size && i < len(list)-1:
			return err
		case whole < seg.Size: // The write that the kill has cut short.
			if list[i].Size, err = whole, os.Truncate(segmentPath(dir, seg.Base, ".dat"), whole); err != nil {
				return err
			}
		}
	}
	s.Stable = s.End
	text, err := json.Marshal(s)
	_ = os.WriteFile(path, text, 0o600) // kfake passes over one that is cut short.
	return err
}

// The places of the fields in the header of a record batch.
const (
	lengthAt, epochAt, checksumAt, attributesAt, lastDeltaAt, batchHeader = 8, 12, 17, 21, 23, 27
	transactionalBit                                                      = 0x10
)

// scan moves the snapshot's end over a segment's whole batches, and returns how many bytes they
// have. It stops at one of a transaction, and plain is then false.
func (s *snapshot) scan(path string) (whole int64, plain bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, false, err
	}
	defer file.Close()
	var (
		reader, buffer = bufio.NewReaderSize(file, 64<<10), make([]byte, 32<<10)
		sum, rest      = crc32.New(castagnoli), &io.LimitedReader{R: reader}
		header, be     = make([]byte, batchHeader), binary.BigEndian
	)
	for {
		if _, err := io.ReadFull(reader, header); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return whole, true, nil
		} else if err != nil {
			return 0, false, err
		}
		size := epochAt + int64(be.Uint32(header[lengthAt:]))
		sum.Reset()
		sum.Write(header[attributesAt:])
		rest.N = size - batchHeader
		if _, err := io.CopyBuffer(sum, rest, buffer); err != nil || rest.N != 0 || sum.Sum32() != be.Uint32(header[checksumAt:]) {
			return whole, rest.N > 0, err // Only a batch that lacks its end is known to be unconfirmed.
		}
		if be.Uint16(header[attributesAt:])&transactionalBit != 0 {
			return whole, false, nil
		}
		whole += size
		s.End, s.Epoch = int64(be.Uint64(header))+int64(be.Uint32(header[lastDeltaAt:]))+1, int32(be.Uint32(header[epochAt:]))
	}
}
