package runner

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/braid-go/braid/internal/kafkatest"
	"github.com/braid-go/braid/internal/platform/catalog"
)

func TestARunnerInTheSameProcessNeedsNoPoll(t *testing.T) {
	t.Parallel()
	eachFixture(t, func(f *fixture) {
		r := f.start(func(r *Runner) { r.poll = time.Hour })
		f.create(f.definition(false, "NONE"))
		assert.Equal(f, catalog.Active, f.deploy(1).State)
		f.do(200, "POST", "/pause", "")
		f.eventually(func() bool { return len(r.Pipelines()) == 0 })
		f.do(200, "POST", "/resume", "")
		f.eventually(func() bool { return len(r.Pipelines()) == 1 })
		f.do(204, "DELETE", "", "")
		f.eventually(func() bool { return len(r.current()) == 0 })
	})
}

func TestARunnerFollowsAnotherInstance(t *testing.T) {
	t.Parallel()
	eachFixture(t, func(f *fixture) {
		other, err := catalog.Open(f.Context(), f.db, f.cluster)
		require.NoError(f, err)
		f.start(func(r *Runner) { r.catalog = other })
		f.create(f.definition(false, "NONE"))
		assert.Equal(f, catalog.Active, f.deploy(1).State)
	})
}

// warnings fails a test for each record that it is given.
type warnings struct{ *testing.T }

func (w warnings) Write(line []byte) (int, error) {
	w.Errorf("logged: %s", line)
	return len(line), nil
}

func TestAFirstDeployLogsNoWarning(t *testing.T) {
	t.Parallel()
	eachFixture(t, func(f *fixture) {
		f.in, f.out, f.letters = kafkatest.Name("in"), kafkatest.Name("out"), kafkatest.Name("letters")
		f.Cleanup(func() { _, _ = f.kafka.Admin.DeleteTopics(context.Background(), f.in, f.out, f.letters) })
		f.start(func(r *Runner) {
			r.log = slog.New(slog.NewTextHandler(warnings{f.T}, &slog.HandlerOptions{Level: slog.LevelWarn}))
		})
		f.create(f.definition(false, "NONE"))
		assert.Equal(f, catalog.Active, f.deploy(1).State)
	})
}
