package connectortest_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/connector/connectortest"
)

func newFile(t *testing.T) connectortest.Topic {
	path := filepath.Join(t.TempDir(), "journal")
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	return connectortest.Topic{Sink: FileSink(path), Source: FileSource(path), Stored: func() int {
		lines, err := os.ReadFile(path)
		require.NoError(t, err)
		return bytes.Count(lines, []byte("\n"))
	}}
}

func TestTheExampleConforms(t *testing.T) {
	connectortest.Run(t, connectortest.Harness{NewTopic: newFile})
}

// defects are ways to break the example, each with a check that must catch it and what that says.
var defects = map[string]struct {
	check, says string
	apply       func(*connectortest.Topic)
}{
	"commits on delivery": {"RestartAfterFailure", "written and not finished", tamper(func(b *connector.Batch) {
		b.Commit(b.Records.Len())
		b.Commit = nil
	})},
	"commits whole batches": {"FinishedPrefix", "written and not finished", tamper(func(b *connector.Batch) {
		commit, all := b.Commit, b.Records.Len()
		b.Commit = func(int) { commit(all) }
	})},
	"never commits": {"FinishedPrefix", "prefix was not committed", tamper(func(b *connector.Batch) { b.Commit = nil })},
	"makes empty keys null": {"Fidelity", "FAIL: TestDefective/Fidelity/EmptyKeys", tamper(func(b *connector.Batch) {
		records := b.Records.(connector.RecordSlice)
		for i := range records {
			records[i].Key = append([]byte(nil), records[i].Key...)
		}
	})},
	"reorders": {"Order", "Not equal", tamper(func(b *connector.Batch) { slices.Reverse(b.Records.(connector.RecordSlice)) })},
	"leaks":    {"Order", "goroutines outlive", tamper(func(*connector.Batch) { go func() { select {} }() })},
	"confirms early": {"Confirmation", "the broker does not hold", func(topic *connectortest.Topic) {
		topic.Sink = bufferedSink{topic.Sink}
	}},
}

const defectVariable = "CONNECTORTEST_DEFECT"

// A failure cannot be taken back from a testing.T, so each defect gets a process.
func TestTheSuiteFailsADefectiveConnector(t *testing.T) {
	for name, defect := range defects {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestDefective$/^"+defect.check+"$")
			cmd.Env = append(os.Environ(), defectVariable+"="+name)
			output, err := cmd.CombinedOutput()
			assert.Error(t, err)
			assert.Contains(t, string(output), defect.says)
		})
	}
}

func TestDefective(t *testing.T) {
	defect, ok := defects[os.Getenv(defectVariable)]
	if !ok {
		t.Skip("runs in a process that TestTheSuiteFailsADefectiveConnector starts")
	}
	connectortest.Run(t, connectortest.Harness{Patience: 5 * time.Second, NewTopic: func(t *testing.T) connectortest.Topic {
		topic := newFile(t)
		defect.apply(&topic)
		return topic
	}})
}

// tamper changes each batch that the source delivers.
func tamper(change func(*connector.Batch)) func(*connectortest.Topic) {
	return func(topic *connectortest.Topic) { topic.Source = tamperedSource{topic.Source, change} }
}

type tamperedSource struct {
	connector.Source
	change func(*connector.Batch)
}

func (s tamperedSource) Open(ctx context.Context, feed connector.Feed) (connector.Reader, error) {
	r, err := s.Source.Open(ctx, feed)
	if file, ok := r.(*fileReader); ok {
		file.to = tamperedAssignment{file.to, s.change}
	}
	return r, err
}

type tamperedAssignment struct {
	connector.Assignment
	change func(*connector.Batch)
}

func (a tamperedAssignment) Deliver(b connector.Batch) {
	a.change(&b)
	a.Assignment.Deliver(b)
}

// bufferedSink confirms at once, and writes when it is closed.
type bufferedSink struct{ connector.Sink }

func (s bufferedSink) Open(ctx context.Context, host connector.Host) (connector.Writer, error) {
	w, err := s.Sink.Open(ctx, host)
	return &bufferedWriter{Writer: w}, err
}

type bufferedWriter struct {
	connector.Writer
	buffer []connector.Write
}

func (w *bufferedWriter) Write(_ context.Context, batch []connector.Write) error {
	w.buffer = append(w.buffer, batch...)
	return nil
}

func (w *bufferedWriter) Close(ctx context.Context) error {
	return errors.Join(w.Writer.Write(ctx, w.buffer), w.Writer.Close(ctx))
}
