//go:build linux

package e2e

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// limitFiles makes writes fail at a size of file, also halfway, as they do on a full disk.
func (in *instance) limitFiles(size uint64) {
	var limit unix.Rlimit
	require.NoError(in.t, unix.Prlimit(in.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &limit))
	limit.Cur = min(size, limit.Max)
	require.NoError(in.t, unix.Prlimit(in.cmd.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil))
}

func TestAFullDiskLosesNoAcceptedEventAndPassesByItself(t *testing.T) {
	in := serve(t, "--data", t.TempDir())
	f, l := deploy(in.client()), &load{accepted: map[string]bool{}}
	ctx, stop := context.WithCancel(t.Context())
	var senders sync.WaitGroup
	defer senders.Wait()
	defer stop()
	senders.Go(func() { l.send(ctx, f, []*instance{in}) })
	flow := func() {
		before := l.count()
		await(t, "events flow", func() bool { return l.count() >= before+20 })
	}

	flow()
	in.limitFiles(30_000)
	await(t, "the broker is full", func() bool {
		return strings.Contains(in.client().Do("GET /api/status", "").Body, "cannot write to its disk")
	})
	assert.Equal(t, http.StatusServiceUnavailable, in.client().Do("GET /api/health", "").Status)
	refusal := in.client().Do("POST /api/events", f.event(order))
	assert.Equal(t, http.StatusServiceUnavailable, refusal.Status)
	assert.Contains(t, refusal.Body, "cannot write to its disk")

	in.limitFiles(unix.RLIM_INFINITY)
	flow()
	await(t, "the server is up", func() bool { return in.client().Do("GET /api/health", "").Status == http.StatusOK })
	stop()
	senders.Wait()
	assert.Error(t, in.signal(syscall.SIGKILL))
	in.start()
	l.awaitAll(t, f, in)
}
