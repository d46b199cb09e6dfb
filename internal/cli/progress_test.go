package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/braid-go/braid/internal/replicate"
)

// stalling copies 1,000 records a second, stalls after one interval, and ends after two.
type stalling struct {
	began    time.Time
	interval time.Duration
	done     chan struct{}
}

func (s stalling) Progress() replicate.Progress {
	return replicate.Progress{Copied: min(time.Since(s.began), s.interval).Milliseconds(), Lag: 5000}
}

func (stalling) Trouble() string         { return "the broker\nis down" }
func (s stalling) Done() <-chan struct{} { return s.done }

func shown(t *testing.T, interval time.Duration, width func() int) string {
	var text strings.Builder
	synctest.Test(t, func(t *testing.T) {
		s := stalling{time.Now(), interval, make(chan struct{})}
		time.AfterFunc(interval*5/2, func() { close(s.done) })
		out := newConsole(&text)
		out.width = width
		showProgress(t.Context(), s, out)
		out.println("the end")
	})
	return text.String()
}

func TestProgressInALog(t *testing.T) {
	assert.Equal(t, "10,000 copied, 1,000 records/s, lag 5,000\n"+
		"10,000 copied, 0 records/s, lag 5,000, waiting: the broker is down\n"+
		"the end\n",
		shown(t, 10*time.Second, nil))
}

func TestProgressOnATerminalIsOneLineThatFits(t *testing.T) {
	assert.Equal(t, eraseLine+"1,000 copied, 1,000 records/s, lag 5,000"+
		eraseLine+"1,000 copied, 0 records/s, lag 5,000, waiting: the"+
		eraseLine+"the end\n",
		shown(t, time.Second, func() int { return 51 }))
}
