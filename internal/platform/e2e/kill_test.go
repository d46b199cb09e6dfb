//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/internal/platform/envelope"
	"github.com/braid-go/braid/internal/platform/platformtest"
	"github.com/braid-go/braid/internal/syncx"
)

// load sends events to the instances in turn, and keeps the IDs of those that got a 202.
type load struct {
	mu       sync.Mutex
	accepted map[string]bool
}

func (l *load) send(ctx context.Context, f flow, instances []*instance) {
	for i := 0; syncx.Sleep(ctx, tick/5); i++ {
		// A request fails while its instance is down.
		response, err := http.Post(instances[i%len(instances)].client().URL+"/api/events", "application/json", strings.NewReader(f.event(order)))
		if err != nil {
			continue
		}
		var e envelope.Event
		if json.NewDecoder(response.Body).Decode(&e) == nil && response.StatusCode == http.StatusAccepted {
			l.mu.Lock()
			l.accepted[e.ID] = true
			l.mu.Unlock()
		}
		response.Body.Close()
	}
}

func (l *load) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.accepted)
}

// switchVersions deploys and rolls back 20 times under load, and calls during after each request.
// It returns how often each accepted event is in the destination.
func switchVersions(t *testing.T, instances []*instance, during func(round int)) map[string]int {
	api := func() platformtest.Client { return instances[0].client() }
	f := deploy(api())
	platformtest.Expect[object](api(), http.StatusCreated, f.route("POST", "/draft"), "")

	l := &load{accepted: map[string]bool{}}
	ctx, stop := context.WithCancel(t.Context())
	var senders sync.WaitGroup
	defer senders.Wait()
	defer stop()
	for range 4 {
		senders.Go(func() { l.send(ctx, f, instances) })
	}
	for round := range 20 {
		before, version := l.count(), 2-round%2
		await(t, "events flow", func() bool { return l.count() >= before+20 })
		platformtest.Expect[object](api(), http.StatusOK, f.route("POST", fmt.Sprintf("/versions/%d/deploy", version)), "")
		during(round)
		await(t, "the version is active", func() bool {
			return platformtest.Expect[object](api(), http.StatusOK, f.route("GET", fmt.Sprint("/versions/", version)), "")["state"] == "ACTIVE"
		})
	}
	stop()
	senders.Wait()
	return l.awaitAll(t, f, instances[0])
}

// awaitAll waits until every accepted event is mapped and archived, and returns how often each is in the destination.
func (l *load) awaitAll(t *testing.T, f flow, in *instance) map[string]int {
	copies := map[string]int{}
	await(t, "every accepted event is mapped", func() bool {
		clear(copies)
		for _, r := range in.kafka().Read(string(f)) {
			copies[string(r.Key)]++
		}
		maps.DeleteFunc(copies, func(id string, _ int) bool { return !l.accepted[id] })
		return len(copies) == len(l.accepted)
	})
	await(t, "every accepted event is archived", func() bool {
		page := platformtest.Expect[struct{ TotalElements int }](in.client(), http.StatusOK, "GET /api/events?status=PROCESSED&size=1&type="+string(f), "")
		return page.TotalElements >= len(l.accepted)
	})
	t.Logf("%d events were accepted", len(l.accepted))
	return copies
}

func TestDeploysUnderLoadLoseAndRepeatNothing(t *testing.T) {
	eachPlatform(t, func(t *testing.T, instances []*instance) {
		for id, n := range switchVersions(t, instances, func(int) {}) {
			assert.Equal(t, 1, n, id)
		}
	})
}

func TestNoAcceptedEventIsLostToSIGKILL(t *testing.T) {
	eachPlatform(t, func(t *testing.T, instances []*instance) {
		copies := switchVersions(t, instances, func(round int) {
			if round%7 == 3 {
				victim := instances[round%len(instances)]
				assert.Error(t, victim.signal(syscall.SIGKILL))
				victim.start()
			}
		})
		assert.GreaterOrEqual(t, len(copies), 400)
	})
}
