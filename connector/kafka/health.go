package kafka

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/braid-go/braid/connector"
	"github.com/braid-go/braid/internal/syncx"
)

// checkInterval is how often an open connector checks on the cluster. The client
// retries in silence, so an outage shows in no other way.
const checkInterval = time.Second

// concern is one thing that can keep a connector from working. The first is the
// likeliest root cause.
type concern int

const (
	ofCluster concern = iota
	ofGroup
	ofCommits
	ofWrites
	ofEpochs
	concerns
)

// health tells the host of the connector's foremost trouble.
type health struct {
	host connector.Host

	mu       sync.Mutex
	troubles [concerns]error
}

// set records the state of one concern. A fatal error stops the pipeline.
func (h *health) set(c concern, err error) {
	if isFatal(err) {
		h.host.Fail(err)
		return
	}
	h.mu.Lock()
	changed := err != nil || h.troubles[c] != nil
	h.troubles[c] = err
	h.mu.Unlock()
	if changed {
		h.report()
	}
}

func (h *health) report() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.host.Report(cmp.Or(h.troubles[:]...))
}

func (h *health) troubled(c concern) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.troubles[c] != nil
}

// watch checks on the cluster until ctx is done.
func (h *health) watch(ctx context.Context, check func(context.Context) error) {
	for syncx.Sleep(ctx, checkInterval) {
		if err := check(ctx); ctx.Err() == nil {
			h.set(ofCluster, err)
		}
	}
}
