package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/braid-go/braid/internal/replicate"
)

// How often the status is shown.
const (
	terminalInterval = time.Second
	logInterval      = 10 * time.Second
)

// grouped formats numbers with separators, as in 1,234,567.
var grouped = message.NewPrinter(language.English)

// watched is what the status needs of a [replicate.Copy].
type watched interface {
	Progress() replicate.Progress
	Trouble() string
	Done() <-chan struct{}
}

// showProgress shows the rate and the lag until the copy has ended.
func showProgress(ctx context.Context, running watched, out *console) {
	interval := logInterval
	if out.isTerminal() {
		interval = terminalInterval
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()

	stopping := ctx.Done()
	last, lastAt := running.Progress(), time.Now()
	for {
		select {
		case <-running.Done():
			return
		case <-stopping:
			stopping = nil
			out.println("stopping: finishing what is in flight; signal again to quit at once")
		case <-ticker.C:
			now, at := running.Progress(), time.Now()
			line := grouped.Sprintf("%s, %s, lag %d", counts(now), rate(now.Copied-last.Copied, at.Sub(lastAt)), now.Lag)
			if now.Copied == last.Copied {
				if trouble := running.Trouble(); trouble != "" {
					line += ", waiting: " + oneLine(trouble)
				}
			}
			out.status(line)
			last, lastAt = now, at
		}
	}
}

func intent(c replicate.Config) string {
	line := fmt.Sprintf("copying %s at %s to %s at %s",
		c.From.Topic, strings.Join(c.From.Brokers, ","), cmp.Or(c.To.Topic, c.From.Topic), strings.Join(c.To.Brokers, ","))
	if c.MaxAge > 0 {
		line += fmt.Sprintf(", dropping records older than %v", c.MaxAge)
	}
	return line
}

func summary(ending string, p replicate.Progress, took time.Duration) string {
	return fmt.Sprintf("%s after %v: %s, %s", ending, took.Round(100*time.Millisecond), counts(p), rate(p.Copied, took))
}

func counts(p replicate.Progress) string {
	if p.Dropped > 0 {
		return grouped.Sprintf("%d copied, %d dropped", p.Copied, p.Dropped)
	}
	return grouped.Sprintf("%d copied", p.Copied)
}

func rate(records int64, in time.Duration) string {
	return grouped.Sprintf("%.0f records/s", float64(records)/in.Seconds())
}
