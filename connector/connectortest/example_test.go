package connectortest_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/braid-go/braid/codec"
	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/memory"
	"github.com/braid-go/braid/message"
	"github.com/braid-go/braid/pipeline"
	"github.com/braid-go/braid/topology"
)

// FileSink appends records to the file of that name, as lines of JSON.
type FileSink string

func (s FileSink) Info() connector.Info {
	return connector.Info{System: "file", Topic: string(s), MaxBatch: 1024}
}

func (s FileSink) Open(context.Context, connector.Host) (connector.Writer, error) {
	f, err := os.OpenFile(string(s), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	return fileWriter{f}, err
}

type fileWriter struct{ file *os.File }

func (w fileWriter) Write(_ context.Context, batch []connector.Write) error {
	for _, write := range batch {
		r := message.Record{Value: write.Value}
		r.Key, r.Headers, r.Time = write.Envelope.Outgoing()
		if err := json.NewEncoder(w.file).Encode(r); err != nil {
			return err
		}
	}
	return w.file.Sync() // returning nil is the confirmation
}

func (w fileWriter) Close(context.Context) error { return w.file.Close() }

// FileSource follows the file of that name, and keeps its offset in another beside it.
type FileSource string

func (s FileSource) Info() connector.Info { return connector.Info{System: "file", Topic: string(s)} }

func (s FileSource) Open(_ context.Context, feed connector.Feed) (connector.Reader, error) {
	f, err := os.OpenFile(string(s), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	r := &fileReader{file: f, to: feed.Assign(connector.Partition{Topic: string(s)})}
	saved, _ := os.ReadFile(f.Name() + ".offset") // without it, all is delivered again
	r.next, _ = strconv.ParseInt(string(saved), 10, 64)
	r.committed.Store(r.next)
	return r, nil
}

type fileReader struct {
	file      *os.File
	to        connector.Assignment
	next      int64
	committed atomic.Int64
}

func (r *fileReader) Read(ctx context.Context) error {
	var records connector.RecordSlice
	var ends []int64
	for lines := bufio.NewReader(io.NewSectionReader(r.file, r.next, math.MaxInt64)); len(records) < 1024; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			break
		}
		var record message.Record
		if err := errors.Join(err, json.Unmarshal(line, &record)); err != nil {
			return err
		}
		record.Origin = message.Origin{System: "file", Topic: r.file.Name(), Offset: r.next}
		r.next += int64(len(line))
		records, ends = append(records, record), append(ends, r.next)
	}
	if len(records) == 0 {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	// Commit must not block, so it only notes the offset.
	r.to.Deliver(connector.Batch{Records: records, Commit: func(n int) { r.committed.Store(ends[n-1]) }})
	return nil
}

func (r *fileReader) Close(context.Context) error {
	offset := strconv.AppendInt(nil, r.committed.Load(), 10)
	return errors.Join(os.WriteFile(r.file.Name()+".offset", offset, 0o600), r.file.Close())
}

// A complete connector, whose broker is a file.
func Example() {
	dir, err := os.MkdirTemp("", "journal")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "greetings")

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	outgoing, incoming := topology.NewChannel[string]("outgoing"), topology.NewChannel[string]("incoming")
	t, err := topology.New(
		topology.Read("greet", memory.Of("greetings", "hello").Source(), codec.String(), outgoing),
		topology.Write("append", outgoing, codec.String(), FileSink(path)),

		topology.Read("follow", FileSource(path), codec.String(), incoming),
		topology.Consume("print", incoming, func(_ context.Context, m message.Message[string]) error {
			fmt.Println(m.Payload)
			stop()
			return nil
		}),
	)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(pipeline.Run(ctx, t))
	// Output:
	// hello
	// <nil>
}
